// cast.
#include "base/text.h"
#include "server/ops/error/elementwise.h"
#include "server/ops/list.h"
#include "server/ops/rules/check_each.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "tensor/convert.h"

namespace assay::ops {
namespace {

bool IsCastable(DType dtype) { return !IsComplex(dtype); }

std::vector<DType> CastableDTypes() {
  std::vector<DType> dtypes = AllDTypes();
  std::erase_if(dtypes, IsComplex);
  return dtypes;
}

absl::Status InferCast(Call& call) {
  if (!call.attrs.contains("to")) return ValueError("cast needs the attribute to");
  ASSAY_ASSIGN_OR_RETURN(const DType to, TargetDType(call, CastableDTypes()));
  call.outputs = {{to, call.inputs[0].shape}};
  return absl::OkStatus();
}

absl::Status CheckCastFits(const Call& call, std::span<const Input> inputs) {
  const DType to = call.outputs[0].dtype;
  if (!IsInteger(to)) return absl::OkStatus();
  const IntegerLimits limits = LimitsOf(to);
  const auto refuse = [&](const std::string& element, auto value) {
    return ValueError("x{} is {}, which does not fit {}", element, value, Name(to));
  };
  if (IsFloat(call.dtype)) {
    const auto fits = [&](double x) {
      return std::trunc(x) >= static_cast<double>(limits.least) &&
             x < static_cast<double>(limits.greatest) + 1;
    };
    return CheckEach<double>(inputs[0], fits, refuse);
  }
  const auto fits = [&](int64_t x) { return x >= limits.least && x <= limits.greatest; };
  return CheckEach<int64_t>(inputs[0], fits, refuse);
}

// A double or an int64 holds any input exactly, so the conversion from it is the only rounding.
void CastReference(const Evaluation& evaluation) {
  const DType to = evaluation.call.outputs[0].dtype;
  if (IsFloat8(to) && AttrOf<int64_t>(evaluation.call, "saturate") != 0) {
    return ExpectEachExactly<double>(evaluation,
                                     [=](double x, double /*y*/) { return Saturated(to, x); });
  }
  const auto keep = [](auto x, auto /*y*/) { return x; };
  if (IsFloat(evaluation.call.dtype)) return ExpectEachExactly<double>(evaluation, keep);
  ExpectEachExactly<int64_t>(evaluation, keep);
}

// The widest range of values that both types hold, or about that.
Values CastableValues(DType from, DType to) {
  if (to == DType::kBool) return {"", SmallIntegers(from).fill};
  if (IsFloat(from) && IsFloat(to)) return {};
  const auto range = [](DType dtype) -> IntegerLimits {
    if (dtype == DType::kFloat16 || IsFloat8(dtype)) {
      const auto greatest = static_cast<int64_t>(FormatOf(dtype).greatest);
      return {-greatest, greatest};
    }
    return LimitsOf(IsFloat(dtype) ? DType::kInt64 : dtype);
  };
  const int64_t low = std::max(range(from).least, range(to).least);
  const int64_t high = std::min(range(from).greatest, range(to).greatest);
  if (!IsFloat(from)) return {"", {Fill::Integers{low, high}}};
  return {"", {Fill::Uniform{static_cast<double>(low), static_cast<double>(high)}}};
}

// Values halfway between two values of `to`, and their neighbours in `from`. A very near neighbour
// exposes a kernel that rounds twice.
Values RoundingTies(DType from, DType to) {
  const FloatFormat& format = FormatOf(to);
  const double unit = format.unit_roundoff;
  std::vector<double> ties = {1 + unit, 1 + 3 * unit, 2 - unit};
  double greatest = 0;
  if (IsFloat(from)) {
    greatest = FormatOf(from).greatest;
    const double top = std::ldexp(1.0, std::ilogb(format.greatest));
    // float8_e4m3fn's last step is NaN.
    const double last_tie =
        to == DType::kFloat8E4M3 ? format.greatest + top * unit : top * (2 - unit);
    Append(ties, {last_tie, format.least_subnormal / 2, format.least_subnormal * 1.5,
                  format.least_normal - format.least_subnormal / 2});
  } else {
    greatest = static_cast<double>(LimitsOf(from).greatest);
    const int exponent = std::ilogb(std::min({greatest, format.greatest, 0x1p50}));
    for (double& tie : ties) tie = std::floor(std::ldexp(tie, exponent));
  }
  std::vector<double> values;
  for (const double tie : ties) {
    const double step = IsFloat(from) ? 2 * FormatOf(from).unit_roundoff * tie : 1;
    Append(values, {tie, tie - step, tie + step, -tie, -tie - step});
  }
  std::erase_if(values, [&](double value) { return std::abs(value) > greatest; });
  return Sprinkled("ties", {}, values, Fill::Sprinkle::kAnywhere, 0.9);
}

std::vector<Values> HardCastValues(DType from, DType to) {
  std::vector<Values> hard = {CastableValues(from, to)};
  if (!IsInteger(to) && IsFloat(from)) Append(hard, BitPatterns(from));
  if (!IsInteger(to) && IsInteger(from)) hard.push_back({"full_width", Plain(from).fill});
  if (IsFloat(to) && SizeOf(from) > 1 && to != DType::kFloat64 && to != from) {
    hard.push_back(RoundingTies(from, to));
  }
  if (IsFloat(to) && IsFloat(from)) hard.push_back(Spread("wide", from, 1e-9, 1e6));
  if (IsInteger(to) && IsFloat(from)) {
    hard.push_back({"fractions", {Fill::Uniform{to == DType::kUint8 ? -0.9 : -9, 9}}});
  }
  if (to == DType::kBool && SizeOf(from) > 1) {
    // 256 and -512 must cast to true, although their low byte is 0.
    hard.push_back(Sprinkled("multiples_of_256", {}, {0, 256, -512}, {}, 0.9));
  }
  return hard;
}

// The dtypes that a sweep casts to: the one that is given, or else `own`.
std::vector<DType> CastTargets(const Attrs& given, std::vector<DType> own) {
  const auto found = given.find("to");
  if (found == given.end()) return own;
  const std::optional<DType> to = DTypeNamed(std::get<std::string>(found->second));
  return to && IsCastable(*to) ? std::vector{*to} : own;
}

Variant CastVariant(DType from, DType to, const Shape& shape, const Values& values) {
  return OneInput(from, shape, values, {{"to", std::string(Name(to))}});
}

// Most kernels cast between these dtypes, so the shapes use each of them as the target in turn.
std::vector<DType> CommonTargets(DType from, const Attrs& given) {
  std::vector<DType> common = {DType::kFloat16, DType::kBFloat16, DType::kFloat32};
  std::erase(common, from);
  return CastTargets(given, common);
}

Space CastSpace(DType from, const Attrs& given, const Variants& /*written*/) {
  const std::vector<DType> targets = CommonTargets(from, given);
  const auto set_target = [targets](Variant& variant, int64_t choice) {
    variant.attrs["to"] = std::string(Name(targets[choice]));
  };
  return RowSpace(from, given, HardCastValues(from, targets[0]),
                  {RowFamily::kNone, static_cast<int>(targets.size()), set_target});
}

Variants CastSweep(DType from, const Attrs& given) {
  Variants variants;
  const std::vector<DType> common = CommonTargets(from, given);
  for (const Shape& shape : ElementwiseShapes(from)) {
    const DType to = common[variants.size() % common.size()];
    variants.push_back(CastVariant(from, to, shape, CastableValues(from, to)));
  }
  for (const DType to : CastTargets(given, CastableDTypes())) {
    variants.push_back(CastVariant(from, to, {15}, CastableValues(from, to)));
    for (const Values& values : HardCastValues(from, to)) {
      variants.push_back(CastVariant(from, to, {9, 115}, values));
      if (!IsFloat8(to) || given.contains("saturate")) continue;
      variants.push_back(variants.back());
      variants.back().attrs["saturate"] = int64_t{0};
    }
  }
  return variants;
}

Variants CastLarge(DType from, const Attrs& given) {
  if (!SuitsLarge(from)) return {};
  const DType to = CastTargets(given, {IsFloat(from) ? DType::kInt8 : DType::kFloat16})[0];
  return {CastVariant(from, to, {kLargeRows, kLargeColumns}, CastableValues(from, to))};
}

}  // namespace

Operator CastOp() {
  Operator op = {
      .name = "cast",
      .summary =
          "Converts to the dtype `to`: to nearest with ties to even into floats, toward zero "
          "into integers. A value that does not fit an integer type is refused. An fp8 type takes "
          "its "
          "greatest value for one past its range, or for an infinity; without `saturate`, it takes "
          "an "
          "infinity, or NaN if it has none.",
      .inputs = {{"x"}},
      .outputs = {"out"},
      .attrs = {{"to", AttrSpec::kText},
                {.name = "saturate",
                 .kind = AttrSpec::kBool,
                 .default_value = int64_t{1},
                 .swept_on_request = true}},
      .dtypes = CastableDTypes(),
      .bound = "Exact: one rounding, and subnormals are kept.",
      .infer = InferCast,
      .check_values = CheckCastFits,
      .reference = CastReference,
      .sweep = CastSweep,
      .large = CastLarge};
  op.dims = RowDims(RowFamily::kNone);
  op.space = CastSpace;
  return op;
}

}  // namespace assay::ops
