// What makes a KernelCode well-formed.
#ifndef ASSAY_SERVER_HOST_COMPILE_KERNEL_CODE_H_
#define ASSAY_SERVER_HOST_COMPILE_KERNEL_CODE_H_

#include <string>

#include "assay/v1/job.pb.h"
#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "server/workload/files.h"

namespace assay::host {

enum class Language : uint8_t { kUnknown, kC, kCxx, kCuda };
Language LanguageOf(const v1::File& source);

// What the user calls a file of the kernel's tree.
std::string UsersPath(const v1::KernelCode& code, const std::string& path);
// The same for its library or its first source.
std::string KernelName(const v1::KernelCode& code);

// The code with the headers of its `header_sets` among its own, as the rest of this folder takes
// it.
absl::StatusOr<v1::KernelCode> WithSharedHeaders(v1::KernelCode code, const v1::JobSpec& spec);

// An error starts with the name of the field.
absl::Status ValidateKernelCode(const v1::KernelCode& code, Files& files);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_KERNEL_CODE_H_
