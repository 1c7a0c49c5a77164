// topk.
#include <bit>
#include <numeric>

#include "base/parallel.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

absl::Status InferTopK(Call& call) {
  if (!call.attrs.contains("k")) return ValueError("topk needs the attribute k");
  ASSAY_RETURN_IF_ERROR(NormalizeAxis(call));
  Shape shape = call.inputs[0].shape;
  const int64_t k = AttrOf<int64_t>(call, "k");
  if (k < 0 || k > shape[AxisOf(call)]) {
    return ValueError("k is {}, but axis {} of x has {} elements", k, AxisOf(call),
                      shape[AxisOf(call)]);
  }
  shape[AxisOf(call)] = k;
  call.outputs = {{call.dtype, shape}, {DType::kInt64, shape}};
  return absl::OkStatus();
}

// Integers in the order of the values. All NaNs tie and are greatest, and the zeros tie.
int64_t OrderOf(int64_t value) { return value; }
int64_t OrderOf(double value) {
  if (std::isnan(value)) return INT64_MAX;
  const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

// Replaces those of `chosen` that are wrong. The least `ranks` are the best.
void MendChoice(const Ints& ranks, bool is_sorted, std::span<int64_t> chosen) {
  const int64_t k = std::ssize(chosen);
  Ints best = AxisRange(0, std::ssize(ranks));
  const auto by_rank = [&](int64_t i) { return std::pair(ranks[i], i); };
  std::ranges::nth_element(best, best.begin() + k - 1, {}, by_rank);
  best.resize(k);
  std::ranges::sort(best, {}, by_rank);
  const int64_t cut = ranks[best.back()];
  int64_t ties_left = std::ranges::count(best, cut, [&](int64_t i) { return ranks[i]; });

  std::vector<bool> is_taken(ranks.size());
  for (int64_t slot = 0; slot < k; ++slot) {
    const int64_t i = chosen[slot];
    const bool is_right = i >= 0 && i < std::ssize(ranks) && !is_taken[i] &&
                          (is_sorted ? ranks[i] == ranks[best[slot]]
                                     : ranks[i] < cut || (ranks[i] == cut && ties_left-- > 0));
    if (is_right) is_taken[i] = true;
    if (!is_right) chosen[slot] = -1;
  }
  auto next = best.begin();
  for (int64_t slot = 0; slot < k; ++slot) {
    if (chosen[slot] >= 0) continue;
    while (is_taken[*next] || (is_sorted && ranks[*next] != ranks[best[slot]])) ++next;
    chosen[slot] = *next++;
  }
}

// T is double or int64_t.
template <typename T>
void ExpectNearestTopK(const Evaluation& evaluation, const Input& indices) {
  const Call& call = evaluation.call;
  const Ints axis = {AxisOf(call)};
  const Rows x = Rows::Along(evaluation.inputs[0], axis);
  const Rows got = Rows::Along(indices, axis);
  const int64_t k = got.length();
  if (k == 0) return;
  const bool largest = AttrOf<int64_t>(call, "largest") != 0;
  const bool is_sorted = AttrOf<int64_t>(call, "sorted") != 0;
  ParallelBlocks(x.count(), 1 + kBlock / x.length(), [&](int64_t first, int64_t count) {
    const Tile tile = {first, count, 0, k};
    std::vector<T> lines(count * x.length());
    x.Read({first, count, 0, x.length()}, lines.data());
    Ints chosen(tile.size());
    got.Read(tile, chosen.data());
    std::vector<T> values(tile.size());
    Ints ranks(x.length());
    for (int64_t row = 0; row < count; ++row) {
      const T* line = &lines[row * x.length()];
      for (size_t i = 0; i < ranks.size(); ++i)
        ranks[i] = largest ? ~OrderOf(line[i]) : OrderOf(line[i]);
      MendChoice(ranks, is_sorted, std::span(chosen).subspan(row * k, k));
      for (int64_t i = row * k; i < (row + 1) * k; ++i) values[i] = line[chosen[i]];
    }
    got.ForEachRun(tile, [&](Run run, int64_t done) {
      ExpectExact(evaluation.expect, call.dtype, run, &values[done], 0);
      ExpectExact(evaluation.expect, DType::kInt64, run, &chosen[done], 1);
    });
  });
}

std::vector<Values> HardToRank(DType dtype) {
  std::vector<Values> hard = {SmallIntegers(dtype),
                              Negative(dtype),
                              {"constant", {Fill::Constant{int64_t{3}}}},
                              {"rising", {Fill::Default{}, 40}}};
  if (!IsFloat(dtype)) {
    const auto least = static_cast<double>(LimitsOf(dtype).least);
    Append(hard, {NearLimit(dtype), Sprinkled("least", {}, {least}, {}, 0.9)});
    return hard;
  }
  Append(hard, NonFiniteRows());
  Append(hard, {Specials(dtype), Extremes(dtype), LargeMean(dtype),
                Sprinkled("masked", {}, {-kInf}, {}, 0.95),
                Sprinkled("zeros", Negative(dtype).fill, {0.0, -0.0}, {}, 0.3)});
  return hard;
}

// The first choice is plain. A length of 0 stands for the whole axis.
void ChooseK(Variant& variant, int64_t choice) {
  constexpr auto kCounts = std::to_array<int64_t>({8, 1, 2, 50, 5, 1000, 32, 0, 3, 64, 17, 256});
  const Shape& shape = variant.inputs[0].type.shape;
  const int64_t length = shape.empty() ? 0 : shape[PositionOf(AxisOr(variant.attrs, -1), shape)];
  const int64_t count = kCounts[choice % kCounts.size()];
  variant.attrs.try_emplace("k", count == 0 ? length : std::min(count, length));
  if (choice % 3 == 2) variant.attrs.try_emplace("largest", int64_t{0});
  if (choice % 5 == 3) variant.attrs.try_emplace("sorted", int64_t{0});
}

Variants TopKSweep(DType dtype, const Attrs& given) {
  Variants variants = AxisSweep(dtype, HardToRank(dtype), {Spikes(100)[0]});
  variants.push_back(OneInput(dtype, {3, 5}, {}, {{"k", int64_t{0}}}));
  int64_t choice = 0;
  for (Variant& variant : variants) {
    for (const auto& [name, attr] : given) variant.attrs[name] = attr;
    // The step has no factor in common with the numbers of shapes and of choices.
    ChooseK(variant, choice += 7);
  }
  return variants;
}

}  // namespace

Operator TopKOp() {
  const auto nearest = [](const Evaluation& evaluation, std::span<const Input> outputs) {
    if (IsFloat(evaluation.call.dtype)) return ExpectNearestTopK<double>(evaluation, outputs[1]);
    ExpectNearestTopK<int64_t>(evaluation, outputs[1]);
  };
  Operator op = {
      .name = "topk",
      .summary =
          "The `k` greatest elements along `axis`, or the least, with their int64 `indices`. NaN "
          "is greatest. If `sorted`, the best comes first.",
      .inputs = {{"x"}},
      .outputs = {"values", "indices"},
      .attrs = {{"k", AttrSpec::kInt},
                {"axis", AttrSpec::kInt, int64_t{-1}},
                {"largest", AttrSpec::kBool, int64_t{1}},
                {"sorted", AttrSpec::kBool, int64_t{1}}},
      .dtypes = DTypesWhere({IsInteger, IsFloat}),
      .bound =
          "Exact, and any right answer passes: ties in any order, no index twice, and each index "
          "holding its value.",
      .infer = InferTopK,
      .nearest_answer = nearest,
      .sweep = TopKSweep};
  SetRowSpace(op, {RowFamily::kOne, 6, ChooseK});
  return op;
}

}  // namespace assay::ops
