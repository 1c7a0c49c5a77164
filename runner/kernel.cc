#include "runner/kernel.h"

#include <algorithm>

#include "base/clock.h"
#include "runner/foreign_code.h"

namespace assay::runner {

absl::Status Kernel::RunTimed(absl::FunctionRef<void()> code) {
  const wire::Request::Rounding rounding = request_.rounding();
  const FloatEnv env = rounding == wire::Request::ROUNDING_NEAREST
                           ? DefaultFloatEnv()
                           : DirectedFloatEnv(rounding == wire::Request::ROUNDING_UPWARD);
  const auto run = [&] {
    const Stopwatch watch;
    code();
    last_call_seconds_ = watch.Elapsed().count();
  };
  return RunForeignCode("the kernel", run, env);
}

bool SameType(const wire::TensorType& a, const wire::TensorType& b) {
  return a.code() == b.code() && a.bits() == b.bits() && std::ranges::equal(a.shape(), b.shape());
}

}  // namespace assay::runner
