// attention, with an online softmax, so that it needs no room for the scores.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {
namespace {

// Computes the output of a tile of queries, or a slice of it if the values are wide.
template <typename T>
class AttentionSlice {
 public:
  explicit AttentionSlice(const AssayCall* call)
      : q_(call->inputs[0]),
        k_(call->inputs[1]),
        v_(call->inputs[2]),
        out_(call->outputs[0]),
        slices_((out_.shape[3] + kWidth - 1) / kWidth),
        scale_(static_cast<C>(FloatAttr(call, "scale"))),
        causal_(IntAttr(call, "causal") != 0) {}

  int64_t Count() const { return out_.Size(0, 2) * TilesIn(out_.shape[2]) * slices_; }

  ASSAY_HOST_DEVICE void operator()(int64_t index) const {
    const Place at = PlaceOf(index);
    const int64_t keys =
        causal_ && at.query + at.rows < k_.shape[2] ? at.query + at.rows : k_.shape[2];
    Sums sums;
    ForEachTile(at, [&](int tile, int64_t, int) { sums.values[tile].Clear(at.rows); });
    Tile<C>::ForEachRow(at.rows, [&](int row) {
      sums.totals[row] = 0;
      sums.greatest[row] = -INFINITY;
    });
    for (int64_t key = 0; key < keys; key += kTile) AddKeys(at, key, PartOfTile(key, keys), sums);
    ForEachTile(at, [&](int tile, int64_t column, int columns) {
      Tile<C>::ForEachRow(at.rows, [&](int row) {
        for (C& sum : sums.values[tile].at[row]) sum /= sums.totals[row];
      });
      sums.values[tile].Store(&out_(at.batch, at.head, at.query, column), at.rows, out_.shape[3],
                              columns);
    });
  }

 private:
  using C = Compute<T>;
  static constexpr int kTiles = 4;
  static constexpr int64_t kWidth = int64_t{kTiles} * kTile;

  struct Place {
    int64_t batch, head, key_head, query, column;
    int rows;
  };
  // Each row is relative to its greatest score so far.
  struct Sums {
    Tile<C> values[kTiles];
    C totals[kTile];
    C greatest[kTile];
  };

  ASSAY_HOST_DEVICE Place PlaceOf(int64_t index) const {
    const int64_t query = index / slices_ % TilesIn(q_.shape[2]) * kTile;
    const int64_t matrix = index / slices_ / TilesIn(q_.shape[2]);
    const int64_t head = matrix % q_.shape[1];
    return {matrix / q_.shape[1],
            head,
            head / (q_.shape[1] / k_.shape[1]),
            query,
            index % slices_ * kWidth,
            PartOfTile(query, q_.shape[2])};
  }

  template <typename Visit>
  ASSAY_HOST_DEVICE void ForEachTile(const Place& at, const Visit& visit) const {
    ASSAY_UNROLL_TILE
    for (int tile = 0; tile < kTiles; ++tile) {
      const int64_t column = at.column + int64_t{tile} * kTile;
      if (column < out_.shape[3]) visit(tile, column, PartOfTile(column, out_.shape[3]));
    }
  }

  ASSAY_HOST_DEVICE void AddKeys(const Place& at, int64_t key, int keys, Sums& sums) const {
    Tile<C> scores, left, right;
    scores.Clear(at.rows);
    for (int64_t d = 0; d < q_.shape[3]; d += kTile) {
      const int depth = PartOfTile(d, q_.shape[3]);
      left.Load(&q_(at.batch, at.head, at.query, d), at.rows, q_.strides[2], depth, q_.strides[3]);
      right.Load(&k_(at.batch, at.key_head, key, d), depth, k_.strides[3], keys, k_.strides[2]);
      scores.AddProduct(left, right, at.rows, depth);
    }
    const auto seen_by = [&](int row) {
      return causal_ && at.query + row - key < keys ? static_cast<int>(at.query + row - key + 1)
                                                    : keys;
    };
    Tile<C>::ForEachRow(at.rows, [&](int row) {
      const C shrink =
          ToWeights(scores.at[row], seen_by(row), sums.greatest[row], sums.totals[row]);
      ForEachTile(at, [&](int tile, int64_t, int) {
        for (C& sum : sums.values[tile].at[row]) sum *= shrink;
      });
    });
    ForEachTile(at, [&](int tile, int64_t column, int columns) {
      right.Load(&v_(at.batch, at.key_head, key, column), keys, v_.strides[2], columns,
                 v_.strides[3]);
      Tile<C>::ForEachRow(at.rows, [&](int row) {
        sums.values[tile].AddToRow(row, scores.at[row], right, seen_by(row));
      });
    });
  }

  // Turns the first `seen` products into weights. Returns the factor for the sums so far, which
  // shrink whenever a greater score turns up.
  ASSAY_HOST_DEVICE C ToWeights(C (&row)[kTile], int seen, C& greatest, C& total) const {
    const C before = greatest;
    for (C& score : row) score *= scale_;
    Tile<C>::ForEachRow(seen, [&](int i) { greatest = row[i] > greatest ? row[i] : greatest; });
    const C shift = greatest;
    for (C& score : row) score = Exp(score - shift);
    const C shrink = Exp(before - shift);
    C added = 0;
    Tile<C>::ForEachRow(seen, [&](int i) { added += row[i]; });
    total = total * shrink + added;
    return shrink;
  }

  View<const T> q_;
  View<const T> k_;
  View<const T> v_;
  View<T> out_;
  int64_t slices_;
  C scale_;
  bool causal_;
};

AssayStatus Attention(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const AttentionSlice<T> slice(call);
    ForEach(call, slice.Count(), slice);
    return ASSAY_OK;
  });
}

AssayTensorType AttentionType(const AssayCall* call, size_t /*index*/) {
  AssayTensorType type = LikeInput(call, 0);
  type.shape[3] = call->inputs[2].shape[3];
  return type;
}

}  // namespace

ASSAY_BUILTIN(attention, AttentionType, Attention)

}  // namespace assay::builtin
