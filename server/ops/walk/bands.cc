#include "server/ops/walk/bands.h"

#include "base/parallel.h"
#include "tensor/convert.h"

namespace assay::ops {

void ForEachBand(const Rows& rows, absl::FunctionRef<void(const Band&)> body) {
  const int64_t least_height = rows.column_major() ? 64 : 1;
  const int64_t width = std::clamp<int64_t>(rows.length(), 1, 4 * kBlock / least_height);
  const int64_t height = std::max(least_height, kBlock / width);
  ParallelBlocks(rows.count(), height, [&](int64_t first_row, int64_t count) {
    Buffer<Tile> tiles(std::max<int64_t>(1, (rows.length() + width - 1) / width));
    int64_t column = 0;
    for (Tile& tile : tiles) {
      tile = {first_row, count, column, std::min(width, rows.length() - column)};
      column += width;
    }
    body({first_row, count, {tiles.data(), tiles.size()}});
  });
}

void ExpectBand(Expectation& expect, int output, const Rows& like, const Band& band,
                absl::FunctionRef<void(const Tile&, int64_t row, RowResults)> fill) {
  ResultBuffer block(band.room());
  const RowResults out = block.results();
  for (const Tile& tile : band.tiles) {
    for (int64_t row = 0; row < band.rows; ++row) {
      fill(tile, row, out.After(row * tile.columns));
    }
    like.ForEachRun(
        tile, [&](Run run, int64_t done) { expect.Near(output, run, out.After(done).bounded()); });
  }
}

void ExpectExact(Expectation& expect, DType dtype, Run run, const double* reals, int output) {
  Buffer<int64_t> elements(run.count * SizeOf(dtype) / 8 + 1);
  FromReals(dtype, reals, run.count, elements.data());
  expect.Exact(output, run, elements.data());
}

void ExpectExact(Expectation& expect, DType dtype, Run run, const int64_t* integers, int output) {
  Buffer<int64_t> elements(run.count * SizeOf(dtype) / 8 + 1);
  FromIntegers(dtype, integers, run.count, elements.data());
  expect.Exact(output, run, elements.data());
}

}  // namespace assay::ops
