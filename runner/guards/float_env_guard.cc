#include "runner/guards/float_env_guard.h"

#include <bit>
#include <string>

#include "runner/fault.h"

namespace assay::runner {
namespace {

std::string Setting(const FloatControl& control, FloatEnv env) {
  const uint64_t value =
      (static_cast<uint64_t>(env) & control.mask) >> std::countr_zero(control.mask);
  if (control.values[0].empty()) return fmt::format("{:#x}", value);
  return std::string(control.values[value]);
}

std::string Changes(FloatEnv before, FloatEnv after) {
  std::string text;
  for (const FloatControl& control : FloatControls()) {
    const std::string was = Setting(control, before);
    const std::string is = Setting(control, after);
    if (was == is) continue;
    text += fmt::format("{}{} ({}, was {})", text.empty() ? "" : ", ", control.name, is, was);
  }
  return text.empty() ? "the floating-point control register" : text;
}

}  // namespace

absl::StatusOr<FloatEnvGuard> FloatEnvGuard::Enter(FloatEnv env) {
  FloatEnvGuard guard(env, CurrentFloatEnv());
  internal::WriteFloatEnv(env);
  if (const FloatEnv taken = CurrentFloatEnv(); taken != env) {
    return FailedPrecondition("this processor cannot set {}", Changes(taken, env));
  }
  return guard;
}

FloatEnvGuard::~FloatEnvGuard() {
  if (previous_) internal::WriteFloatEnv(*previous_);
}

absl::Status FloatEnvGuard::CheckLeak(std::string_view culprit) const {
  const FloatEnv now = CurrentFloatEnv();
  if (now == set_) return absl::OkStatus();
  return KernelFault(Fault::kLeakedState,
                     fmt::format("{} changed {}", culprit, Changes(set_, now)));
}

}  // namespace assay::runner
