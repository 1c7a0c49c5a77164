// A kernel for one kind of device, from its sources or from a prebuilt library.
#ifndef ASSAY_CLIENT_SUITE_CODE_KERNEL_CODE_H_
#define ASSAY_CLIENT_SUITE_CODE_KERNEL_CODE_H_

#include <filesystem>
#include <string>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "client/suite/files/local_files.h"
#include "client/suite/suite_loader.h"

namespace assay::client {

struct KernelSpec {
  KernelFlags flags;
  std::string device = {};  // "cpu", "cuda", or empty to tell it from the files.
  bool prebuilt = false;    // A file named like "x.so" is prebuilt even without this.
  // For a Python file that imports none.
  std::string default_framework = {};
};

// The paths in `spec` start from `base`.
absl::StatusOr<v1::KernelCode> MakeKernelCode(const std::filesystem::path& base,
                                              const KernelSpec& spec, LocalFiles& files);

// How to read a test's `reference`, `make_inputs` or `verify`, once its kernels are read.
KernelSpec JudgeSpec(const v1::KernelTest& test);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_CODE_KERNEL_CODE_H_
