// silu_and_mul and gelu_and_mul, with their gradients.
#include "base/parallel.h"
#include "server/ops/error/gates.h"
#include "server/ops/list.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

// Neither silu nor gelu, nor the slope of either, is steeper.
constexpr double kSteepest = 1.13;

class Gate {
 public:
  explicit Gate(const Evaluation& evaluation)
      : model(evaluation),
        is_gelu_(evaluation.call.attrs.contains("approximate")),
        by_tanh_(is_gelu_ && GeluByTanh(evaluation.call)) {}

  Inexact Value(double x) const {
    return model.Stored(Loaded(x, is_gelu_ ? GeluOf(model, x, by_tanh_) : SiluOf(model, x)));
  }
  Inexact Slope(double x) const {
    return Loaded(x, is_gelu_ ? GeluSlope(model, x, by_tanh_) : SiluSlope(model, x));
  }

  const ErrorModel model;

 private:
  Inexact Loaded(double x, Inexact result) const {
    result.error += kSteepest * model.InputError(x);
    return result;
  }

  bool is_gelu_;
  bool by_tanh_;
};

// Some consecutive elements of the forward output, and what they are made from.
struct GatedBlock {
  GatedBlock(const Input& x, Run of_out)
      : run(of_out),
        half(x.type().shape.back() / 2),
        first_half({{x.type().elements() / (2 * half), 2 * half}, {half, 1}}),
        gate(run.count),
        up(run.count) {
    first_half.ForEachRun(run.begin, run.count, [&](Run in_x, int64_t done) {
      x.ReadReals(in_x, &gate[done]);
      x.ReadReals({in_x.begin + half, in_x.count, in_x.stride}, &up[done]);
    });
  }

  Run run;
  int64_t half;
  Walk first_half;
  Buffer<double> gate;
  Buffer<double> up;
};

void ForEachGatedBlock(const Input& x, absl::FunctionRef<void(const GatedBlock&)> body) {
  ParallelBlocks(x.type().elements() / 2, kBlock,
                 [&](int64_t begin, int64_t count) { body(GatedBlock(x, {begin, count})); });
}

void GatedReference(const Evaluation& evaluation) {
  const Gate gate(evaluation);
  ForEachGatedBlock(evaluation.inputs[0], [&](const GatedBlock& block) {
    ExpectInexact(evaluation.expect, 0, block.run, [&](int64_t i) {
      const Inexact activation = gate.Value(block.gate[i]);
      if (std::isinf(activation.error) || std::isinf(block.up[i])) return kUnspecified;
      return gate.model.Multiply(activation, gate.model.Load(block.up[i]));
    });
  });
}

void GatedGradReference(const Evaluation& evaluation) {
  const Gate gate(evaluation);
  const ErrorModel& model = gate.model;
  const double greatest = FormatOf(evaluation.call.dtype).greatest;
  ForEachGatedBlock(evaluation.inputs[0], [&](const GatedBlock& block) {
    Buffer<double> grad(block.run.count);
    evaluation.inputs[1].ReadReals(block.run, grad.data());
    const auto is_specified = [&](int64_t i) {
      return !std::isinf(block.gate[i]) && !std::isinf(block.up[i]) && !std::isinf(grad[i]);
    };
    block.first_half.ForEachRun(block.run.begin, block.run.count, [&](Run in_x, int64_t done) {
      ExpectInexact(evaluation.expect, 0, in_x, [&](int64_t step) {
        const int64_t i = done + step;
        // The gradient of a rounded activation is rounded too.
        const Inexact of_activation =
            model.Stored(model.Multiply(model.Load(grad[i]), model.Load(block.up[i])));
        if (!is_specified(i) || std::abs(of_activation.value) > greatest) return kUnspecified;
        return model.Multiply(of_activation, gate.Slope(block.gate[i]));
      });
      in_x.begin += block.half;
      ExpectInexact(evaluation.expect, 0, in_x, [&](int64_t step) {
        const int64_t i = done + step;
        if (!is_specified(i)) return kUnspecified;
        return model.Multiply(model.Load(grad[i]), gate.Value(block.gate[i]));
      });
    });
  });
}

absl::Status InferGated(Call& call) {
  if (call.attrs.contains("approximate")) ASSAY_RETURN_IF_ERROR(CheckGeluForm(call));
  TensorType out = call.inputs[0];
  if (out.shape.empty() || out.shape.back() % 2 != 0) {
    return ValueError("x has shape {}, but its last axis must be even", ShapeText(out.shape));
  }
  out.shape.back() /= 2;
  call.outputs = {out};
  return absl::OkStatus();
}

Space GatedSpace(DType dtype, const Attrs& given, bool is_gelu) {
  std::vector<Values> values = PlainAnd(ActivationRanges(dtype));
  values.push_back(Sprinkled("specials", {}, {0.0, -0.0, kNan}, Fill::Sprinkle::kAnywhere, 0.2));
  const auto set_form = [is_gelu](Variant& variant, int64_t choice) {
    if (is_gelu) variant.attrs["approximate"] = choice == 0 ? "none" : "tanh";
  };
  Space space = RowSpace(dtype, given, values, {RowFamily::kLast, is_gelu ? 2 : 1, set_form});
  space.grids.push_back({{{"M", {{0}, {1}, {3}}}, {"N", {{0}, {1}, {5}}}}, Grid::kAll});
  space.grids.push_back({{{"M", {{5}}},
                          {"N", {{7}, {129}}},
                          Choice("values", values.size()),
                          Choice("choice", 0, is_gelu ? 2 : 1)},
                         Grid::kAll});
  space.cost = [](const Point& point) { return Cost{2.0 * point["M"] * point["N"]}; };
  space.make = [of_out = space.make](const Point& point) {
    Variant variant = of_out(point);
    variant.inputs[0].type.shape.back() *= 2;
    return variant;
  };
  return space;
}

Operator Gated(const std::string& activation, std::vector<AttrSpec> attrs) {
  const bool is_gelu = !attrs.empty();
  return {.name = activation + "_and_mul",
          .summary = fmt::format("For `x` `[…,2N]`: `{}` of the first half, times the second.",
                                 activation),
          .inputs = {{"x"}},
          .outputs = {"out"},
          .attrs = std::move(attrs),
          .dtypes = FloatDTypes(),
          .gradient = activation + "_and_mul_grad",
          .bound =
              "The bound of the activation and one rounding of it to the dtype, carried through "
              "the product. Unspecified where the activation is, or the factor is infinite.",
          .infer = InferGated,
          .reference = GatedReference,
          .dims = {{"M", "rows"}, {"N", "columns of the output"}},
          .space = [is_gelu](DType dtype, const Attrs& given,
                             const Variants&) { return GatedSpace(dtype, given, is_gelu); },
          .flops = FlopsPerElement(1)};
}

Operator GatedGradient(const Operator& forward) {
  Operator op = GradientOf(forward);
  op.bound =
      "The bounds of the activation and of its gradient, each times its factor. The activation "
      "may be rounded to the dtype, and so may `grad_out` times the second half. Unspecified for "
      "infinite inputs.";
  op.reference = GatedGradReference;
  return op;
}

}  // namespace

Operator SiluAndMulOp() { return Gated("silu", {}); }
Operator SiluAndMulGradOp() { return GatedGradient(SiluAndMulOp()); }
Operator GeluAndMulOp() { return Gated("gelu", {{"approximate", AttrSpec::kText, "none"}}); }
Operator GeluAndMulGradOp() { return GatedGradient(GeluAndMulOp()); }

}  // namespace assay::ops
