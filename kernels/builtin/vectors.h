// The two products of attention, on a tile's worth of vectors: their dot products with one another,
// and their weighted sums.
#ifndef ASSAY_KERNELS_BUILTIN_VECTORS_H_
#define ASSAY_KERNELS_BUILTIN_VECTORS_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/scalar.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {

// Up to kTile vectors along the last axis of a tensor of rank 4. They may lie anywhere in it, as
// the keys in a paged cache do.
template <typename T>
struct Vectors {
  ASSAY_HOST_DEVICE Vectors(const View<const T>& tensor, int how_many)
      : data(tensor.data), length(tensor.shape[3]), step(tensor.strides[3]), count(how_many) {}

  // Neighbours along axis 2, from `first` on.
  ASSAY_HOST_DEVICE Vectors(const View<const T>& tensor, int64_t batch, int64_t head, int64_t first,
                            int how_many)
      : Vectors(tensor, how_many) {
    for (int i = 0; i < kTile; ++i) Place(i, tensor, batch, head, first + i);
  }

  ASSAY_HOST_DEVICE void Place(int i, const View<const T>& tensor, int64_t batch, int64_t head,
                               int64_t position) {
    offsets[i] =
        batch * tensor.strides[0] + head * tensor.strides[1] + position * tensor.strides[2];
  }

  // Gives `tile` a row for each vector, from its element `column` on.
  ASSAY_HOST_DEVICE void Load(int64_t column, Tile<Compute<T>>& tile) const {
    Lanes{0, count}.ForEach([&](int row) {
      tile.LoadRow(row, data + offsets[row] + column * step, PartOfTile(column, length), step);
    });
  }

  const T* data;
  int64_t length;
  int64_t step;
  int count;
  int64_t offsets[kTile];
};

// Gives `products` a row for each of `down`, and a column for each of `across`.
template <typename T>
ASSAY_HOST_DEVICE void DotProducts(const Vectors<T>& down, const Vectors<T>& across,
                                   Tile<Compute<T>>& products) {
  Tile<Compute<T>> loaded, right;
  products.Clear(down.count);
  ASSAY_NO_UNROLL
  for (int64_t column = 0; column < down.length; column += kTile) {
    const int depth = PartOfTile(column, down.length);
    across.Load(column, loaded);
    right.LoadTransposed(loaded, depth, across.count);
    down.Load(column, loaded);
    products.AddProduct(loaded, right, down.count, depth);
  }
}

// Sums of vectors, one for each row of a tile. It holds one slice of their elements, so long
// vectors take several.
template <typename C>
class VectorSums {
 public:
  static int64_t SlicesIn(int64_t length) { return PiecesIn(length, kTiles * kTile); }

  ASSAY_HOST_DEVICE VectorSums(int rows, int64_t slice, int64_t length)
      : rows_(rows), first_(slice * kTiles * kTile), length_(length) {
    ForEachTile([&](int tile, int64_t) { tiles_[tile].Clear(rows_); });
  }

  // Adds to each row the vectors among `terms(row)`, times that row of `weights`. The others are
  // left out rather than multiplied by 0, since they may hold anything.
  template <typename T, typename Terms>
  ASSAY_HOST_DEVICE void Add(const Tile<C>& weights, const Vectors<T>& vectors,
                             const Terms& terms) {
    Tile<C> loaded;
    ForEachTile([&](int tile, int64_t column) {
      vectors.Load(column, loaded);
      Tile<C>::ForEachRow(
          rows_, [&](int row) { tiles_[tile].AddToRow(row, weights.at[row], loaded, terms(row)); });
    });
  }

  template <typename Change>
  ASSAY_HOST_DEVICE void ChangeRow(int row, const Change& change) {
    ForEachTile([&](int tile, int64_t) {
      for (C& sum : tiles_[tile].at[row]) sum = change(sum);
    });
  }

  // `out` is the first element of the first row's whole vector.
  template <typename T>
  ASSAY_HOST_DEVICE void Store(T* out, int64_t down) const {
    ForEachTile([&](int tile, int64_t column) {
      tiles_[tile].Store(out + column, rows_, down, PartOfTile(column, length_));
    });
  }

 private:
  static constexpr int kTiles = 4;

  template <typename Visit>
  ASSAY_HOST_DEVICE void ForEachTile(const Visit& visit) const {
    ASSAY_UNROLL_TILE
    for (int tile = 0; tile < kTiles; ++tile) {
      const int64_t column = first_ + int64_t{tile} * kTile;
      if (column < length_) visit(tile, column);
    }
  }

  Tile<C> tiles_[kTiles];
  int rows_;
  int64_t first_;
  int64_t length_;
};

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_VECTORS_H_
