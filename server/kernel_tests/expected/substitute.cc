#include "server/kernel_tests/expected/substitute.h"

#include <cmath>

#include "tensor/convert.h"

namespace assay::kernel_tests {

void Substitute::Exact(int output, ops::Run run, const void* elements) {
  const std::optional<ops::Input>& given = given_[output];
  if (!given) return next_.Exact(output, run, elements);
  const DType dtype = outputs_[output].dtype;
  std::vector<double> packed(run.count * Parts(dtype));
  if (given->type().dtype == dtype) {
    given->Read(run, packed.data());
  } else {
    std::vector<double> reals(packed.size());
    given->ReadReals(run, reals.data());
    FromReals(dtype, reals.data(), run.count, packed.data());
  }
  next_.Exact(output, run, packed.data());
}

void Substitute::Near(int output, ops::Run run, ops::Bounded expected) {
  const std::optional<ops::Input>& given = given_[output];
  if (!given) return next_.Near(output, run, expected);
  const DType dtype = given->type().dtype;
  const FloatFormat& format = FormatOf(dtype);
  std::vector<double> replaced(run.count * Parts(dtype));
  std::vector<double> widened(expected.bounds, expected.bounds + run.count);
  given->ReadReals(run, replaced.data());
  for (int64_t i = 0; i < run.count; ++i) {
    const double magnitude =
        IsComplex(dtype) ? std::hypot(replaced[2 * i], replaced[2 * i + 1]) : std::abs(replaced[i]);
    if (source_ == kPeer) widened[i] = expected.HasPole(i) ? INFINITY : 2 * widened[i];
    if (source_ == kTruth && std::isinf(widened[i])) widened[i] = 0;
    // The given value has been rounded too, or flushed.
    if (std::isfinite(magnitude)) widened[i] += format.unit_roundoff * magnitude;
    if (magnitude < format.least_normal) {
      widened[i] += source_ == kPeer ? format.least_normal : format.least_subnormal;
    }
  }
  next_.Near(output, run, {replaced.data(), widened.data()});
}

}  // namespace assay::kernel_tests
