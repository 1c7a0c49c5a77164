#include "tests/ops/algorithms.h"

namespace assay::ops {
namespace {

std::vector<Floats> InputsOf(const Example& example, double flush_below) {
  std::vector<Floats> inputs;
  for (const Input& input : example.inputs) {
    Floats& values = inputs.emplace_back();
    for (const double x : ValuesOf(input)) values.push_back(std::abs(x) < flush_below ? 0 : x);
  }
  return inputs;
}

}  // namespace

std::string FirstFailure(const Algorithm& algorithm, DType dtype,
                         const std::function<void(Example&)>& adjust) {
  const Operator& op = *FindOperator(algorithm.op);
  // As for any kernel that does not ask for them.
  Attrs unknown;
  for (const AttrSpec& attr : op.attrs) {
    if (attr.swept_on_request) unknown.emplace(attr.name, attr.default_value.value());
  }
  const std::vector<Variant> variants = CheapSweep(op, dtype, unknown);
  for (const Variant& variant : variants) {
    Example example = FromVariant(op, dtype, variant).value();
    if (adjust) adjust(example);
    const std::optional<Floats> out = algorithm.run(example.call, InputsOf(example, 0));
    if (!out) continue;
    const Expected expected = Evaluate(example)[0];
    if (expected.CountMismatches({out->begin(), out->end()}) > 0) return variant.name;
    if (algorithm.verdict != Algorithm::kSound) continue;
    const Floats flushed =
        *algorithm.run(example.call, InputsOf(example, FormatOf(dtype).least_normal));
    if (expected.CountMismatches({flushed.begin(), flushed.end()}) > 0) {
      return variant.name + ", flushed";
    }
  }
  return "";
}

}  // namespace assay::ops
