// GoogleTest, as a framework whose programs assay runs.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_GTEST_ADAPTER_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_GTEST_ADAPTER_H_

#include "server/program_tests/adapter.h"

namespace assay::program_tests {

Adapter GoogleTestAdapter();

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_GTEST_ADAPTER_H_
