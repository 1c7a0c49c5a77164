// The host's compilers and sanitizers.
#ifndef ASSAY_SERVER_HOST_COMPILE_TOOLCHAIN_H_
#define ASSAY_SERVER_HOST_COMPILE_TOOLCHAIN_H_

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace assay::host {

// A member is empty if the host lacks that tool.
struct Toolchain {
  struct Tool {
    std::filesystem::path path;
    // One line.
    std::string version;
  };
  Tool cc;
  Tool cxx;
  Tool nvcc;
  std::filesystem::path cuda_root;
  // The compute capabilities that nvcc makes machine code for, such as 90.
  std::set<int> cuda_architectures;
  std::filesystem::path compute_sanitizer;
  // AddressSanitizer's runtime, for a runner to preload.
  std::filesystem::path asan_runtime;

  bool is_clang() const { return cxx.version.find("clang") != std::string::npos; }
  // The folders that hold the tools, their libraries and their settings, for the sandbox to show.
  std::vector<std::filesystem::path> Folders() const;
  // The toolkit's headers, which nvcc finds by itself and the host's compilers do not.
  std::vector<std::filesystem::path> CudaIncludes() const;
  // The words that run a program under one tool of compute-sanitizer, such as "memcheck".
  std::vector<std::string> ComputeSanitizerCommand(std::string_view tool) const;
};

// Only looks for the programs, and leaves the rest to `AskToolchain`.
Toolchain FindToolchain();

// Runs the programs, to learn their versions and where the sanitizer's runtime is.
Toolchain AskToolchain(Toolchain toolchain);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_TOOLCHAIN_H_
