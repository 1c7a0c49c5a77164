#include "server/ops/input.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/parallel.h"
#include "base/stoppable.h"
#include "tensor/convert.h"

namespace assay::ops {

Input Input::Held(TensorType type, const Producer& producer) {
  constexpr int64_t kBlock = 1 << 15;
  const int64_t size = SizeOf(type.dtype);
  auto bytes = std::make_shared_for_overwrite<double[]>(type.bytes() / sizeof(double) + 1);
  auto* first = reinterpret_cast<std::byte*>(bytes.get());
  ParallelBlocks(type.elements(), kBlock, [&](int64_t begin, int64_t count) {
    producer(begin, count, first + begin * size);
  });
  Input input(std::move(type));
  input.held_ = {std::move(bytes), first};
  return input;
}

Input Input::Streamed(TensorType type, Producer producer) {
  Input input(std::move(type));
  input.producer_ = std::move(producer);
  return input;
}

void Input::Read(Run run, void* elements) const {
  if (run.count == 0) return;
  StopPoint();
  const int64_t size = SizeOf(type_.dtype);
  auto* out = static_cast<std::byte*>(elements);
  if (!held_) {
    if (run.stride == 1) return producer_(run.begin, run.count, out);
    for (int64_t i = 0; i < run.count; ++i)
      producer_(run.begin + i * run.stride, 1, out + i * size);
    return;
  }
  const std::byte* first = held_.get() + run.begin * size;
  if (run.stride == 1) {
    std::memcpy(out, first, run.count * size);
    return;
  }
  Dispatch(type_.dtype, [&]<typename T>() {
    for (int64_t i = 0; i < run.count; ++i) {
      std::memcpy(out + i * sizeof(T), first + i * run.stride * size, sizeof(T));
    }
  });
}

// Calls `consume(packed elements, how many came before them, count)`.
template <typename Consumer>
void Input::ForEachPiece(Run run, Consumer consume) const {
  StopPoint();
  const int64_t size = SizeOf(type_.dtype);
  if (held_ && run.stride == 1) return consume(held_.get() + run.begin * size, 0, run.count);
  alignas(64) std::array<std::byte, 8192> piece;
  const int64_t room = std::ssize(piece) / size;
  for (int64_t done = 0; done < run.count; done += room) {
    const int64_t count = std::min(room, run.count - done);
    Read({run.begin + done * run.stride, count, run.stride}, piece.data());
    consume(piece.data(), done, count);
  }
}

void Input::ReadReals(Run run, double* reals) const {
  ForEachPiece(run, [&](const void* elements, int64_t done, int64_t count) {
    ToReals(type_.dtype, elements, count, reals + done * Parts(type_.dtype));
  });
}

void Input::ReadIntegers(Run run, int64_t* integers) const {
  ForEachPiece(run, [&](const void* elements, int64_t done, int64_t count) {
    ToIntegers(type_.dtype, elements, count, integers + done);
  });
}

}  // namespace assay::ops
