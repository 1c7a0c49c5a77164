#include "server/ops/walk/rows.h"

#include <cstring>

#include "base/stoppable.h"
#include "tensor/convert.h"

namespace assay::ops {
namespace {

// An element as plain bytes: moving one depends on its size alone.
template <int Size>
using Bytes = std::array<std::byte, Size>;

template <typename T>
void CopyRun(const Input& input, Run run, T* out, int64_t out_stride) {
  if (run.stride == 1 && out_stride == 1 && run.count >= kShortestStreamedRun) {
    input.Read(run, out);
  } else if (const auto* held = reinterpret_cast<const T*>(input.held())) {
    for (int64_t i = 0; i < run.count; ++i) out[i * out_stride] = held[run.begin + i * run.stride];
  } else {
    const bool repeats = run.stride == 0;
    Buffer<T> packed(repeats ? 1 : run.count);
    input.Read(repeats ? Run{run.begin, 1} : run, packed.data());
    for (int64_t i = 0; i < run.count; ++i) out[i * out_stride] = packed[repeats ? 0 : i];
  }
}

}  // namespace

Input InMemory(const Input& input) {
  if (input.held() != nullptr) return input;
  return Input::Held(input.type(), [&](int64_t begin, int64_t count, void* out) {
    input.Read({begin, count}, out);
  });
}

Rows::Rows(const Input& input, const Axes& row_axes, const Axes& column_axes)
    : input_(input),
      row_axes_(row_axes),
      column_axes_(column_axes),
      rows_(row_axes),
      columns_(column_axes),
      all_(Joined(row_axes, column_axes)),
      column_major_(all_.innermost().stride > 1 && rows_.innermost().stride == 1 && count() > 1) {
  const Axis& run = (column_major_ ? rows_ : all_).innermost();
  if (run.stride > 1 || run.extent < kShortestStreamedRun) input_ = InMemory(input);
}

Rows Rows::Along(const Input& input, std::span<const int64_t> axes) {
  const Axes all = AxesOf(input.type().shape);
  return {input, Unpicked(all, axes), Picked(all, axes)};
}

Rows Rows::Flat(const Input& input, const Shape& shape) {
  return {input, {}, AxesOf(input.type().shape, shape)};
}

template <typename Visitor>
void Rows::VisitRuns(const Tile& tile, Visitor visit) const {
  if (tile.rows == 1 || tile.columns == length()) {
    return all_.ForEachRun(tile.first_row * length() + tile.first_column, tile.size(), visit);
  }
  rows_.ForEachOffset(tile.first_row, tile.rows, [&](int64_t offset, int64_t row) {
    columns_.ForEachRun(tile.first_column, tile.columns, [&](Run run, int64_t done) {
      visit(Run{offset + run.begin, run.count, run.stride}, row * tile.columns + done);
    });
  });
}

void Rows::ForEachRun(const Tile& tile, absl::FunctionRef<void(Run, int64_t)> visit) const {
  VisitRuns(tile, visit);
}

template <typename T>
void Rows::Gather(const Tile& tile, T* out) const {
  if (!column_major_) {
    return VisitRuns(tile, [&](Run run, int64_t done) { CopyRun(input_, run, out + done, 1); });
  }
  columns_.ForEachOffset(tile.first_column, tile.columns, [&](int64_t offset, int64_t column) {
    rows_.ForEachRun(tile.first_row, tile.rows, [&](Run run, int64_t row) {
      CopyRun(input_, {offset + run.begin, run.count}, out + row * tile.columns + column,
              tile.columns);
    });
  });
}

void Rows::ReadElements(const Tile& tile, void* elements) const {
  Dispatch(dtype(), [&]<typename T>() { Gather(tile, static_cast<Bytes<sizeof(T)>*>(elements)); });
}

void Rows::WithElements(const Tile& tile, absl::FunctionRef<void(const void*)> consume) const {
  if (tile.size() == 0) return;
  StopPoint();
  const bool is_packed = all_.innermost().stride == 1 && all_.innermost().extent == all_.size();
  if (input_.held() != nullptr && is_packed && (tile.rows == 1 || tile.columns == length())) {
    const int64_t first = tile.first_row * length() + tile.first_column;
    return consume(input_.held() + first * SizeOf(dtype()));
  }
  Buffer<int64_t> elements(tile.size() * SizeOf(dtype()) / 8 + 1);
  ReadElements(tile, elements.data());
  consume(elements.data());
}

void Rows::Read(const Tile& tile, double* reals) const {
  WithElements(tile, [&](const void* from) { ToReals(dtype(), from, tile.size(), reals); });
}

void Rows::Read(const Tile& tile, int64_t* integers) const {
  WithElements(tile, [&](const void* from) { ToIntegers(dtype(), from, tile.size(), integers); });
}

}  // namespace assay::ops
