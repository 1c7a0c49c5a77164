// The allow-list of compiler flags. docs/sandbox.md gives it to users.
#ifndef ASSAY_SERVER_HOST_COMPILE_FLAGS_H_
#define ASSAY_SERVER_HOST_COMPILE_FLAGS_H_

#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "base/status.h"

namespace assay::host {

// A kernel's flags and defines, sorted by the tool that gets them.
struct CompilerFlags {
  std::vector<std::string> c;
  std::vector<std::string> cxx;
  std::vector<std::string> nvcc;
  // For the host's linker. No -ffast-math: linked in, it sets flush-to-zero as the library loads.
  std::vector<std::string> link;
  // The flags of nvcc that name GPU architectures.
  std::vector<std::string> architectures;
  // `-arch=native`, which is not passed on: a compiler sees no GPU, and would pick its oldest.
  bool native_architecture = false;
  // A header with the defines that nvcc would split at commas or hand to a shell.
  std::string defines_header;
};

// INVALID_ARGUMENT starts with the field: "flags" or "defines".
absl::StatusOr<CompilerFlags> SortFlags(const v1::KernelCode& code);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_FLAGS_H_
