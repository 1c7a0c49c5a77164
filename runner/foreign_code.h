// The one way into a library's code.
#ifndef ASSAY_RUNNER_FOREIGN_CODE_H_
#define ASSAY_RUNNER_FOREIGN_CODE_H_

#include <absl/functional/function_ref.h>

#include <string_view>

#include "base/status.h"
#include "runner/guards/float_env.h"

namespace assay::runner {

// Runs `code` in the floating-point environment `env`, and blames `culprit` if it leaves another.
// A child that `code` forks ends if it returns here. An exception is not caught: the C++ runtime
// prints its type and `what()`, and aborts.
absl::Status RunForeignCode(std::string_view culprit, absl::FunctionRef<void()> code,
                            FloatEnv env = DefaultFloatEnv());

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_FOREIGN_CODE_H_
