#include "report/environment.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"

namespace assay {

std::vector<std::pair<std::string, std::string>> EnvironmentRows(const v1::Environment& environment,
                                                                 Packages packages) {
  std::string gpus;
  for (const v1::Gpu& gpu : environment.gpus()) {
    gpus += fmt::format("{}{} ({}, {})", gpus.empty() ? "" : ", ", gpu.name(), gpu.architecture(),
                        BytesText(gpu.memory_bytes()));
  }
  std::vector<std::pair<std::string, std::string>> rows = {
      {"host", environment.host()},
      {"assay", environment.assay_version()},
      {"os", environment.os()},
      {"cpu", environment.cpu()},
      {"cores", environment.cpu_count() > 0 ? std::to_string(environment.cpu_count()) : ""},
      {"memory", environment.memory_bytes() > 0 ? BytesText(environment.memory_bytes()) : ""},
      {"gpus", gpus},
      {"driver", environment.driver_version()},
      {"cuda", environment.cuda_version()},
      {"compiler", environment.compiler()},
      {"cuda compiler", environment.cuda_compiler()},
      {"python", environment.python()}};
  const auto& unordered = environment.python_packages();
  for (const auto& [name, version] :
       std::map<std::string, std::string>(unordered.begin(), unordered.end())) {
    const bool is_framework =
        name == "torch" || name == "triton" || name == "numpy" || name.starts_with("paddlepaddle");
    if (is_framework || packages == Packages::kAll) rows.emplace_back("python " + name, version);
  }
  return rows;
}

}  // namespace assay
