#include "server/host/spawn/environment.h"

#include <absl/strings/str_split.h>
#include <unistd.h>

#include <cstdlib>

namespace assay::host {
namespace {

constexpr char kDefaultPath[] = "/usr/local/bin:/usr/bin:/bin";

}  // namespace

Variables InheritedEnvironment() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos || text.starts_with("ASSAY_")) continue;
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  variables.emplace("PATH", kDefaultPath);
  return variables;
}

Variables CleanEnvironment() {
  Variables variables = InheritedEnvironment();
  std::erase_if(variables, [](const auto& variable) {
    const std::string& name = variable.first;
    return name != "PATH" && name != "LD_LIBRARY_PATH" && !name.starts_with("CUDA_") &&
           !name.starts_with("CUBLAS_") && name != "NVIDIA_TF32_OVERRIDE";
  });
  variables["LANG"] = "C.UTF-8";
  return variables;
}

std::filesystem::path FindProgram(std::string_view name,
                                  const std::vector<std::string>& more_folders) {
  const char* path = std::getenv("PATH");
  std::vector<std::string> folders = absl::StrSplit(path != nullptr ? path : kDefaultPath, ':');
  folders.insert(folders.end(), more_folders.begin(), more_folders.end());
  for (const std::string& folder : folders) {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

}  // namespace assay::host
