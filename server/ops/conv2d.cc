// conv2d.
#include <numeric>

#include "base/parallel.h"
#include "server/ops/error/dot_products.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/space.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

// One number stands for both axes.
absl::Status NormalizePair(Call& call, std::string_view name, int64_t least) {
  Ints& pair = std::get<Ints>(call.attrs.find(name)->second);
  if (pair.size() == 1) pair.push_back(pair[0]);
  const auto is_valid = [=](int64_t number) { return number >= least && number <= INT32_MAX; };
  if (pair.size() == 2 && std::ranges::all_of(pair, is_valid)) return absl::OkStatus();
  return ValueError("{} is {}, but must be two numbers from {} to 2^31", name, ShapeText(pair),
                    least);
}

absl::Status InferConv2d(Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[0], "x", "[N,C,H,W]"));
  ASSAY_RETURN_IF_ERROR(CheckAxes(call.inputs[1], "weight", "[O,C/groups,KH,KW]"));
  ASSAY_RETURN_IF_ERROR(NormalizePair(call, "stride", 1));
  ASSAY_RETURN_IF_ERROR(NormalizePair(call, "padding", 0));
  ASSAY_RETURN_IF_ERROR(NormalizePair(call, "dilation", 1));
  const Shape& x = call.inputs[0].shape;
  const Shape& weight = call.inputs[1].shape;
  const int64_t groups = AttrOf<int64_t>(call, "groups");
  const auto refuse = [&](std::string_view reason) {
    return ValueError("x has shape {}, weight has {} and groups is {}, but {}", ShapeText(x),
                      ShapeText(weight), groups, reason);
  };
  if (NumElements(weight) == 0 || Extent(x, 1, 4) == 0)
    return refuse("only the batch may be empty");
  if (groups < 1 || x[1] % groups != 0 || weight[0] % groups != 0) {
    return refuse("groups must divide the channels of x and the filters");
  }
  if (weight[1] != x[1] / groups) return refuse("axis 1 of weight must be the channels of a group");
  if (call.inputs.size() > 2 && call.inputs[2].shape != Shape{weight[0]}) {
    return ValueError("bias has shape {}, but there are {} filters",
                      ShapeText(call.inputs[2].shape), weight[0]);
  }
  Shape out = {x[0], weight[0]};
  for (const int axis : {0, 1}) {
    const __int128_t room = __int128_t{x[2 + axis]} +
                            2 * __int128_t{AttrOf<Ints>(call, "padding")[axis]} -
                            __int128_t{weight[2 + axis] - 1} * AttrOf<Ints>(call, "dilation")[axis];
    if (room < 1) return refuse("the dilated filter is larger than the padded image");
    out.push_back(static_cast<int64_t>((room - 1) / AttrOf<Ints>(call, "stride")[axis] + 1));
  }
  call.outputs = {{call.dtype, out}};
  return absl::OkStatus();
}

// For each image, group and output position, a row of what a filter meets there. A last column of
// ones meets the bias, which a kernel may add at any point of the sum.
Input Patches(const Evaluation& evaluation, int64_t length) {
  const Call& call = evaluation.call;
  const Shape& image = call.inputs[0].shape;
  const Shape& filter = call.inputs[1].shape;
  const Shape& out = call.outputs[0].shape;
  const int64_t rows = image[0] * AttrOf<int64_t>(call, "groups") * out[2] * out[3];
  const auto produce = [&, length, x = InMemory(evaluation.inputs[0]),
                        stride = AttrOf<Ints>(call, "stride"),
                        padding = AttrOf<Ints>(call, "padding"),
                        dilation = AttrOf<Ints>(call, "dilation")](int64_t begin, int64_t count,
                                                                   void* elements) {
    auto* next = static_cast<double*>(elements);
    for (int64_t at = begin, taps = 0; at < begin + count; at += taps, next += taps) {
      // The rest of one row of the filter.
      const int64_t row = at / length;
      const int64_t term = at % length;
      const int64_t channel = term / (filter[2] * filter[3]);
      taps = channel == filter[1] ? 1 : std::min(filter[3] - term % filter[3], begin + count - at);
      std::fill_n(next, taps, channel == filter[1] ? 1 : 0);
      const int64_t y = row / out[3] % out[2] * stride[0] - padding[0] +
                        term / filter[3] % filter[2] * dilation[0];
      if (channel == filter[1] || y < 0 || y >= image[2]) continue;
      const int64_t left = row % out[3] * stride[1] - padding[1] + term % filter[3] * dilation[1];
      const auto taps_before = [&](int64_t column) {
        return std::clamp<int64_t>((column - left + dilation[1] - 1) / dilation[1], 0, taps);
      };
      const int64_t first = taps_before(0);
      const int64_t line =
          ((row / (out[2] * out[3]) * filter[1] + channel) * image[2] + y) * image[3];
      if (const int64_t inside = taps_before(image[3]) - first; inside > 0) {
        x.ReadReals({line + left + first * dilation[1], inside, dilation[1]}, next + first);
      }
    }
  };
  return Input::Streamed({DType::kFloat64, {rows, length}}, produce);
}

// Each in a row, with its bias if there is one.
Input Filters(std::span<const Input> inputs) {
  const Shape& shape = inputs[1].type().shape;
  const int64_t taps = Extent(shape, 1, 4);
  const int64_t length = taps + (inputs.size() > 2 ? 1 : 0);
  return Input::Held(
      {DType::kFloat64, {shape[0], length}}, [&](int64_t begin, int64_t count, void* out) {
        auto* next = static_cast<double*>(out);
        for (int64_t at = begin, some = 0; at < begin + count; at += some, next += some) {
          const bool is_bias = at % length == taps;
          some = is_bias ? 1 : std::min(taps - at % length, begin + count - at);
          inputs[is_bias ? 2 : 1].ReadReals(
              {is_bias ? at / length : at - at / length * (length - taps), some}, next);
        }
      });
}

void Conv2dReference(const Evaluation& evaluation) {
  constexpr int64_t kSide = 256;
  const ErrorModel model(evaluation);
  const Rows filters = Rows::Along(Filters(evaluation.inputs), Ints{1});
  const Rows patches = Rows::Along(Patches(evaluation, filters.length()), Ints{1});
  const Shape& out = evaluation.call.outputs[0].shape;
  const int64_t groups = AttrOf<int64_t>(evaluation.call, "groups");
  const int64_t height = out[1] / groups;
  const int64_t width = out[2] * out[3];
  const int64_t down = (height + kSide - 1) / kSide;
  const int64_t across = (width + kSide - 1) / kSide;
  const auto compute = [&](int64_t first_tile, int64_t tiles) {
    DotProducts products(model, filters, patches);
    ResultBuffer block(kSide);
    const RowResults results = block.results();
    for (int64_t tile = first_tile; tile < first_tile + tiles; ++tile) {
      const int64_t plane = tile / (down * across);  // Counts the groups of all images.
      const int64_t top = tile / across % down * kSide;
      const int64_t left = tile % across * kSide;
      const Run some_filters = {plane % groups * height + top, std::min(kSide, height - top)};
      const int64_t columns = std::min(kSide, width - left);
      products.Compute(some_filters, {plane * width + left, columns});
      for (int64_t row = 0; row < some_filters.count; ++row) {
        products.GetRow(row, results);
        // A kernel may skip the padding, or multiply its zeros by a weight that is not finite.
        for (int64_t i = 0; i < columns; ++i) {
          if (!std::isfinite(results.values[i])) results.Set(i, kUnspecified);
        }
        evaluation.expect.Near(0, {(plane * height + top + row) * width + left, columns},
                               results.bounded());
      }
    }
  };
  const int64_t tile_work = std::min(width, kSide) * filters.length();
  ParallelBlocks(out[0] * groups * down * across, 1 + 16 * kBlock / tile_work, compute);
}

// The groups are one, a few, or as many as the channels and the filters allow.
Variant ConvVariant(DType dtype, const Attrs& given, const Point& at) {
  const std::array<Ints, 4> steps = {{{1, 1}, {2, 2}, {1, 2}, {3, 1}}};
  const Ints& dilation = steps[at["dilation"]];
  const std::array<Ints, 3> paddings = {
      {{0, 0}, {at["KH"] / 2 * dilation[0], at["KW"] / 2 * dilation[1]}, {3, 1}}};
  const int64_t common = std::max<int64_t>(std::gcd(at["C"], at["O"]), 1);
  const int64_t groups = GivenOr(
      given, "groups", std::array{int64_t{1}, std::gcd(common, int64_t{4}), common}[at["groups"]]);
  const Values values = PlainAnd({Positive(), SmallIntegers(dtype)})[at["values"]];
  Variant variant =
      TwoInputs(dtype, {at["N"], at["C"], at["H"], at["W"]},
                {at["O"], at["C"] / std::max<int64_t>(groups, 1), at["KH"], at["KW"]}, values);
  if (at["bias"] != 0) variant.inputs.push_back({{dtype, {at["O"]}}});
  variant.attrs = {{"stride", steps[at["stride"]]},
                   {"padding", paddings[at["padding"]]},
                   {"dilation", dilation},
                   {"groups", groups}};
  return variant;
}

std::vector<Grid> ConvGrids() {
  const Factor bias = Choice("bias", 0, 2);
  const Factor groups = Choice("groups", 0, 3);
  const Factor same = {"padding", {{1}}};
  const Factor square = {.name = "W", .same_as = "H"};
  const Factor square_filter = {.name = "KW", .same_as = "KH"};
  return {// Every attribute, with axes that all differ.
          {{{"N", {{1}, {2, 3}}},
            {"C", {{1, 3}, {4, 8}, {6, 12}}},
            {"O", {{1, 5}, {4, 16}, {6, 24}}},
            {"H", {{9, 13}, {16, 33}}},
            {"W", {{11, 17}, {32, 67}}},
            {"KH", {{1}, {2}, {3}}},
            {"KW", {{1}, {3}, {4, 5}}},
            Choice("stride", 0, 4),
            Choice("padding", 0, 3),
            Choice("dilation", 0, 4),
            groups,
            bias}},
          // The layers of vision models, and their first ones.
          {{{"N", {{1}, {2, 8}}},
            {"C", {{32, 64}, {128, 320}, {512}}},
            {"O", {{32, 64}, {128, 256}}},
            {"H", {{7, 14}, {28, 32}, {56}}},
            square,
            {"KH", {{1}, {3}}},
            square_filter,
            same,
            Choice("stride", 0, 2),
            groups,
            bias}},
          {{{"N", {{1}}},
            {"C", {{3}}},
            {"O", {{32, 64}}},
            {"H", {{64}, {224}}},
            square,
            {"KH", {{3}, {7}}},
            square_filter,
            same,
            {"stride", {{1}}},
            bias}},
          // Depthwise.
          {{{"N", {{2}}},
            {"C", {{3}, {32, 96}}},
            {.name = "O", .same_as = "C"},
            {"H", {{7, 28}}},
            square,
            {"KH", {{3}, {5, 7}}},
            square_filter,
            same,
            Choice("stride", 0, 2),
            {"groups", {{2}}},
            bias}},
          {{{"N", {{0}, {1}, {66'601}}},
            {"C", {{1}}},
            {"O", {{1}, {2}}},
            {"H", {{1}, {3}}},
            square,
            {"KH", {{1}, {3}}},
            square_filter,
            Choice("padding", 0, 2),
            bias},
           Grid::kAll},
          {{{"N", {{1}}},
            {"C", {{16}, {256}}},
            {"O", {{16}}},
            {"H", {{8}}},
            square,
            {"KH", {{3}}},
            square_filter,
            same,
            bias,
            Choice("values", 1, 3)},
           Grid::kAll}};
}

Space ConvSpace(DType dtype, const Attrs& given, const Variants& /*written*/) {
  return {.grids = ConvGrids(),
          .cost =
              [](const Point& at) {
                const double positions = 1.0 * at["N"] * at["H"] * at["W"];
                const double weights = 1.0 * at["O"] * at["C"] * at["KH"] * at["KW"];
                // Padding may add to the positions.
                return Cost{std::max(2 * positions * std::max(at["C"], at["O"]), weights),
                            2 * positions * weights};
              },
          .make = [=](const Point& at) { return ConvVariant(dtype, given, at); },
          .shaped =
              [=](const std::vector<Shape>& shapes) {
                const int64_t channels = Joined(shapes[0], {1, 1})[1];
                const int64_t groups = std::max<int64_t>(GivenOr(given, "groups", int64_t{1}), 1);
                Variant variant =
                    TwoInputs(dtype, shapes[0], {channels, channels / groups, 3, 3}, {});
                if (shapes.size() > 2) variant.inputs.push_back(variant.inputs[1]);
                return variant;
              }};
}

}  // namespace

Operator Conv2dOp() {
  return {.name = "conv2d",
          .summary =
              "As PyTorch's, for `x` `[N,C,H,W]` and `weight` `[O,C/groups,KH,KW]`. Only the batch "
              "may be empty.",
          .inputs = {{"x"}, {"weight"}, {"bias", InputSpec::kCase, InputSpec::kOptional}},
          .outputs = {"out"},
          .attrs = {{"stride", AttrSpec::kInts, Ints{1, 1}},
                    {"padding", AttrSpec::kInts, Ints{0, 0}},
                    {"dilation", AttrSpec::kInts, Ints{1, 1}},
                    {"groups", AttrSpec::kInt, int64_t{1}}},
          .dtypes = FloatDTypes(),
          .bound =
              "That of `matmul`, with the bias as one more term. Winograd's and Fourier methods "
              "may exceed it. Unspecified where the result is not finite.",
          .infer = InferConv2d,
          .reference = Conv2dReference,
          .dims = {{"N", "images"},
                   {"C", "channels"},
                   {"H", "rows"},
                   {"W", "columns"},
                   {"O", "filters"},
                   {"KH", "their rows"},
                   {"KW", "their columns"}},
          .space = ConvSpace,
          .flops = [](const Call& call) {
            return 2.0 * call.outputs[0].elements() * Extent(call.inputs[1].shape, 1, 4);
          }};
}

}  // namespace assay::ops
