// transpose.
#include <algorithm>

#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {
namespace {

absl::Status InferTranspose(Call& call) {
  const TensorType& x = call.inputs[0];
  const Ints forward = AxisRange(0, x.rank());
  call.attrs.try_emplace("perm", Ints(forward.rbegin(), forward.rend()));
  const Ints& perm = AttrOf<Ints>(call, "perm");
  if (std::ssize(perm) != x.rank()) {
    return ValueError("perm is {}, but x has shape {}", ShapeText(perm), ShapeText(x.shape));
  }
  ASSAY_RETURN_IF_ERROR(NormalizeAxisList(call, "perm"));
  call.outputs = {{x.dtype, {}}};
  for (const int64_t axis : perm) call.outputs[0].shape.push_back(x.shape[axis]);
  return absl::OkStatus();
}

void TransposeReference(const Evaluation& evaluation) {
  const Input& x = evaluation.inputs[0];
  const Axes axes = Picked(AxesOf(x.type().shape), AttrOf<Ints>(evaluation.call, "perm"));
  // The rows end with the axis that is innermost in x, so that tiles read it in dense runs.
  const auto dense = std::ranges::find(axes, 1, &Axis::stride);
  const auto split = dense == axes.end() || dense + 1 == axes.end() ? dense : dense + 1;
  const Rows rows(x, {axes.begin(), split}, {split, axes.end()});
  const int64_t size = SizeOf(rows.dtype());
  ForEachBand(rows, [&](const Band& band) {
    Buffer<int64_t> block(band.room() * size / 8 + 1);
    for (const Tile& tile : band.tiles) {
      rows.ReadElements(tile, block.data());
      const int64_t step = tile.columns == rows.length() ? tile.rows : 1;
      for (int64_t row = 0; row < tile.rows; row += step) {
        const int64_t begin = (tile.first_row + row) * rows.length() + tile.first_column;
        evaluation.expect.Exact(
            0, {begin, step * tile.columns},
            reinterpret_cast<const std::byte*>(block.data()) + row * tile.columns * size);
      }
    }
  });
}

// The axes reversed; or the last two swapped, the middle two swapped, or the last one brought
// first.
void SetPermutation(Variant& variant, int64_t choice) {
  Ints perm = AxisRange(0, variant.inputs[0].type.rank());
  if (choice == 0 || perm.size() < 3) return;
  if (choice == 1) std::swap(perm.end()[-1], perm.end()[-2]);
  if (choice == 2) std::swap(perm.end()[-2], perm.end()[-3]);
  if (choice == 3) std::ranges::rotate(perm, perm.end() - 1);
  variant.attrs["perm"] = perm;
}

Variants TransposeSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants;
  const auto add = [&](const Shape& shape, const Ints& perm) {
    variants.push_back(OneInput(dtype, shape, Plain(dtype), {{"perm", perm}}));
  };
  const std::vector<Shape> reversed = {
      {},       {0},      {1},      {33},     {0, 3},    {3, 0},    {2, 0, 3}, {1, 1},
      {1, 5},   {5, 1},   {2, 2},   {2, 3},   {4, 4},    {8, 16},   {17, 15},  {32, 32},
      {31, 33}, {33, 33}, {64, 32}, {65, 63}, {129, 66}, {3, 1025}, {4099, 3}, {2, 3, 4, 5}};
  for (const Shape& shape : reversed) variants.push_back(OneInput(dtype, shape, Plain(dtype)));
  // With equal extents, a wrong order or the inverse one still has the right shape.
  Ints perm = {0, 1, 2};
  do {
    for (const Shape& shape : {Shape{3, 3, 3}, {2, 33, 5}, {4, 1, 7}}) add(shape, perm);
  } while (std::ranges::next_permutation(perm).found);
  for (const Ints& order :
       {Ints{0, 2, 1, 3}, {0, 2, 3, 1}, {0, 3, 1, 2}, {2, 3, 0, 1}, {1, 0, 3, 2}, {0, 1, -1, -2}}) {
    add({2, 3, 5, 8}, order);
  }
  add({3, 5}, {0, 1});
  add({3, 34, 65}, {0, 2, 1});
  add({2, 3, 2, 3, 4}, {3, 0, 4, 1, 2});
  add({2, 3, 2, 1, 2, 3, 2, 2}, {5, 0, 7, 2, 1, 6, 3, 4});
  add({kPast16Bits, 2}, {1, 0});
  // Indexing does not depend on the dtype, so only float32 runs the costliest shapes.
  if (dtype == DType::kFloat32) {
    add({2, kPast16Bits}, {1, 0});
    add({kPast16Bits, 2, 2}, {0, 2, 1});
  }
  for (const Values& values : BitPatterns(dtype)) {
    variants.push_back(OneInput(dtype, {9, 35}, values));
  }
  return variants;
}

}  // namespace

Operator TransposeOp() {
  Operator op = {.name = "transpose",
                 .summary = "Axis `i` of the output is axis `perm[i]` of `x`.",
                 .inputs = {{"x"}},
                 .outputs = {"out"},
                 .attrs = {{"perm", AttrSpec::kInts, std::nullopt, "the axes reversed"}},
                 .dtypes = AllDTypes(),
                 .bound = "Exact.",
                 .infer = InferTranspose,
                 .reference = TransposeReference,
                 .sweep = TransposeSweep,
                 .large = LargeInput};
  SetRowSpace(op, {RowFamily::kImplied, 4, SetPermutation});
  return op;
}

}  // namespace assay::ops
