// topk_softmax.
#include "base/parallel.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

absl::Status InferRouting(Call& call) {
  if (!call.attrs.contains("k")) return ValueError("topk_softmax needs the attribute k");
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[0], "logits", "[T,E]"));
  const Shape& logits = call.inputs[0].shape;
  const int64_t k = AttrOf<int64_t>(call, "k");
  if (k < 1 || k > logits[1]) return ValueError("k is {}, but there are {} experts", k, logits[1]);
  if (logits[1] > INT32_MAX) return ValueError("int32 cannot number {} experts", logits[1]);
  call.outputs = {{DType::kFloat32, {logits[0], k}}, {DType::kInt32, {logits[0], k}}};
  return absl::OkStatus();
}

// One token's experts.
class Routing {
 public:
  Routing(const ErrorModel& model, std::span<const double> logits)
      : model_(model), logits_(logits), peak_(std::ranges::max(logits)) {
    for (int64_t expert = 0; expert < std::ssize(logits); ++expert) total_ += Exp(expert);
  }

  bool IsSpecified() const { return !std::isnan(total_) && std::abs(peak_) <= model_.huge; }

  // Replaces those of `chosen` that are wrong.
  void Mend(std::span<int64_t> chosen) const {
    Ints best = AxisRange(0, std::ssize(logits_));
    std::ranges::stable_sort(best, std::greater(), [&](int64_t i) { return logits_[i]; });
    std::vector<bool> is_taken(best.size());
    for (size_t slot = 0; slot < chosen.size(); ++slot) {
      int64_t& i = chosen[slot];
      if (i < 0 || i >= std::ssize(best) || is_taken[i] || !MayTie(i, best[slot])) i = -1;
      if (i >= 0) is_taken[i] = true;
    }
    auto next = best.begin();
    for (int64_t& i : chosen) {
      while (i < 0 && is_taken[*next]) ++next;
      if (i < 0) i = *next++;
    }
  }

  void Weigh(std::span<const int64_t> chosen, bool renormalize, RowResults out) const {
    const auto experts = static_cast<double>(logits_.size());
    double total = renormalize ? 0 : total_;
    for (size_t slot = 0; renormalize && slot < chosen.size(); ++slot) total += Exp(chosen[slot]);
    // As in `softmax`. Renormalizing cancels the first sum, but adds a second and a division.
    const double shared = 4 * experts * model_.sum_unit +
                          model_.ShiftedExp(std::log(experts), peak_) +
                          (renormalize ? model_.Function() : 0);
    for (int64_t slot = 0; slot < std::ssize(chosen); ++slot) {
      const double weight = Exp(chosen[slot]) / total;
      const double relative = shared + RelativeError(chosen[slot]);
      out.Set(slot, {weight, weight * relative * (1 + relative) + experts * model_.tiny});
    }
  }

 private:
  double Exp(int64_t expert) const { return std::exp(logits_[expert] - peak_); }
  double RelativeError(int64_t expert) const {
    return model_.ShiftedExp(std::min(peak_ - logits_[expert], 750.0), peak_) + model_.unit;
  }
  // The error of the sum is common to all, and changes no order.
  bool MayTie(int64_t a, int64_t b) const {
    return std::abs(Exp(a) - Exp(b)) <=
           Exp(a) * RelativeError(a) + Exp(b) * RelativeError(b) + total_ * model_.tiny;
  }

  const ErrorModel& model_;
  std::span<const double> logits_;
  double peak_;
  double total_ = 0;
};

void ExpectNearestRouting(const Evaluation& evaluation, std::span<const Input> outputs) {
  // The weights are float32, so a kernel may narrow float64 logits to that.
  ErrorModel model(evaluation, DType::kFloat32);
  if (evaluation.call.dtype == DType::kFloat64) model.input_unit += model.unit;
  const int64_t experts = evaluation.call.inputs[0].shape[1];
  const int64_t k = AttrOf<int64_t>(evaluation.call, "k");
  const bool renormalize = AttrOf<int64_t>(evaluation.call, "renormalize") != 0;
  const int64_t tokens = evaluation.call.inputs[0].shape[0];
  ParallelBlocks(tokens, 1 + kBlock / experts, [&](int64_t first, int64_t count) {
    const Run run = {first * k, count * k};
    std::vector<double> logits(count * experts);
    evaluation.inputs[0].ReadReals({first * experts, count * experts}, logits.data());
    Ints indices(run.count);
    outputs[1].ReadIntegers(run, indices.data());
    ResultBuffer weights(run.count);
    for (int64_t token = 0; token < count; ++token) {
      const Routing routing(model, std::span(logits).subspan(token * experts, experts));
      const std::span chosen = std::span(indices).subspan(token * k, k);
      const RowResults out = weights.results().After(token * k);
      if (routing.IsSpecified()) {
        routing.Mend(chosen);
        routing.Weigh(chosen, renormalize, out);
      } else {
        out.SetEach(k, [](int64_t) { return kUnspecified; });
      }
    }
    evaluation.expect.Near(0, run, weights.results().bounded());
    ExpectExact(evaluation.expect, DType::kInt32, run, indices.data(), 1);
  });
}

Space RoutingSpace(DType dtype, const Attrs& /*given*/, const Variants& /*written*/) {
  std::vector<Values> values = PlainAnd(HardLogits(dtype));
  // In float32 these lose all of their digits.
  std::erase_if(values, [](const Values& v) { return v.name == "lowest" || v.name == "extremes"; });
  Append(values, {{"near_ties", {Fill::Normal{1, 1e-6}}},
                  {"close", {Fill::Normal{0, 0.01}}},
                  {"constant", {Fill::Constant{int64_t{3}}}}});
  const Factor renormalize = Choice("renormalize", 0, 2);
  const Factor count = {"count", {{1}, {2}, {4, 6}, {8, 10}}};
  const auto variant_of = [=](const Shape& shape, const Point& at) {
    const int64_t k = std::min(std::max<int64_t>(at["count"], 1), shape.empty() ? 1 : shape.back());
    return OneInput(dtype, shape, values[at["values"]],
                    {{"k", k}, {"renormalize", at["renormalize"]}});
  };
  return {.grids = {{{{"T", {sizes::One(), sizes::Small(), {33, 333, 1031}, {128, 4096}, {66'601}}},
                      {"E", {{4, 8, 16}, {32, 64}, {60, 72, 160}, {128, 256}, {384, 512, 1031}}},
                      count,
                      renormalize}},
                    {{{"T", {{0}, {1}}}, {"E", {{1}, {3}}}, count, renormalize}},
                    {{{"T", {{24}}},
                      {"E", {{8}, {60}, {256}}},
                      count,
                      renormalize,
                      Choice("values", 1, std::ssize(values))}}},
          .cost = [](const Point& at) { return Cost{1.0 * at["T"] * at["E"]}; },
          .make = [=](const Point& at) { return variant_of({at["T"], at["E"]}, at); },
          .shaped = [=](const std::vector<Shape>& shapes) { return variant_of(shapes[0], {}); }};
}

}  // namespace

Operator TopKSoftmaxOp() {
  return {.name = "topk_softmax",
          .summary =
              "Expert routing, for `logits` `[T,E]`: the `k` greatest of the softmax in falling "
              "order, as float32 `weights` and int32 `indices`. With `renormalize`, the weights "
              "add up to 1.",
          .inputs = {{"logits"}},
          .outputs = {"weights", "indices"},
          .attrs = {{"k", AttrSpec::kInt}, {"renormalize", AttrSpec::kBool, int64_t{0}}},
          .dtypes = FloatDTypes(),
          .bound =
              "Each weight has the bound of `softmax` in float32, for the expert that the kernel "
              "chose. Two experts may change places if the errors of their exponentials overlap. "
              "Unspecified where `softmax` is.",
          .infer = InferRouting,
          .nearest_answer = ExpectNearestRouting,
          .dims = {{"T", "tokens"}, {"E", "experts"}},
          .space = RoutingSpace,
          .flops = FlopsPerElement(5)};
}

}  // namespace assay::ops
