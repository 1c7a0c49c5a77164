// From the products of queries and keys to the weights of attention: the mask, the scale, the cap
// and an online softmax.
#ifndef ASSAY_KERNELS_BUILTIN_SCORES_H_
#define ASSAY_KERNELS_BUILTIN_SCORES_H_

#include <assay/kernel.hpp>
#include <cmath>
#include <cstdint>

#include "kernels/builtin/scalar.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {

// Positions in a sequence, from `begin` up to `end`.
struct Positions {
  // Those in the tile that starts at `first`.
  ASSAY_HOST_DEVICE Lanes InTile(int64_t first) const {
    const auto lane = [&](int64_t at) { return PartOfTile(first, Max(at, first)); };
    return {lane(begin), lane(end)};
  }

  int64_t begin;
  int64_t end;
};

// In one sequence, query `i` sees key `j` if `j - i` is from `least` to `most`.
struct Band {
  // The keys that any of `count` queries see, from query `first` on.
  ASSAY_HOST_DEVICE Positions KeysOf(int64_t first, int count) const {
    return {Max<int64_t>(first + least, 0), Min(first + count + most, keys)};
  }

  ASSAY_HOST_DEVICE Positions QueriesOf(int64_t first, int count) const {
    return {Max<int64_t>(first - most, 0), Min(first + count - least, queries)};
  }

  int64_t queries, keys, least, most;
};

class Mask {
 public:
  // paged_attention has no `causal_align`, and passes its own.
  explicit Mask(const AssayCall* call, const char* align = "top_left")
      : causal_(IntAttr(call, "causal") != 0),
        bottom_right_(StringAttr(call, "causal_align", align) == "bottom_right"),
        window_(IntAttr(call, "window")) {}

  ASSAY_HOST_DEVICE Band For(int64_t queries, int64_t keys) const {
    if (!causal_) return {queries, keys, -queries, keys};
    const int64_t most = bottom_right_ ? keys - queries : 0;
    const bool limited = window_ > 0 && window_ < queries + keys;
    return {queries, keys, limited ? most - window_ + 1 : -queries, most};
  }

 private:
  bool causal_;
  bool bottom_right_;
  int64_t window_;
};

template <typename C>
struct Scoring {
  explicit Scoring(const AssayCall* call)
      : scale(static_cast<C>(FloatAttr(call, "scale"))),
        cap(static_cast<C>(FloatAttr(call, "softcap"))) {}

  // Turns the products among `seen` into scores.
  ASSAY_HOST_DEVICE void Apply(C (&row)[kTile], Lanes seen) const {
    for (C& score : row) score *= scale;
    if (cap != 0) seen.ForEach([&](int i) { row[i] = Capped(row[i], cap); });
  }

  // The derivative of a score by its product.
  ASSAY_HOST_DEVICE C Slope(C score) const {
    const C share = cap != 0 ? score / cap : 0;
    return scale * (1 - share * share);
  }

  // Out of line, because a GPU's code would hold a copy of tanh for each element of a tile.
  [[gnu::noinline]] static ASSAY_HOST_DEVICE C Capped(C score, C limit) {
    return limit * std::tanh(score / limit);
  }

  C scale;
  C cap;
};

// The softmax of a row that arrives a tile at a time. Weights are relative to the greatest score so
// far.
template <typename C>
struct OnlineSoftmax {
  // Turns the scores among `seen`, which is not empty, into weights. Returns the factor for the
  // sums so far, which shrink whenever a greater score turns up.
  ASSAY_HOST_DEVICE C Add(C (&row)[kTile], Lanes seen) {
    C shift = greatest;
    seen.ForEach([&](int i) { shift = Max(row[i], shift); });
    for (C& score : row) score = Exp(score - shift);
    const C shrink = Exp(greatest - shift);
    C added = 0;
    seen.ForEach([&](int i) { added += row[i]; });
    total = total * shrink + added;
    greatest = shift;
    return shrink;
  }

  C greatest = -INFINITY;
  C total = 0;  // It stays 0 for a query that sees no key.
};

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_SCORES_H_
