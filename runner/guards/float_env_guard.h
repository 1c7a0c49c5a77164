// Sets this thread's floating-point environment for a scope.
#ifndef ASSAY_RUNNER_GUARDS_FLOAT_ENV_GUARD_H_
#define ASSAY_RUNNER_GUARDS_FLOAT_ENV_GUARD_H_

#include <optional>
#include <string_view>
#include <utility>

#include "base/status.h"
#include "runner/guards/float_env.h"

namespace assay::runner {

// A rounding mode or flush-to-zero that one kernel leaves behind changes every later result.
class FloatEnvGuard {
 public:
  // Fails if the processor does not support `env`.
  static absl::StatusOr<FloatEnvGuard> Enter(FloatEnv env);
  FloatEnvGuard(FloatEnvGuard&& other) noexcept
      : set_(other.set_), previous_(std::exchange(other.previous_, std::nullopt)) {}
  ~FloatEnvGuard();

  // Returns a kernel fault if the environment is not as this guard set it. The message blames
  // `culprit`, such as "the kernel".
  absl::Status CheckLeak(std::string_view culprit) const;

 private:
  FloatEnvGuard(FloatEnv set, FloatEnv previous) : set_(set), previous_(previous) {}

  FloatEnv set_;
  std::optional<FloatEnv> previous_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_GUARDS_FLOAT_ENV_GUARD_H_
