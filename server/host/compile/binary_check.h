// Looks into an uploaded program or library without running it.
#ifndef ASSAY_SERVER_HOST_COMPILE_BINARY_CHECK_H_
#define ASSAY_SERVER_HOST_COMPILE_BINARY_CHECK_H_

#include <string>
#include <string_view>

#include "base/status.h"

namespace assay::host {

// The errors of both are INVALID_ARGUMENT, with messages that lack a subject: "is for AArch64".

// Checks that it is an ELF program for this host, and that the host has its loader.
absl::Status CheckRunsHere(const std::string& path);

// Checks that it is a shared library that exports `function`. One with no section headers passes.
absl::Status CheckExports(const std::string& path, std::string_view function);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_BINARY_CHECK_H_
