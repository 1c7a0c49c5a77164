// gather and its gradient.
#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "server/ops/error/total.h"
#include "server/ops/list.h"
#include "server/ops/rules/check_each.h"
#include "server/ops/rules/gradient.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/sizes.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/rows.h"

namespace assay::ops {
namespace {

// `x` as [outer, length, inner], and the output as [outer, picks, inner].
struct GatherGeometry {
  explicit GatherGeometry(const Evaluation& evaluation)
      : picks(evaluation.call.inputs[1].elements()), indices(picks) {
    const TensorType& x = evaluation.call.inputs[0];
    const int64_t axis = AxisOf(evaluation.call);
    length = x.shape[axis];
    inner = Extent(x.shape, axis + 1, x.rank());
    evaluation.inputs[1].ReadIntegers({0, picks}, indices.data());
    for (int64_t& index : indices) index += index < 0 ? length : 0;
  }

  // Cuts some elements of an [outer, middle, inner] tensor into parts of its innermost lines, and
  // calls `visit(outer, middle, first inner, count, elements before them)`.
  template <typename Visitor>
  void ForEachLine(int64_t middles, int64_t begin, int64_t count, Visitor visit) const {
    int64_t outer = begin / inner / middles;
    int64_t middle = begin / inner % middles;
    for (int64_t done = 0, first = begin % inner; done < count; first = 0) {
      const int64_t part = std::min(inner - first, count - done);
      visit(outer, middle, first, part, done);
      done += part;
      if (++middle == middles) middle = 0, ++outer;
    }
  }

  int64_t length;
  int64_t inner;
  int64_t picks;
  Buffer<int64_t> indices;
};

absl::Status InferGather(Call& call) {
  ASSAY_RETURN_IF_ERROR(NormalizeAxis(call));
  const TensorType& x = call.inputs[0];
  const int64_t axis = AxisOf(call);
  call.outputs = {{x.dtype, Joined(Joined(Slice(x.shape, 0, axis), call.inputs[1].shape),
                                   Slice(x.shape, axis + 1, x.rank()))}};
  return absl::OkStatus();
}

absl::Status CheckIndices(const Call& call, std::span<const Input> inputs) {
  const int64_t length = call.inputs[0].shape[AxisOf(call)];
  return CheckEach<int64_t>(
      inputs[1], [&](int64_t index) { return index >= -length && index < length; },
      [&](const std::string& element, int64_t index) {
        return IndexError("index{} is {}, out of range for axis {} of x, which has length {}",
                          element, index, AxisOf(call), length);
      });
}

void GatherReference(const Evaluation& evaluation) {
  const GatherGeometry geometry(evaluation);
  const int64_t total = evaluation.call.outputs[0].elements();
  const int64_t size = SizeOf(evaluation.call.dtype);
  const bool many_short_lines = geometry.inner < kShortestStreamedRun &&
                                total > evaluation.call.inputs[0].elements() / kShortestStreamedRun;
  const Input x = many_short_lines ? InMemory(evaluation.inputs[0]) : evaluation.inputs[0];
  // A long line is compared straight from `x`. Shorter ones are first packed into one buffer.
  const bool in_place = x.held() != nullptr && geometry.inner * size >= 512;
  ParallelBlocks(total, (1 << 16) / size, [&](int64_t begin, int64_t count) {
    Buffer<int64_t> block(in_place ? 0 : count * size / 8 + 1);
    auto* packed = reinterpret_cast<std::byte*>(block.data());
    const auto copy = [&](int64_t outer, int64_t pick, int64_t first, int64_t part, int64_t done) {
      const int64_t from =
          (outer * geometry.length + geometry.indices[pick]) * geometry.inner + first;
      if (in_place) {
        evaluation.expect.Exact(0, {begin + done, part}, x.held() + from * size);
      } else if (x.held() != nullptr) {
        std::memcpy(packed + done * size, x.held() + from * size, part * size);
      } else {
        x.Read({from, part}, packed + done * size);
      }
    };
    geometry.ForEachLine(geometry.picks, begin, count, copy);
    if (!in_place) evaluation.expect.Exact(0, {begin, count}, packed);
  });
}

void GatherGradReference(const Evaluation& evaluation) {
  const GatherGeometry geometry(evaluation);
  const ErrorModel model(evaluation);
  const int64_t parts = Parts(evaluation.call.dtype);
  const Input grad_out =
      geometry.inner < kShortestStreamedRun ? InMemory(evaluation.inputs[2]) : evaluation.inputs[2];
  const auto index_of = [&](int64_t pick) { return geometry.indices[pick]; };
  Ints picks = AxisRange(0, geometry.picks);
  std::ranges::stable_sort(picks, {}, index_of);

  const int64_t total = evaluation.call.outputs[0].elements();
  ParallelBlocks(total, kBlock / 4, [&](int64_t begin, int64_t count) {
    Buffer<Total> sums(count * parts);
    Buffer<double> reals(count * parts);
    const auto add = [&](int64_t outer, int64_t index, int64_t first, int64_t part, int64_t done) {
      for (const int64_t pick : std::ranges::equal_range(picks, index, {}, index_of)) {
        grad_out.ReadReals({(outer * geometry.picks + pick) * geometry.inner + first, part},
                           reals.data());
        for (int64_t i = 0; i < part * parts; ++i) sums[done * parts + i].Add(model.Load(reals[i]));
      }
    };
    geometry.ForEachLine(geometry.length, begin, count, add);
    Buffer<double> bounds(count, 0.0);
    for (int64_t i = 0; i < count * parts; ++i) {
      const Inexact sum = sums[i].Sum(model);
      reals[i] = sum.value;
      bounds[i / parts] += sum.error;
    }
    evaluation.expect.Near(0, {begin, count}, {reals.data(), bounds.data()});
  });
}

struct GatherCase {
  Shape x;
  int64_t axis;
  Shape index;
};

// Indices over all of [-n, n), and often at its ends.
Variant GatherVariant(DType dtype, const Attrs& given, GatherCase shapes, const Values& values,
                      DType index_dtype = DType::kInt64) {
  const int64_t length = shapes.x[PositionOf(AxisOr(given, shapes.axis), shapes.x)];
  Fill indices;
  if (length == 0) {
    shapes.index = {0};
  } else {
    const auto n = static_cast<double>(length);
    indices = {Fill::Integers{-length, length - 1}, 0, {{-n, -1, 0, n - 1}, {}, 0.2}};
  }
  Variant variant = OneInput(dtype, shapes.x, values, {{"axis", shapes.axis}});
  variant.inputs.push_back({{index_dtype, shapes.index}, indices});
  if (index_dtype == DType::kInt32) variant.name += variant.name.empty() ? "int32" : ",int32";
  return variant;
}

Variants GatherSweep(DType dtype, const Attrs& given) {
  std::vector<GatherCase> cases = {{{1}, 0, {}},
                                   {{5}, 0, {}},
                                   {{3, 4}, 1, {}},
                                   {{3, 4}, 0, {}},
                                   {{1}, 0, {1}},
                                   {{2}, -1, {9}},
                                   {{3, 4}, 0, {0}},
                                   {{3, 4}, 1, {2, 0}},
                                   {{0, 4}, 0, {0}},
                                   {{0, 4}, 1, {3}},
                                   {{3, 0}, 0, {2}},
                                   {{1, 1, 1}, 1, {1, 1}},
                                   {{5, 3}, 0, {2, 4}},
                                   {{3, 5}, -1, {4, 2}},
                                   {{4, 4, 4}, -2, {4}},
                                   {{4, 4, 4}, -3, {4}},
                                   {{300}, 0, {33}},
                                   {{3, 300}, 1, {1025}},
                                   {{70, 2}, 0, {257}},
                                   {{1025, 3}, 1, {2}},
                                   {{2, 3, 2, 3, 2}, 2, {2, 1, 3, 2}},
                                   {{2, 3, 2, 1, 2, 3, 2, 2}, 5, {4}}};
  for (int64_t axis = 0; axis < 4; ++axis) cases.push_back({{2, 3, 4, 5}, axis, {6}});
  for (const int64_t length : kEdgeLengths) cases.push_back({{4, length}, 0, {5}});
  Append(cases, {{{kPast16Bits}, 0, {1025}}, {{7}, 0, {kPast16Bits}}});
  // Indexing does not depend on the dtype, so only float32 runs the costliest shapes.
  if (dtype == DType::kFloat32) {
    Append(cases, {{{kPast16Bits, 2}, 1, {2}}, {{2, kPast16Bits}, 0, {2}}});
  }

  Variants variants;
  for (const GatherCase& shapes : cases) {
    const DType index_dtype = variants.size() % 3 == 2 ? DType::kInt32 : DType::kInt64;
    variants.push_back(GatherVariant(dtype, given, shapes, Plain(dtype), index_dtype));
  }
  for (const Values& values : BitPatterns(dtype)) {
    variants.push_back(GatherVariant(dtype, given, {{9, 33}, 0, {12}}, values));
  }
  return variants;
}

Variants GatherGradSweep(DType dtype, const Attrs& given) {
  Variants variants = GatherSweep(dtype, given);
  std::erase_if(variants, [](const Variant& v) { return v.inputs[0].fill.kind.index() != 0; });
  for (const Values& values : {Positive(), SmallIntegers(dtype)}) {
    variants.push_back(GatherVariant(dtype, given, {{2, 3}, 0, {9001}}, values));
    variants.push_back(GatherVariant(dtype, given, {{3}, 0, {kPast16Bits}}, values));
  }
  return variants;
}

Space GatherSpace(DType dtype, const Attrs& given, const Variants& written) {
  using sizes::One, sizes::Small, sizes::Ragged, sizes::Tiles;
  std::vector<Values> values = KindsOfValues(written);
  std::erase_if(values, [](const Values& kind) { return kind.name.ends_with("int32"); });
  // A table of embeddings, its transpose, or two tables.
  const auto make = [=](const Point& point) {
    const int64_t length = point["V"];
    const int64_t axis = AxisOr(given, point["form"] == 0 ? 0 : 1);
    Shape x = axis == 0 || axis == -2 ? Shape{length, point["N"]} : Shape{point["N"], length};
    if (point["form"] == 2 && (axis == 1 || axis == -2)) x = {2, length, point["N"]};
    return GatherVariant(dtype, given, {x, axis, {point["T"]}}, values[point["values"]],
                         point["narrow"] != 0 ? DType::kInt32 : DType::kInt64);
  };
  return {.grids = {{{{"V", {Small(), Ragged(), Tiles(), {32000, 50257, 151'936}}},
                      {"N", {One(), Small(), Ragged(), Tiles(), {2048, 4096, 4100, 14336}}},
                      {"T", {One(), Small(), Ragged(), {128, 1024}, {4096, 8195}}},
                      Choice("narrow", 0, 2)}},
                    {{Choice("form", 1, 3),
                      {"V", {{100, 128}, {4096, 32000}}},
                      {"N", {{3, 8}, {128, 200}}},
                      {"T", {{5, 16}, {1000, 2048}}}}},
                    {{{"V", {{128}}},
                      {"N", {{128}}},
                      {"T", {{128}}},
                      Choice("values", 0, std::ssize(values)),
                      Choice("narrow", 0, 2)},
                     Grid::kAll}},
          .cost =
              [](const Point& point) {
                return Cost{1.0 * std::max(point["V"], point["T"]) * point["N"]};
              },
          .make = make,
          .shaped =
              [=](const std::vector<Shape>& shapes) {
                const Shape x = shapes[0].empty() ? Shape{1} : shapes[0];
                return GatherVariant(dtype, given,
                                     {x, 0, shapes.size() > 1 ? shapes[1] : Shape{33}}, values[0]);
              }};
}

Variants GatherLarge(DType dtype, const Attrs& given) {
  if (!SuitsLarge(dtype)) return {};
  return {GatherVariant(dtype, given, {{kLargeRows, kLargeColumns}, 0, {2048}}, Plain(dtype)),
          GatherVariant(dtype, given, {{1000, kLargeColumns}, 0, {kLargeRows}}, Plain(dtype))};
}

}  // namespace

Operator GatherOp() {
  return {
      .name = "gather",
      .summary = "Takes the slices of `x` at `index` along `axis`, as `numpy.take` does.",
      .inputs = {{"x"}, {"index", InputSpec::kIndex}},
      .outputs = {"out"},
      .attrs = {{"axis", AttrSpec::kInt, int64_t{0}}},
      .dtypes = AllDTypes(),
      .gradient = "gather_grad",
      .bound = "Exact.",
      .infer = InferGather,
      .check_values = CheckIndices,
      .reference = GatherReference,
      .sweep = GatherSweep,
      .large = GatherLarge,
      .dims = {{"V", "the length of `axis`"}, {"N", "elements in each slice"}, {"T", "indices"}},
      .space = GatherSpace,
      .bytes_moved = [](const Call& call) {
        return 2.0 * call.outputs[0].bytes() + call.inputs[1].bytes();
      }};
}

Operator GatherGradOp() {
  Operator op = GradientOf(GatherOp(), GatherGradSweep);
  op.summary = "The gradient of `gather`: adds the slices of `grad_out` into zeros, at `index`.";
  op.dtypes = DTypesWhere({IsInexact});
  op.bound =
      "The bound of `sum`, over the slices that share an index. A slice that is picked once or "
      "never is therefore exact.";
  op.has_long_sums = true;
  op.reference = GatherGradReference;
  op.flops = [](const Call& call) { return 1.0 * call.inputs[2].elements() * Parts(call.dtype); };
  op.bytes_moved = [](const Call& call) {
    return 1.0 * call.inputs[1].bytes() + call.inputs[2].bytes() + call.outputs[0].bytes();
  };
  return op;
}

}  // namespace assay::ops
