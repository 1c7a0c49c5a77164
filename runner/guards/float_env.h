// The processor's floating-point controls. Each architecture has a file that defines these.
#ifndef ASSAY_RUNNER_GUARDS_FLOAT_ENV_H_
#define ASSAY_RUNNER_GUARDS_FLOAT_ENV_H_

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace assay::runner {

// The control registers' bits, without the exception flags, which any arithmetic may raise.
enum class FloatEnv : uint64_t {};

struct FloatControl {
  uint64_t mask;
  std::string_view name;
  // For a field of one or two bits, what each value means.
  std::array<std::string_view, 4> values = {};
};

// Round to nearest, keep subnormals, trap nothing.
FloatEnv DefaultFloatEnv();
// The same, but rounding upward or downward.
FloatEnv DirectedFloatEnv(bool upward);
FloatEnv CurrentFloatEnv();
std::span<const FloatControl> FloatControls();

namespace internal {
// For guards alone. It also clears the exception flags.
void WriteFloatEnv(FloatEnv env);
}  // namespace internal

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_GUARDS_FLOAT_ENV_H_
