#include "server/host/compile/toolchain.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <sys/utsname.h>

#include <cstdlib>
#include <future>

#include "base/text.h"
#include "server/host/spawn/environment.h"
#include "server/host/spawn/spawner.h"

namespace assay::host {
namespace {

namespace fs = std::filesystem;

// The lines of a tool's answer that contain `word`.
std::vector<std::string> AnswerLines(const fs::path& tool, const std::string& question,
                                     const char* word) {
  const Spawner spawner({.sandbox = false});
  std::vector<std::string> lines;
  // Twice, since it may have been killed.
  for (int attempt = 0; attempt < 2 && !tool.empty() && lines.empty(); ++attempt) {
    const auto process = spawner.Start({.command = {.argv = {tool, question}}});
    if (!process.ok()) continue;
    const absl::StatusOr<Completion> done = Complete(**process, Seconds(30), 4096, {});
    if (!done.ok() || !done->exit.ok()) continue;
    for (const absl::string_view line : absl::StrSplit(done->output, '\n')) {
      if (absl::StrContains(line, word)) lines.push_back(Printable({line.data(), line.size()}));
    }
  }
  return lines;
}

// The first of those.
std::string AskTool(const fs::path& tool, const std::string& question, const char* word) {
  const std::vector<std::string> lines = AnswerLines(tool, question, word);
  return lines.empty() ? "" : lines[0];
}

// Past links, but not into a wrapper such as ccache, which goes by the name that it is called by.
fs::path RealTool(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return real.filename() == path.filename() ? real : path;
}

fs::path FindCompiler(const char* name) {
  const fs::path found = FindProgram(name);
  std::error_code error;
  // Its cache lies outside the sandbox, and assay has one of its own.
  const bool is_ccache = fs::canonical(found, error).filename() == "ccache";
  return is_ccache ? fs::path("/usr/bin") / name : found;
}

}  // namespace

std::vector<fs::path> Toolchain::Folders() const {
  // Debian's and Ubuntu's own nvcc reaches its settings through a link to this.
  std::vector<fs::path> folders = {"/etc/nvcc.profile"};
  for (const fs::path& tool : {cc.path, cxx.path, nvcc.path, compute_sanitizer}) {
    if (tool.empty()) continue;
    // Never the whole root, which may be a home folder.
    const fs::path root = tool.parent_path().parent_path();
    if (root == root.root_path()) continue;
    for (const char* part :
         {"bin", "include", "lib", "lib64", "libexec", "nvvm", "targets", "compute-sanitizer",
          "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"}) {
      folders.push_back(root / part);
    }
  }
  return folders;
}

std::vector<fs::path> Toolchain::CudaIncludes() const {
  // conda-forge has them only under targets/. From CUDA 13 on, CUB and libcu++ are in cccl/.
  std::vector<fs::path> roots = {cuda_root};
  std::error_code error;
  for (const char* target : {"x86_64-linux", "sbsa-linux"}) {
    if (fs::exists(cuda_root / "targets" / target, error))
      roots.push_back(cuda_root / "targets" / target);
  }
  std::vector<fs::path> folders;
  for (const fs::path& root : roots)
    folders.insert(folders.end(), {root / "include", root / "include/cccl"});
  return folders;
}

std::vector<std::string> Toolchain::ComputeSanitizerCommand(std::string_view tool) const {
  std::vector<std::string> words = {compute_sanitizer, fmt::format("--tool={}", tool),
                                    "--error-exitcode=86"};
  if (tool == "memcheck") {
    // A refused call is for the runner or the test to judge. The padding keeps an access past one
    // allocation from landing in the next.
    words.insert(words.end(), {"--report-api-errors=no", "--padding=4096"});
  }
  // The runner itself copies back outputs that may be unwritten.
  if (tool == "initcheck") words.emplace_back("--check-api-memory-access=no");
  return words;
}

Toolchain FindToolchain() {
  std::vector<std::string> cuda_folders;
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME"}) {
    if (const char* root = std::getenv(variable)) cuda_folders.push_back(fs::path(root) / "bin");
  }
  // A toolkit that is named is the only one to be used.
  if (cuda_folders.empty()) cuda_folders.emplace_back("/usr/local/cuda/bin");
  Toolchain toolchain;
  toolchain.cc.path = FindCompiler("cc");
  toolchain.cxx.path = FindCompiler("c++");
  toolchain.nvcc.path = RealTool(FindProgram("nvcc", cuda_folders));
  toolchain.cuda_root = toolchain.nvcc.path.parent_path().parent_path();
  toolchain.compute_sanitizer =
      RealTool(FindProgram("compute-sanitizer", {toolchain.nvcc.path.parent_path()}));
  return toolchain;
}

Toolchain AskToolchain(Toolchain toolchain) {
  auto nvcc = std::async(std::launch::async, AskTool, toolchain.nvcc.path, "--version", "release");
  auto codes =
      std::async(std::launch::async, AnswerLines, toolchain.nvcc.path, "--list-gpu-code", "sm_");
  auto cc = std::async(std::launch::async, AskTool, toolchain.cc.path, "--version", "");
  toolchain.cxx.version = AskTool(toolchain.cxx.path, "--version", "");
  utsname system{};
  uname(&system);
  const std::string runtime =
      toolchain.is_clang() ? fmt::format("libclang_rt.asan-{}.so", system.machine) : "libasan.so";
  // A compiler that lacks the file answers with the bare name.
  std::error_code error;
  toolchain.asan_runtime =
      fs::canonical(AskTool(toolchain.cxx.path, "-print-file-name=" + runtime, "/"), error);
  toolchain.nvcc.version = nvcc.get();
  for (const std::string& code : codes.get()) {
    toolchain.cuda_architectures.insert(
        std::strtol(code.c_str() + code.find('_') + 1, nullptr, 10));
  }
  toolchain.cc.version = cc.get();
  return toolchain;
}

}  // namespace assay::host
