// quantize.
#include "base/parallel.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"
#include "tensor/convert.h"

namespace assay::ops {
namespace {

std::vector<DType> QuantizedDTypes() { return {DType::kFloat8E4M3, DType::kInt8}; }
double LimitOfQuantized(DType to) { return IsFloat8(to) ? FormatOf(to).greatest : 127; }

absl::Status InferQuantize(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[0], "x", "[M,K]"));
  ASSAY_ASSIGN_OR_RETURN(const DType to, TargetDType(call, QuantizedDTypes()));
  const Shape& x = call.inputs[0].shape;
  const int64_t group = AttrOf<int64_t>(call, "group");
  if (x[1] == 0) return ValueError("x has shape {}, but a row may not be empty", ShapeText(x));
  if (group < 0 || (group > 0 && x[1] % group != 0)) {
    return ValueError("group is {}, but must be 0, or divide the {} columns of x", group, x[1]);
  }
  call.outputs = {{to, x}, {DType::kFloat32, {x[0], group == 0 ? 1 : x[1] / group}}};
  return absl::OkStatus();
}

class Quantizer {
 public:
  explicit Quantizer(const Evaluation& evaluation)
      : model_(evaluation, DType::kFloat32),
        to_(evaluation.call.outputs[0].dtype),
        limit_(LimitOfQuantized(to_)),
        narrowing_(model_.input_unit + model_.unit) {}

  // `q` comes as the kernel's, and its wrong elements are replaced. Returns the right scale.
  Inexact Mend(std::span<const double> x, double own_scale, std::span<double> q) const {
    double peak = 0;
    for (const double value : x) peak = std::isnan(value) ? kInf : std::max(peak, std::abs(value));
    if (peak == 0) {
      std::ranges::fill(q, 0);
      return {std::isfinite(own_scale) ? own_scale : 0};
    }
    const Inexact scale = {peak / limit_, peak / limit_ * (5 * model_.unit + narrowing_)};
    if (peak > model_.huge || scale.value - scale.error < model_.tiny) return kUnspecified;
    const double divisor = own_scale > 0 && own_scale < kInf ? own_scale : scale.value;
    // The scale's own error counts too, since a kernel may multiply by limit / peak.
    const double slack = 12 * model_.unit + 2 * narrowing_;
    for (size_t i = 0; i < x.size(); ++i) {
      const double exact = x[i] / divisor;
      const double nearest = Rounded(exact);
      if (q[i] == nearest || (q[i] == 0 && model_.Flushed(x[i]) > 0)) continue;
      if (q[i] != Rounded(exact * (1 - slack)) && q[i] != Rounded(exact * (1 + slack)))
        q[i] = nearest;
    }
    return scale;
  }

 private:
  double Rounded(double value) const {
    value = std::clamp(value, -limit_, limit_);
    return IsFloat8(to_) ? static_cast<double>(Float8E4M3(value)) : std::nearbyint(value);
  }

  ErrorModel model_;
  DType to_;
  double limit_;
  double narrowing_;
};

void ExpectNearestQuantized(const Evaluation& evaluation, std::span<const Input> outputs) {
  const Quantizer quantizer(evaluation);
  const int64_t groups = outputs[1].type().elements();
  if (groups == 0) return;
  const int64_t size = outputs[0].type().elements() / groups;
  ParallelBlocks(groups, 1 + kBlock / size, [&](int64_t first, int64_t count) {
    const Run run = {first * size, count * size};
    std::vector<double> x(run.count);
    std::vector<double> q(run.count);
    std::vector<double> scales(count);
    evaluation.inputs[0].ReadReals(run, x.data());
    outputs[0].ReadReals(run, q.data());
    outputs[1].ReadReals({first, count}, scales.data());
    ExpectInexact(evaluation.expect, 1, {first, count}, [&](int64_t group) {
      return quantizer.Mend(std::span(x).subspan(group * size, size), scales[group],
                            std::span(q).subspan(group * size, size));
    });
    ExpectExact(evaluation.expect, outputs[0].type().dtype, run, q.data());
  });
}

std::vector<Values> KindsToQuantize(DType dtype, DType to) {
  using Where = Fill::Sprinkle::Where;
  // With the limit in each group the scale is 1, and these lie halfway between two values.
  const double limit = LimitOfQuantized(to);
  const std::vector<double> ties = {limit, -limit, 0.5, -0.5, 1.5, -2.5, 8.5, -9.5, 17, -19, 100.5};
  return PlainAnd({Negative(dtype),
                   Positive(),
                   {"zeros", {Fill::Constant{int64_t{0}}}},
                   Sprinkled("mostly_zeros", {}, {0.0, -0.0}, Where::kAnywhere, 0.99),
                   Sprinkled("ties", {}, ties, Where::kAnywhere, 0.95),
                   Sprinkled("outlier", {}, {3000, -3000}, Where::kOncePerRow),
                   Spread("wide", dtype, 1e-6, 1e4),
                   {"small", {Fill::Normal{0, dtype == DType::kFloat16 ? 1e-5 : 1e-12}}},
                   Spread("huge", dtype, 1e4, 1e30)});
}

Space QuantizeSpace(DType dtype, const Attrs& given, const Variants& /*written*/) {
  const Factor to = Choice("to", QuantizedDTypes().size());
  const Factor rows = {"M", {sizes::One(), sizes::Small(), {33, 333}, {128, 1024, 4096}}};
  const Factor groups = {"group", {{32}, {64}, {128}}};
  const auto variant_of = [=](const Shape& shape, const Point& at) {
    const std::string name = GivenOr(given, "to", std::string(Name(QuantizedDTypes()[at["to"]])));
    const DType target = DTypeNamed(name).value_or(DType::kInt8);
    return OneInput(dtype, shape, KindsToQuantize(dtype, target)[at["values"]],
                    {{"to", name}, {"group", at["group"]}});
  };
  const Factor values = Choice("values", KindsToQuantize(dtype, DType::kInt8).size());
  return {
      .grids = {{{rows,
                  {"K",
                   {sizes::Small(),
                    sizes::Ragged(),
                    {128, 1024},
                    sizes::Hidden(),
                    {4100, 12'345, 50'257}}},
                  to}},
                {{rows, {"K", {{128, 384}, {2560, 4096, 7168}}}, groups, to}},
                {{{"M", {{0}, {1}, {66'601}}}, {"K", {{1}, {6}}}, {"group", {{0}, {1}, {3}}}, to}},
                {{{"M", {{6}}}, {"K", {{512}}}, {"group", {{0}, {32}, {128}}}, to, values},
                 Grid::kAll},
                {{{"M", {{3}}}, {"K", {{67}, {8195}}}, to, values}, Grid::kAll}},
      .cost = [](const Point& at) { return Cost{1.0 * at["M"] * at["K"]}; },
      .make = [=](const Point& at) { return variant_of({at["M"], at["K"]}, at); },
      .shaped = [=](const std::vector<Shape>& shapes) { return variant_of(shapes[0], {}); }};
}

}  // namespace

Operator QuantizeOp() {
  return {
      .name = "quantize",
      .summary =
          "For `x` `[M,K]`: the float32 `scale` is the greatest magnitude of each row, or of "
          "each `group` elements, over 448 (127 for int8). `q` is `x / scale`, to nearest and "
          "saturated.",
      .inputs = {{"x"}},
      .outputs = {"q", "scale"},
      .attrs = {{"to", AttrSpec::kText, "float8_e4m3fn"}, {"group", AttrSpec::kInt, int64_t{0}}},
      .dtypes = FloatDTypes(),
      .bound =
          "`6u·scale`, in float32. `q` is judged with the kernel's own scale: within `14u` of a "
          "tie either neighbour passes, and truncation fails. An all-zero group has `q` = 0 and "
          "any finite scale. Unspecified for a group that is not finite, or whose scale is "
          "subnormal.",
      .infer = InferQuantize,
      .nearest_answer = ExpectNearestQuantized,
      .dims = {{"M", "rows"}, {"K", "columns"}},
      .space = QuantizeSpace,
      .flops = FlopsPerElement(2)};
}

}  // namespace assay::ops
