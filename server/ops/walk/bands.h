// Work on rows of any length in bounded memory: a band of rows goes to a thread, a tile at a time.
#ifndef ASSAY_SERVER_OPS_WALK_BANDS_H_
#define ASSAY_SERVER_OPS_WALK_BANDS_H_

#include <span>

#include "server/ops/error/model.h"
#include "server/ops/expectation.h"
#include "server/ops/walk/rows.h"
#include "tensor/simd/widest.h"

namespace assay::ops {

// Some whole rows, cut into tiles from left to right. Rows of length 0 have one empty tile.
struct Band {
  int64_t first_row;
  int64_t rows;
  std::span<const Tile> tiles;

  // The number of elements in its largest tile.
  int64_t room() const { return tiles[0].size(); }

  // One pass over the band: calls `visit(tile, row)`, where `row` counts from its first.
  template <typename Visitor>
  void ForEachRow(Visitor visit) const {
    for (const Tile& tile : tiles) {
      for (int64_t row = 0; row < rows; ++row) visit(tile, row);
    }
  }
};

// Calls `body` for the bands in parallel.
void ForEachBand(const Rows& rows, absl::FunctionRef<void(const Band&)> body);

// Keeps the last tile, so that passes over rows that fit in one tile read them once.
template <typename T>
class BandReader {
 public:
  BandReader(const Rows& rows, const Band& band) : rows_(rows), values_(band.room()) {}

  // The part of the band's `row`th row that lies in `tile`.
  std::span<const T> Row(const Tile& tile, int64_t row) {
    if (&tile != loaded_) rows_.Read(tile, values_.data());
    loaded_ = &tile;
    return {values_.data() + row * tile.columns, static_cast<size_t>(tile.columns)};
  }

 private:
  const Rows& rows_;
  Buffer<T> values_;
  const Tile* loaded_ = nullptr;
};

// Where results go for one row of a tile.
struct RowResults {
  double* values;
  double* bounds;
  double* chances;

  void Set(int64_t i, Inexact result) const {
    values[i] = result.value;
    bounds[i] = BoundOf(result);
    chances[i] = result.chance;
  }
  // Sets each of `count` results to `result(i)`.
  template <typename Result>
  void SetEach(int64_t count, const Result& result) const {
    simd::InWidestVectors([=, out = *this] {
#pragma GCC ivdep
      for (int64_t i = 0; i < count; ++i) out.Set(i, result(i));
    });
  }
  RowResults After(int64_t count) const {
    return {values + count, bounds + count, chances + count};
  }
  Bounded bounded() const { return {values, bounds, chances}; }
};

// Room for results.
class ResultBuffer {
 public:
  explicit ResultBuffer(int64_t count) : count_(count), block_(3 * count) {}
  RowResults results() {
    return {block_.data(), block_.data() + count_, block_.data() + 2 * count_};
  }

 private:
  int64_t count_;
  Buffer<double> block_;
};

// Gives an output that has the shape of `like`'s input: `fill` computes each row of each tile.
void ExpectBand(Expectation& expect, int output, const Rows& like, const Band& band,
                absl::FunctionRef<void(const Tile&, int64_t row, RowResults)> fill);

// Gives a run of an output, whose `i`th element is `result(i)`.
template <typename Result>
void ExpectInexact(Expectation& expect, int output, Run run, Result result) {
  ResultBuffer block(run.count);
  const RowResults out = block.results();
  for (int64_t i = 0; i < run.count; ++i) out.Set(i, result(i));
  expect.Near(output, run, out.bounded());
}

// Gives exact results for an output, converted to `dtype`.
void ExpectExact(Expectation& expect, DType dtype, Run run, const double* reals, int output = 0);
void ExpectExact(Expectation& expect, DType dtype, Run run, const int64_t* integers,
                 int output = 0);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_WALK_BANDS_H_
