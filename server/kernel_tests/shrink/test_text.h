// Writes a test in the syntax of a suite.
#ifndef ASSAY_SERVER_KERNEL_TESTS_SHRINK_TEST_TEXT_H_
#define ASSAY_SERVER_KERNEL_TESTS_SHRINK_TEST_TEXT_H_

#include <span>
#include <string>

#include "assay/v1/suite.pb.h"
#include "proto/device_id.h"

namespace assay::kernel_tests {

// `test` must come from ExplicitTest. Paths are relative to the client's working folder.
std::string TestText(const std::string& name, std::span<const DeviceId> devices,
                     const v1::KernelTest& test);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_SHRINK_TEST_TEXT_H_
