// Products of matrices, a square block at a time.
#ifndef ASSAY_KERNELS_BUILTIN_TILE_H_
#define ASSAY_KERNELS_BUILTIN_TILE_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/launch/compiler.h"

namespace assay::builtin {

// A GPU thread keeps its tiles in registers, and a CPU one row of a tile.
#ifdef __CUDACC__
inline constexpr int kTile = 4;
#define ASSAY_UNROLL_TILE ASSAY_UNROLL
#else
inline constexpr int kTile = 64;
#define ASSAY_UNROLL_TILE
#endif

ASSAY_HOST_DEVICE inline int64_t TilesIn(int64_t length) { return (length + kTile - 1) / kTile; }

// How much of the tile that starts at `first` lies below `length`.
ASSAY_HOST_DEVICE inline int PartOfTile(int64_t first, int64_t length) {
  return static_cast<int>(length - first < kTile ? length - first : kTile);
}

// Some of the rows or columns of a tile.
struct Lanes {
  ASSAY_HOST_DEVICE bool IsEmpty() const { return begin >= end; }

  template <typename Visit>
  ASSAY_HOST_DEVICE void ForEach(const Visit& visit) const {
#ifdef __CUDACC__
    // A loop from `begin` would index a tile by a variable, which takes it out of registers.
    ASSAY_UNROLL
    for (int i = 0; i < kTile; ++i) {
      if (i >= begin && i < end) visit(i);
    }
#else
    for (int i = begin; i < end; ++i) visit(i);
#endif
  }

  int begin;
  int end;
};

// Only the rows that were loaded or cleared hold values.
template <typename C>
struct Tile {
  ASSAY_HOST_DEVICE void Clear(int rows) {
    ForEachRow(rows, [&](int row) {
      for (C& element : at[row]) element = 0;
    });
  }

  // The columns past `columns` become 0.
  template <typename T>
  ASSAY_HOST_DEVICE void Load(const T* first, int rows, int64_t down, int columns, int64_t across) {
    ForEachRow(rows, [&](int row) { LoadRow(row, first + row * down, columns, across); });
  }

  template <typename T>
  ASSAY_HOST_DEVICE void LoadRow(int row, const T* line, int columns, int64_t across) {
    if (columns == kTile && across == 1) {
      for (int i = 0; i < kTile; ++i) at[row][i] = C(line[i]);
    } else {
      for (int i = 0; i < kTile; ++i) at[row][i] = i < columns ? C(line[i * across]) : 0;
    }
  }

  // Takes each row from a column of `other`. The columns past `columns` become 0.
  ASSAY_HOST_DEVICE void LoadTransposed(const Tile& other, int rows, int columns) {
    Clear(rows);
    ForEachRow(
        rows, [&](int row) { ForEachRow(columns, [&](int i) { at[row][i] = other.at[i][row]; }); });
  }

  template <typename T>
  ASSAY_HOST_DEVICE void Store(T* first, int rows, int64_t down, int columns) const {
    ForEachRow(rows, [&](int row) {
      ASSAY_UNROLL_TILE
      for (int i = 0; i < kTile && i < columns; ++i) first[row * down + i] = T(at[row][i]);
    });
  }

  // Adds to one row each row `k` of `right` among `terms`, times `factors[k]`.
  ASSAY_HOST_DEVICE void AddToRow(int row, const C* factors, const Tile& right, Lanes terms) {
    C sums[kTile];
    for (int i = 0; i < kTile; ++i) sums[i] = at[row][i];
    terms.ForEach([&](int k) {
      ASSAY_UNROLL
      for (int i = 0; i < kTile; ++i) sums[i] += factors[k] * right.at[k][i];
    });
    for (int i = 0; i < kTile; ++i) at[row][i] = sums[i];
  }

  ASSAY_HOST_DEVICE void AddProduct(const Tile& left, const Tile& right, int rows, int depth) {
    ForEachRow(rows, [&](int row) { AddToRow(row, left.at[row], right, {0, depth}); });
  }

  template <typename Visit>
  static ASSAY_HOST_DEVICE void ForEachRow(int rows, const Visit& visit) {
    ASSAY_UNROLL_TILE
    for (int row = 0; row < kTile && row < rows; ++row) visit(row);
  }

  alignas(64) C at[kTile][kTile];
};

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_TILE_H_
