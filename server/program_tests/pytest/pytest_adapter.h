// pytest, as a framework whose tests assay runs.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PYTEST_PYTEST_ADAPTER_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PYTEST_PYTEST_ADAPTER_H_

#include "server/program_tests/adapter.h"

namespace assay::program_tests {

Adapter PytestAdapter();

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PYTEST_PYTEST_ADAPTER_H_
