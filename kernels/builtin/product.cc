// matmul, and the gradients of matmul and mul. Each relates three tensors: two factors and their
// product. Any one of the three, or its gradient, is the other two multiplied together and summed
// over the axes that it lacks.
#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {
namespace {

// How one tensor lies along an axis. The default is for a tensor that lacks the axis.
struct Extent {
  int64_t length = 1;
  int64_t stride = 0;
};

// The axes of all three tensors, in an order that agrees with that of each.
struct ProductAxes {
  void Add(Extent left, Extent right, Extent product) {
    extents[count][0] = left;
    extents[count][1] = right;
    extents[count++][2] = product;
  }

  int count = 0;
  Extent extents[ASSAY_MAX_RANK + 1][3];
};

Extent ExtentOf(const DLTensor& tensor, int axis, int rank) {
  return {BroadcastLength(tensor, axis, rank), BroadcastStride(tensor, axis, rank)};
}

Extent FromEnd(const DLTensor& tensor, int back) {
  return ExtentOf(tensor, tensor.ndim - back, tensor.ndim);
}

ProductAxes BroadcastAxes(const DLTensor& x, const DLTensor& y, const DLTensor& out) {
  ProductAxes axes;
  const int rank = out.ndim;
  for (int i = 0; i < rank; ++i) {
    axes.Add(ExtentOf(x, i, rank), ExtentOf(y, i, rank), ExtentOf(out, i, rank));
  }
  return axes;
}

DLTensor WithoutLastAxes(DLTensor tensor, int count) {
  tensor.ndim = std::max(tensor.ndim - count, 0);
  return tensor;
}

// A vector `a` has no rows, and a vector `b` no columns; nor then has the product.
ProductAxes MatmulAxes(const DLTensor& a, const DLTensor& b, const DLTensor& out) {
  const int has_rows = a.ndim > 1 ? 1 : 0;
  const int has_columns = b.ndim > 1 ? 1 : 0;
  ProductAxes axes = BroadcastAxes(WithoutLastAxes(a, 2), WithoutLastAxes(b, 2),
                                   WithoutLastAxes(out, has_rows + has_columns));
  if (has_rows) axes.Add(FromEnd(a, 2), {}, FromEnd(out, 1 + has_columns));
  axes.Add(FromEnd(a, 1), FromEnd(b, 1 + has_columns), {});
  if (has_columns) axes.Add({}, FromEnd(b, 1), FromEnd(out, 1));
  return axes;
}

template <typename T>
void SumProducts(const AssayCall* call, const Walk<2>& kept, const Walk<2>& summed, const T* x,
                 const T* y, T* out) {
  ForEach(call, kept.size(), [=] ASSAY_BODY(int64_t index) {
    const Offsets<2> origin = kept.At(index);
    Compute<T> sum = 0;
    summed.ForEachLine([&](const Run<2>& run) {
      const T* left = x + origin[0] + run.first[0];
      const T* right = y + origin[1] + run.first[1];
      sum += Dot(run.count, left, run.step[0], right, run.step[1]);
    });
    out[index] = T(sum);
  });
}

// An axis of the result that only one of the two factors has.
struct Side {
  int factor;
  Extent extent;
};

template <typename T>
void SumTiles(const AssayCall* call, const Walk<2>& batches, Side down, Side across,
              const Walk<2>& summed, const T* left, const T* right, T* out) {
  const int64_t height = down.extent.length;
  const int64_t width = across.extent.length;
  ForEach(call, batches.size() * TilesIn(height) * TilesIn(width), [=] ASSAY_BODY(int64_t index) {
    const int64_t column = index % TilesIn(width) * kTile;
    const int64_t row = index / TilesIn(width) % TilesIn(height) * kTile;
    const int64_t batch = index / TilesIn(width) / TilesIn(height);
    const int rows = PartOfTile(row, height);
    const int columns = PartOfTile(column, width);
    const Offsets<2> origin = batches.At(batch);
    Tile<Compute<T>> sums, a, b;
    sums.Clear(rows);
    summed.ForEachLine([&](const Run<2>& run) {
      const T* x = left + origin[down.factor] + run.first[down.factor] + row * down.extent.stride;
      const T* y =
          right + origin[across.factor] + run.first[across.factor] + column * across.extent.stride;
      const int64_t x_step = run.step[down.factor];
      const int64_t y_step = run.step[across.factor];
      for (int64_t k = 0; k < run.count; k += kTile) {
        const int depth = PartOfTile(k, run.count);
        a.Load(x + k * x_step, rows, down.extent.stride, depth, x_step);
        b.Load(y + k * y_step, depth, y_step, columns, across.extent.stride);
        sums.AddProduct(a, b, rows, depth);
      }
    });
    sums.Store(out + (batch * height + row) * width + column, rows, width, columns);
  });
}

// Fills `out`, which has the shape of tensor `target`, from the other two. Those are among the
// call's inputs, at the same positions as in `axes`.
AssayStatus Contract(const AssayCall* call, const ProductAxes& axes, int target,
                     const DLTensor& out) {
  const int first = target == 0 ? 1 : 0;
  const int second = target == 2 ? 1 : 2;
  Walk<2> kept;
  Walk<2> summed;
  // The last two axes of `out`, and the walks over the axes before each.
  std::optional<Side> down, across;
  Walk<2> before_down, before_across;
  for (int axis = 0; axis < axes.count; ++axis) {
    const Extent* of = axes.extents[axis];
    const Offsets<2> strides = {of[first].stride, of[second].stride};
    if (of[target].length == 1) {
      summed.Add(of[first].length != 1 ? of[first].length : of[second].length, strides);
      continue;
    }
    down = std::exchange(across, std::nullopt);
    before_down = std::exchange(before_across, kept);
    if (strides[1] == 0) across = Side{0, {of[target].length, strides[0]}};
    if (strides[0] == 0) across = Side{1, {of[target].length, strides[1]}};
    kept.Add(of[target].length, strides);
  }
  const bool fills_tiles = down && across && down->factor != across->factor &&
                           down->extent.length * across->extent.length >= kTile;
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const T* factors[] = {Input<T>(call, first), Input<T>(call, second)};
    auto* result = static_cast<T*>(out.data);
    if (fills_tiles) {
      SumTiles(call, before_down, *down, *across, summed, factors[down->factor],
               factors[across->factor], result);
    } else {
      SumProducts(call, kept, summed, factors[0], factors[1], result);
    }
    return ASSAY_OK;
  });
}

AssayStatus Matmul(const AssayCall* call) {
  const DLTensor& out = call->outputs[0];
  return Contract(call, MatmulAxes(call->inputs[0], call->inputs[1], out), 2, out);
}

AssayTensorType MatmulType(const AssayCall* call, size_t /*index*/) {
  const DLTensor& a = call->inputs[0];
  const DLTensor& b = call->inputs[1];
  AssayTensorType type = BroadcastWith(MakeType(a.dtype, ShapeOf(WithoutLastAxes(a, 2))),
                                       ShapeOf(WithoutLastAxes(b, 2)));
  if (a.ndim > 1) Append(type, a.shape[a.ndim - 2]);
  if (b.ndim > 1) Append(type, b.shape[b.ndim - 1]);
  return type;
}

template <auto kFindAxes>
AssayStatus ProductGrad(const AssayCall* call) {
  const ProductAxes axes = kFindAxes(call->inputs[0], call->inputs[1], call->inputs[2]);
  const AssayStatus status = Contract(call, axes, 0, call->outputs[0]);
  return status == ASSAY_OK ? Contract(call, axes, 1, call->outputs[1]) : status;
}

}  // namespace

ASSAY_BUILTIN(matmul, MatmulType, Matmul)
ASSAY_BUILTIN(matmul_grad, LikeInput, ProductGrad<MatmulAxes>)
ASSAY_BUILTIN(mul_grad, LikeInput, ProductGrad<BroadcastAxes>)

}  // namespace assay::builtin
