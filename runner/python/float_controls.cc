// The floating-point environment, for assay_pytest/float_env.py.
#include <cstddef>
#include <cstdint>

#include "runner/guards/float_env.h"

namespace assay::runner {

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

FloatEnv assay_float_env() { return CurrentFloatEnv(); }

void assay_set_float_env(FloatEnv env) { internal::WriteFloatEnv(env); }

// False past the last. The names are string literals, and so end in a NUL.
bool assay_float_control(size_t index, uint64_t* mask, const char** name) {
  if (index >= FloatControls().size()) return false;
  const FloatControl& control = FloatControls()[index];
  *mask = control.mask;
  *name = &control.name.front();
  return true;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace assay::runner
