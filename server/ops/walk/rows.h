// An input seen as a matrix, whose rows and columns may each span any of its axes.
#ifndef ASSAY_SERVER_OPS_WALK_ROWS_H_
#define ASSAY_SERVER_OPS_WALK_ROWS_H_

#include <absl/container/fixed_array.h>
#include <absl/functional/function_ref.h>

#include "server/ops/walk/walk.h"

namespace assay::ops {

// How many elements a reference works on at a time. A few buffers of this size fit in the cache.
inline constexpr int64_t kBlock = 4096;

// Scratch that is not initialized, and takes no allocation if it is small.
template <typename T>
using Buffer = absl::FixedArray<T, 1024 / sizeof(T)>;

// In a shorter read of a streamed input, the overhead costs more than the elements do.
inline constexpr int64_t kShortestStreamedRun = 32;

// The same input, held in its own dtype, for a reference that must jump about in it.
Input InMemory(const Input& input);

struct Tile {
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;

  int64_t size() const { return rows * columns; }
};

class Rows {
 public:
  Rows(const Input& input, const Axes& row_axes, const Axes& column_axes);

  // One row for each line along `axes`, which are sorted.
  static Rows Along(const Input& input, std::span<const int64_t> axes);
  // A single row: the input, broadcast to `shape`.
  static Rows Flat(const Input& input, const Shape& shape);

  Rows Transposed() const { return {input_, column_axes_, row_axes_}; }

  DType dtype() const { return input_.type().dtype; }
  int64_t count() const { return rows_.size(); }
  int64_t length() const { return columns_.size(); }
  // Whether memory runs down the columns, so that a tile should be tall.
  bool column_major() const { return column_major_; }

  // Each writes a tile row after row: as packed elements, as doubles, or as integers.
  void ReadElements(const Tile& tile, void* elements) const;
  void Read(const Tile& tile, double* reals) const;
  void Read(const Tile& tile, int64_t* integers) const;

  // Calls `visit(run, elements before it)` for a tile's positions in the input, row after row.
  void ForEachRun(const Tile& tile, absl::FunctionRef<void(Run, int64_t)> visit) const;

 private:
  template <typename Visitor>
  void VisitRuns(const Tile& tile, Visitor visit) const;
  template <typename T>
  void Gather(const Tile& tile, T* out) const;
  // Calls `consume` with a tile's packed elements, which are copied only if they have to be.
  void WithElements(const Tile& tile, absl::FunctionRef<void(const void*)> consume) const;

  Input input_;
  Axes row_axes_;
  Axes column_axes_;
  Walk rows_;
  Walk columns_;
  Walk all_;
  bool column_major_;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_WALK_ROWS_H_
