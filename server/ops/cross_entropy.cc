// cross_entropy, and its gradient.
#include "base/text.h"
#include "server/ops/error/softmax_band.h"
#include "server/ops/list.h"
#include "server/ops/registry.h"
#include "server/ops/rules/check_each.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

constexpr auto kReductions = std::to_array<std::string_view>({"mean", "sum", "none"});
constexpr int64_t kUsualIgnoreIndex = -100;

absl::Status InferCrossEntropy(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[0], "logits", "[N,V]"));
  const Shape& logits = call.inputs[0].shape;
  const Shape& labels = call.inputs[1].shape;
  if (logits[1] == 0) return ValueError("logits has shape {}, with no class", ShapeText(logits));
  if (labels != Shape{logits[0]}) {
    return ValueError("labels has shape {}, but logits has {} rows", ShapeText(labels), logits[0]);
  }
  ASSAY_RETURN_IF_ERROR(CheckRealAttr(call, "label_smoothing", 0, 1));
  const std::string& reduction = AttrOf<std::string>(call, "reduction");
  if (std::ranges::count(kReductions, reduction) == 0) {
    return ValueError("reduction is `{}`, but must be mean, sum or none", Printable(reduction));
  }
  call.outputs = {
      {UsualDType(InputSpec::kFloat32OrWider, call.dtype), reduction == "none" ? labels : Shape()}};
  return absl::OkStatus();
}

absl::Status CheckLabels(const Call& call, std::span<const Input> inputs) {
  const int64_t classes = call.inputs[0].shape[1];
  const int64_t ignored = AttrOf<int64_t>(call, "ignore_index");
  return CheckEach<int64_t>(
      inputs[1], [=](int64_t label) { return label == ignored || (label >= 0 && label < classes); },
      [=](const std::string& element, int64_t label) {
        return IndexError("labels{} is {}, but there are {} classes, and ignore_index is {}",
                          element, label, classes, ignored);
      });
}

struct LossInputs {
  explicit LossInputs(const Evaluation& evaluation)
      : model(evaluation),
        logits(Rows::Along(evaluation.inputs[0], Ints{1})),
        labels(logits.count()),
        ignore_index(AttrOf<int64_t>(evaluation.call, "ignore_index")),
        smoothing(AttrOf<double>(evaluation.call, "label_smoothing")),
        reduction(AttrOf<std::string>(evaluation.call, "reduction")) {
    evaluation.inputs[1].ReadIntegers({0, logits.count()}, labels.data());
  }

  // A number that the kernel works out from the attributes and sizes.
  Inexact Factor(double value) const { return {value, 5 * model.unit * std::abs(value)}; }
  Inexact LabelsShare() const { return {1 - smoothing, smoothing > 0 ? 2 * model.unit : 0}; }

  ErrorModel model;
  Rows logits;
  Ints labels;
  int64_t ignore_index;
  double smoothing;
  std::string reduction;
};

// The mean over the classes of logsumexp - logit.
Inexact EvenLoss(const LossInputs& in, Inexact log_sum, const Total& logits) {
  const Inexact loss = in.model.Subtract(log_sum, logits.Mean(in.model));
  // A kernel may as well add up the log-probabilities.
  const auto terms = static_cast<double>(in.logits.length());
  return {loss.value, loss.error + (terms + 4) * in.model.sum_unit * std::abs(loss.value)};
}

void LossesOfBand(const LossInputs& in, const Input& logits, const Band& band, Inexact* losses) {
  const ErrorModel& model = in.model;
  const SoftmaxBand softmax(model, in.logits, band);
  Buffer<Total> totals(band.rows);
  if (in.smoothing > 0) {
    BandReader<double> reader(in.logits, band);
    band.ForEachRow([&](const Tile& tile, int64_t row) {
      totals[row].AddInputs(model, reader.Row(tile, row));
    });
  }
  for (int64_t row = 0; row < band.rows; ++row) {
    const int64_t label = in.labels[band.first_row + row];
    if (label == in.ignore_index) continue;
    double logit = 0;
    logits.ReadReals({(band.first_row + row) * in.logits.length() + label, 1}, &logit);
    const Inexact log_sum = softmax.LogSum(row);
    Inexact loss = model.Subtract(log_sum, model.Load(logit));
    loss.error += 2 * model.unit * std::abs(loss.value);
    if (in.smoothing > 0) {
      loss = model.Add(model.Multiply(in.LabelsShare(), loss),
                       model.Multiply(in.Factor(in.smoothing), EvenLoss(in, log_sum, totals[row])));
    }
    const bool is_specified = std::isfinite(log_sum.error) && !std::isnan(loss.value);
    losses[row] = !is_specified ? kUnspecified : std::isinf(loss.value) ? Inexact{kInf} : loss;
  }
}

void CrossEntropyReference(const Evaluation& evaluation) {
  const LossInputs in(evaluation);
  std::vector<Inexact> losses(in.labels.size());
  ForEachBand(in.logits, [&](const Band& band) {
    LossesOfBand(in, evaluation.inputs[0], band, &losses[band.first_row]);
  });
  if (in.reduction == "none") {
    return ExpectInexact(evaluation.expect, 0, {0, std::ssize(losses)},
                         [&](int64_t row) { return losses[row]; });
  }
  Total total;
  for (size_t row = 0; row < losses.size(); ++row) {
    if (in.labels[row] != in.ignore_index) total.Add(losses[row]);
  }
  // The losses are not drawn alike, so their sum has its worst case.
  ErrorModel model = in.model;
  model.likely = false;
  ExpectInexact(evaluation.expect, 0, {0, 1}, [&](int64_t) {
    return in.reduction == "sum" ? total.Sum(model) : total.Mean(model);
  });
}

void CrossEntropyGradReference(const Evaluation& evaluation) {
  const LossInputs in(evaluation);
  const ErrorModel& model = in.model;
  const auto classes = static_cast<double>(in.logits.length());
  const int64_t counted = std::ssize(in.labels) - std::ranges::count(in.labels, in.ignore_index);
  const Inexact share = in.reduction == "mean" ? in.Factor(1.0 / counted) : Inexact{1};
  const Inexact even = in.Factor(in.smoothing / classes);
  // Autograd adds up the smoothing's gradient over the classes, and scales each probability by it.
  const double of_total = in.smoothing * classes * model.sum_unit + 4 * model.unit;
  evaluation.expect.Independent(0, in.logits.count());
  ForEachBand(in.logits, [&](const Band& band) {
    SoftmaxBand softmax(model, in.logits, band);
    const auto fill = [&](const Tile& tile, int64_t row, RowResults out) {
      const int64_t at = band.first_row + row;
      if (in.labels[at] == in.ignore_index) {
        // Autograd multiplies the row's probabilities by 0, which leaves a NaN as it is.
        const Inexact zero = std::isfinite(softmax.LogSum(row).error) ? Inexact{} : kUnspecified;
        return out.SetEach(tile.columns, [=](int64_t) { return zero; });
      }
      double grad = 0;
      evaluation.inputs[2].ReadReals({in.reduction == "none" ? at : 0, 1}, &grad);
      const Inexact factor = model.Multiply({grad, model.input_unit * std::abs(grad)}, share);
      softmax.Probabilities(tile, row, out);
      const int64_t label = in.labels[at] - tile.first_column;
      const Inexact at_label = model.Add(in.LabelsShare(), even);
      // Backward passes start from the rounded logarithm of the sum.
      const double relative = of_total + model.Function() * std::log(classes);
      out.SetEach(tile.columns, [=](int64_t i) {
        const Inexact p = {out.values[i], out.bounds[i] + relative * out.values[i], out.chances[i]};
        return model.Multiply(model.Subtract(p, i == label ? at_label : even), factor);
      });
    };
    ExpectBand(evaluation.expect, 0, in.logits, band, fill);
  });
}

enum LabelKind : uint8_t { kAllCounted, kSomeIgnored, kAtTheEnds, kClassIgnored, kAllIgnored };

void AddLabels(Variant& variant, const Attrs& given, LabelKind kind, DType dtype) {
  const Shape logits = Joined(variant.inputs[0].type.shape, {1, 1});
  const int64_t last = std::max<int64_t>(logits[1], 1) - 1;
  if (kind == kClassIgnored) variant.attrs["ignore_index"] = int64_t{0};
  const auto ignored = static_cast<double>(
      GivenOr(given, "ignore_index", kind == kClassIgnored ? 0 : kUsualIgnoreIndex));
  const auto some = [&](const char* name, std::vector<double> labels, double fraction) {
    return Sprinkled(name, {Fill::Integers{0, last}}, std::move(labels), {}, fraction);
  };
  const Values labels =
      std::array{some("", {}, 0), some("some_ignored", {ignored}, 0.4),
                 some("at_the_ends", {0, static_cast<double>(last)}, 0.9),
                 some("some_ignored", {ignored}, 0.4), some("all_ignored", {ignored}, 1)}[kind];
  variant.inputs.push_back({{dtype, {logits[0]}}, labels.fill});
  for (const std::string& word :
       {labels.name, std::string(dtype == DType::kInt32 ? "int32" : "")}) {
    variant.name += (variant.name.empty() || word.empty() ? "" : ",") + word;
  }
}

Space CrossEntropySpace(DType dtype, const Attrs& given, const Variants& /*written*/) {
  std::vector<Values> values = PlainAnd(HardLogits(dtype));
  // The sum of such losses overflows.
  std::erase_if(values, [](const Values& v) { return v.name == "lowest" || v.name == "extremes"; });
  Append(values, Spikes(12));
  const Factor reduction = Choice("reduction", kReductions.size());
  const Factor smoothed = Choice("smoothed", 0, 2);
  const Factor labels = Choice("labels", kAllCounted, kAllIgnored);
  const Factor index = Choice("int32", 0, 2);
  const auto make = [=](const Point& at) {
    Variant variant = OneInput(dtype, {at["N"], at["V"]}, values[at["values"]],
                               {{"reduction", std::string(kReductions[at["reduction"]])}});
    if (at["smoothed"] != 0) variant.attrs["label_smoothing"] = 0.1;
    AddLabels(variant, given, static_cast<LabelKind>(at["labels"]),
              at["int32"] != 0 ? DType::kInt32 : DType::kInt64);
    return variant;
  };
  return {.grids = {{{{"N", {sizes::One(), sizes::Small(), {33, 100, 1031}, {128, 4096}, {66'601}}},
                      {"V", {{2, 10}, sizes::Ragged(), {128, 1024, 4096}, sizes::Vocabularies()}},
                      reduction,
                      smoothed,
                      labels,
                      index}},
                    {{{"N", {{0}, {1}, {5}}},
                      {"V", {{1}, {7}}},
                      reduction,
                      smoothed,
                      {"labels", {{kSomeIgnored}, {kAllIgnored}}}},
                     Grid::kAll},
                    {{{"N", {{6}}},
                      {"V", {{67}, {4096}, {50'257}}},
                      reduction,
                      smoothed,
                      labels,
                      Choice("values", 1, std::ssize(values))}}},
          .cost = [](const Point& at) { return Cost{1.0 * at["N"] * at["V"]}; },
          .make = make,
          .shaped =
              [=](const std::vector<Shape>& shapes) {
                Variant variant = OneInput(dtype, shapes[0], {});
                AddLabels(variant, given, kAllCounted, DType::kInt64);
                return variant;
              }};
}

Variants CrossEntropyLarge(DType dtype, const Attrs& given) {
  if (!SuitsLarge(dtype)) return {};
  Variant variant = OneInput(dtype, {16'800, 128'256}, {}, {{"reduction", "none"}});
  AddLabels(variant, given, kAllCounted, DType::kInt64);
  return {variant};
}

}  // namespace

Operator CrossEntropyOp() {
  return {.name = "cross_entropy",
          .summary =
              "As PyTorch's, for `logits` `[N,V]` and `labels` `[N]`. `out` is float32, or float64 "
              "for float64. An ignored row counts for nothing, and the mean of no rows is NaN.",
          .inputs = {{"logits"}, {"labels", InputSpec::kIndex}},
          .outputs = {"out"},
          .attrs = {{"ignore_index", AttrSpec::kInt, kUsualIgnoreIndex},
                    {"label_smoothing", AttrSpec::kReal, 0.0},
                    {"reduction", AttrSpec::kText, "mean"}},
          .dtypes = FloatDTypes(),
          .gradient = "cross_entropy_grad",
          .has_long_sums = true,
          .bound =
              "For each row that of `log_softmax`, which admits `logsumexp - logit`, with that of "
              "`mean` for the smoothing. The rows then have the bound of `sum` or `mean`. "
              "Unspecified where `softmax` is.",
          .infer = InferCrossEntropy,
          .check_values = CheckLabels,
          .reference = CrossEntropyReference,
          .large = CrossEntropyLarge,
          .dims = {{"N", "rows"}, {"V", "classes"}},
          .space = CrossEntropySpace,
          .flops = FlopsPerElement(5)};
}

Operator CrossEntropyGradOp() {
  Operator op = GradientOf(CrossEntropyOp());
  op.inputs.back().role = InputSpec::kFloat32OrWider;
  op.bound =
      "The bound of `p = softmax(logits)`, carried through `grad_out·(p - target)`. An ignored row "
      "is exactly 0, unless its `softmax` is unspecified.";
  op.reference = CrossEntropyGradReference;
  return op;
}

}  // namespace assay::ops
