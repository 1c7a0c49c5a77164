// Row-major order over axes with any strides. Broadcasts, transposes and reductions all use it.
#ifndef ASSAY_SERVER_OPS_WALK_WALK_H_
#define ASSAY_SERVER_OPS_WALK_WALK_H_

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "server/ops/input.h"

namespace assay::ops {

struct Axis {
  int64_t extent;
  int64_t stride;  // In elements. A stride of 0 repeats one element.
};
using Axes = std::vector<Axis>;

// The axes of a packed tensor, as they are or broadcast to `target`.
Axes AxesOf(const Shape& shape);
Axes AxesOf(const Shape& shape, const Shape& target);

// The axes at these positions, in the order given, and those at all other positions.
Axes Picked(const Axes& axes, std::span<const int64_t> positions);
Axes Unpicked(const Axes& axes, std::span<const int64_t> positions);

Axes Joined(Axes first, const Axes& second);

class Walk {
 public:
  // Takes at most `2 * kMaxRank` axes. Neighbours that can be walked as one axis are merged.
  explicit Walk(const Axes& axes);

  int64_t size() const { return size_; }
  const Axis& innermost() const { return axes_[0]; }

  // Calls `visit(run, steps before it)` over `count` steps, from step `begin` on.
  template <typename Visitor>
  void ForEachRun(int64_t begin, int64_t count, Visitor visit) const {
    if (count == 0) return;
    if (rank_ == 1) return visit(Run{begin * axes_[0].stride, count, axes_[0].stride}, 0);
    std::array<int64_t, 2 * kMaxRank> at;
    int64_t offset = 0;
    for (int i = 0; i < rank_; ++i) {
      at[i] = begin % axes_[i].extent;
      begin /= axes_[i].extent;
      offset += at[i] * axes_[i].stride;
    }
    for (int64_t done = 0; done < count;) {
      const int64_t length = std::min(count - done, axes_[0].extent - at[0]);
      visit(Run{offset, length, axes_[0].stride}, done);
      done += length;
      offset -= at[0] * axes_[0].stride;
      at[0] = 0;
      for (int i = 1; i < rank_; ++i) {
        offset += axes_[i].stride;
        if (++at[i] < axes_[i].extent) break;
        offset -= at[i] * axes_[i].stride;
        at[i] = 0;
      }
    }
  }

  // Calls `visit(offset, steps before it)` for each of those steps.
  template <typename Visitor>
  void ForEachOffset(int64_t begin, int64_t count, Visitor visit) const {
    ForEachRun(begin, count, [&](Run run, int64_t done) {
      for (int64_t i = 0; i < run.count; ++i) visit(run.begin + i * run.stride, done + i);
    });
  }

 private:
  std::array<Axis, 2 * kMaxRank> axes_;  // The innermost first.
  int rank_ = 0;
  int64_t size_ = 1;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_WALK_WALK_H_
