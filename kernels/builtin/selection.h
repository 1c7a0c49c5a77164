// The first k elements of each row in some order, in O(n log k) steps. A heap picks the first k of
// each short stretch. Then neighbouring stretches are merged, and cut to k, until one is left.
#ifndef ASSAY_KERNELS_BUILTIN_SELECTION_H_
#define ASSAY_KERNELS_BUILTIN_SELECTION_H_

#include <assay/kernel.hpp>
#include <cstdint>
#include <utility>

#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {

// An element of a row. Greater keys come first, and then lesser indices.
struct Ranked {
  ASSAY_HOST_DEVICE bool Precedes(const Ranked& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }

  uint64_t key;
  int64_t index;
};

// A row cut into stretches, each with a sorted list of its first `k`. The lists lie end to end.
struct Stretches {
  ASSAY_HOST_DEVICE int64_t Count() const { return PiecesIn(length, width); }
  ASSAY_HOST_DEVICE int64_t Start(int64_t stretch) const { return stretch * Min(k, width); }

  // It is 0 for a stretch past the end.
  ASSAY_HOST_DEVICE int64_t Kept(int64_t stretch) const {
    return Max<int64_t>(0, Min(Min(k, width), length - stretch * width));
  }
  ASSAY_HOST_DEVICE int64_t KeptInAll() const { return Start(Count() - 1) + Kept(Count() - 1); }

  Stretches Doubled() const { return {length, k, 2 * width}; }

  int64_t length;
  int64_t k;
  int64_t width = 1024;
};

// Puts `entry` into the free place `hole` of a heap whose root is its last in order, or below it.
ASSAY_HOST_DEVICE inline void SiftDown(Ranked* heap, int64_t size, int64_t hole, Ranked entry) {
  for (int64_t child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
    if (child + 1 < size && heap[child].Precedes(heap[child + 1])) ++child;
    if (heap[child].Precedes(entry)) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = entry;
}

// Fills `list` with the first `size` of the elements from `begin` to `end`, in order.
template <typename KeyOf>
ASSAY_HOST_DEVICE void ListFirst(const KeyOf& key_of, int64_t begin, int64_t end, Ranked* list,
                                 int64_t size) {
  ASSAY_NO_UNROLL
  for (int64_t i = 0; i < end - begin; ++i) {
    const Ranked entry = {key_of(begin + i), begin + i};
    // Until the heap is full, it is built from its leaves up.
    if (i < size || entry.Precedes(list[0])) {
      SiftDown(list, size, Max<int64_t>(size - 1 - i, 0), entry);
    }
  }
  ASSAY_NO_UNROLL
  for (int64_t last = size - 1; last > 0; --last) {
    const Ranked entry = list[last];
    list[last] = list[0];
    SiftDown(list, last, 0, entry);
  }
}

// Writes places `begin` to `end` of the merger of two sorted lists.
ASSAY_HOST_DEVICE inline void MergePart(const Ranked* a, int64_t a_size, const Ranked* b,
                                        int64_t b_size, int64_t begin, int64_t end, Ranked* out) {
  // Bisects for how many of the earlier places `a` fills.
  int64_t i = Max<int64_t>(begin - b_size, 0);
  for (int64_t most = Min(begin, a_size); i < most;) {
    const int64_t middle = (i + most) / 2;
    if (a[middle].Precedes(b[begin - 1 - middle])) {
      i = middle + 1;
    } else {
      most = middle;
    }
  }
  ASSAY_NO_UNROLL
  for (int64_t place = begin; place < end; ++place) {
    const int64_t j = place - i;
    out[place] = j == b_size || (i < a_size && a[i].Precedes(b[j])) ? a[i++] : b[j];
  }
}

inline void MergeStretches(const AssayCall* call, int64_t rows, Stretches narrow,
                           const Ranked* from, Ranked* to) {
  constexpr int64_t kPart = 256;
  const Stretches wide = narrow.Doubled();
  const int64_t parts = PiecesIn(wide.Kept(0), kPart);
  ForEach(call, rows * wide.Count() * parts, [=] ASSAY_BODY(int64_t index) {
    const int64_t row = index / parts / wide.Count();
    const int64_t stretch = index / parts % wide.Count();
    const int64_t begin = index % parts * kPart;
    const int64_t end = Min(begin + kPart, wide.Kept(stretch));
    if (begin >= end) return;
    const Ranked* first = from + row * narrow.KeptInAll() + narrow.Start(2 * stretch);
    const int64_t size = narrow.Kept(2 * stretch);
    MergePart(first, size, first + size, narrow.Kept(2 * stretch + 1), begin, end,
              to + row * wide.KeptInAll() + wide.Start(stretch));
  });
}

// The workspace that SelectFirst needs.
inline size_t SelectionBytes(int64_t rows, int64_t length, int64_t k) {
  if (k == 0) return 0;
  const Stretches stretches = {length, k};
  const int64_t merged = stretches.Count() > 1 ? stretches.Doubled().KeptInAll() : 0;
  return rows * (stretches.KeptInAll() + merged) * sizeof(Ranked);
}

// Gives `k` sorted entries for each row, in the workspace. `k` is from 1 to `length`, and
// `keys.At(keys.Row(row), index)` is an element's key.
template <typename Keys>
const Ranked* SelectFirst(const AssayCall* call, int64_t rows, int64_t length, int64_t k,
                          const Keys& keys) {
  Stretches stretches = {length, k};
  auto* lists = static_cast<Ranked*>(call->workspace);
  Ranked* spare = lists + rows * stretches.KeptInAll();
  ForEach(call, rows * stretches.Count(), [=] ASSAY_BODY(int64_t index) {
    const int64_t row = index / stretches.Count();
    const int64_t stretch = index % stretches.Count();
    const int64_t begin = stretch * stretches.width;
    const auto origin = keys.Row(row);
    const auto key_of = [&](int64_t i) { return keys.At(origin, i); };
    ListFirst(key_of, begin, Min(begin + stretches.width, length),
              lists + row * stretches.KeptInAll() + stretches.Start(stretch),
              stretches.Kept(stretch));
  });
  for (; stretches.Count() > 1; stretches = stretches.Doubled()) {
    MergeStretches(call, rows, stretches, lists, spare);
    std::swap(lists, spare);
  }
  return lists;
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_SELECTION_H_
