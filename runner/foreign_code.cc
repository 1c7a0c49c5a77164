#include "runner/foreign_code.h"

#include <unistd.h>

#include "runner/guards/float_env_guard.h"

namespace assay::runner {

absl::Status RunForeignCode(std::string_view culprit, absl::FunctionRef<void()> code,
                            FloatEnv env) {
  static const pid_t runner = getpid();
  ASSAY_ASSIGN_OR_RETURN(const FloatEnvGuard guard, FloatEnvGuard::Enter(env));
  code();
  // A child that `code` forked must end here. It shares the arena, and would go on with the
  // request.
  if (getpid() != runner) _exit(0);
  return guard.CheckLeak(culprit);
}

}  // namespace assay::runner
