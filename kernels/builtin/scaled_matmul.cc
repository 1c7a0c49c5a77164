// scaled_matmul. It scales the operands as it loads them, so the blocks need not match the tiles.
#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {
namespace {

// A matrix with one scale for each block.
template <typename T>
class ScaledMatrix {
 public:
  ScaledMatrix(const DLTensor& values, const DLTensor& scales)
      : values_(values),
        scales_(scales),
        block_height_(values.shape[0] / Max<int64_t>(scales.shape[0], 1)),
        block_width_(values.shape[1] / Max<int64_t>(scales.shape[1], 1)) {}

  ASSAY_HOST_DEVICE void Load(int64_t row, int rows, int64_t column, int columns,
                              Tile<float>& tile) const {
    tile.Load(&values_(row, column), rows, values_.strides[0], columns, values_.strides[1]);
    float factors[kTile] = {};
    int64_t block_end = row;
    Tile<float>::ForEachRow(rows, [&](int i) {
      if (row + i == block_end) {
        const int64_t block = block_end / block_height_;
        block_end = (block + 1) * block_height_;
        ReadScales(block, column, columns, factors);
      }
      for (int j = 0; j < kTile; ++j) tile.at[i][j] *= factors[j];
    });
  }

 private:
  ASSAY_HOST_DEVICE void ReadScales(int64_t block_row, int64_t column, int columns,
                                    float (&factors)[kTile]) const {
    int64_t block = column / block_width_;
    Tile<float>::ForEachRow(columns, [&](int j) {
      if (column + j == (block + 1) * block_width_) ++block;
      factors[j] = scales_(block_row, block);
    });
  }

  View<const T> values_;
  View<const float> scales_;
  int64_t block_height_;
  int64_t block_width_;
};

template <typename T>
AssayStatus ScaledMatmulOf(const AssayCall* call) {
  const ScaledMatrix<T> a(call->inputs[0], call->inputs[2]);
  const ScaledMatrix<T> b(call->inputs[1], call->inputs[3]);
  const int64_t height = call->inputs[0].shape[0];
  const int64_t terms = call->inputs[0].shape[1];
  const int64_t width = call->inputs[1].shape[1];
  const DLDataType to = call->outputs[0].dtype;
  void* out = call->outputs[0].data;
  ForEach(call, TilesIn(height) * TilesIn(width), [=] ASSAY_BODY(int64_t index) {
    const int64_t row = index / TilesIn(width) * kTile;
    const int64_t column = index % TilesIn(width) * kTile;
    const int rows = PartOfTile(row, height);
    const int columns = PartOfTile(column, width);
    Tile<float> sums, left, right;
    sums.Clear(rows);
    for (int64_t k = 0; k < terms; k += kTile) {
      const int depth = PartOfTile(k, terms);
      a.Load(row, rows, k, depth, left);
      b.Load(k, depth, column, columns, right);
      sums.AddProduct(left, right, rows, depth);
    }
    const int64_t first = row * width + column;
    if (Is<float>(to)) sums.Store(static_cast<float*>(out) + first, rows, width, columns);
    if (Is<Half>(to)) sums.Store(static_cast<Half*>(out) + first, rows, width, columns);
    if (Is<BFloat16>(to)) sums.Store(static_cast<BFloat16*>(out) + first, rows, width, columns);
  });
  return ASSAY_OK;
}

AssayStatus ScaledMatmul(const AssayCall* call) {
  return DispatchInput<Float8s, int8_t>(call,
                                        [&]<typename T>() { return ScaledMatmulOf<T>(call); });
}

AssayTensorType ScaledMatmulType(const AssayCall* call, size_t /*index*/) {
  return {TargetDType(call), 2, {call->inputs[0].shape[0], call->inputs[1].shape[1]}};
}

}  // namespace

ASSAY_BUILTIN(scaled_matmul, ScaledMatmulType, ScaledMatmul)

}  // namespace assay::builtin
