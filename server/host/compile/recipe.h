// The commands that turn a kernel's sources into a shared library.
#ifndef ASSAY_SERVER_HOST_COMPILE_RECIPE_H_
#define ASSAY_SERVER_HOST_COMPILE_RECIPE_H_

#include <map>
#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "server/host/compile/gpu_targets.h"
#include "server/host/compile/toolchain.h"

namespace assay::host {

// The commands run in a folder that has the kernel's files under kSourceFolder, and write
// kBuiltLibrary there.
inline constexpr char kSourceFolder[] = "assay-sources/";
inline constexpr char kBuiltLibrary[] = "kernel.so";

struct CompileTarget {
  Toolchain toolchain;
  // Holds assay/kernel.h.
  std::filesystem::path include_dir;
  GpuTargets gpus;
};

struct Recipe {
  // Files to write beside the sources, by name.
  std::map<std::string, std::string> generated;
  // One for each source, in any order.
  std::vector<std::vector<std::string>> compile;
  std::vector<std::string> link;
};

// For code that is valid. FAILED_PRECONDITION if the host lacks a compiler.
absl::StatusOr<Recipe> MakeRecipe(const v1::KernelCode& code, const CompileTarget& target,
                                  bool sanitize);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_RECIPE_H_
