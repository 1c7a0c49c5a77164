// A grid within a test's domain.
#ifndef ASSAY_SERVER_OPS_SWEEP_HELD_GRID_H_
#define ASSAY_SERVER_OPS_SWEEP_HELD_GRID_H_

#include <optional>
#include <utility>

#include "server/ops/sweep/space.h"

namespace assay::ops {

class HeldGrid {
 public:
  // Nothing if the domain rules it out.
  static std::optional<HeldGrid> Make(const Space& space, Grid grid, Domain domain) {
    for (const Factor& factor : grid.factors) {
      const auto held = domain.find(factor.name);
      if (factor.same_as.empty() || held == domain.end()) continue;
      Ints& leader = domain.try_emplace(std::string(factor.same_as), held->second).first->second;
      std::erase_if(leader,
                    [&](int64_t size) { return std::ranges::count(held->second, size) == 0; });
    }
    HeldGrid result(space);
    for (Factor& factor : grid.factors) {
      if (!factor.same_as.empty()) {
        result.followers_.push_back(std::move(factor));
        continue;
      }
      const auto held = domain.find(factor.name);
      if (held != domain.end()) Hold(factor, held->second);
      if (factor.classes.empty()) return std::nullopt;
      result.is_held_.push_back(held != domain.end());
      result.factors_.push_back(std::move(factor));
    }
    return result;
  }

  // Without those that follow another.
  const std::vector<Factor>& factors() const { return factors_; }

  void Set(Point& point, size_t factor, int64_t size) const {
    point.Set(factors_[factor].name, size);
    for (const Factor& follower : followers_) {
      if (follower.same_as == factors_[factor].name) point.Set(follower.name, size);
    }
  }

  Point Least() const {
    Point point;
    for (size_t i = 0; i < factors_.size(); ++i) Set(point, i, LeastOf(i));
    return point;
  }

  // The point's cost as a share of `budget`, or of twice what its held sizes alone cost.
  double Load(const Point& point, Cost budget) const {
    if (std::ranges::count(is_held_, true) > 0) {
      Point least = point;
      for (size_t i = 0; i < factors_.size(); ++i) {
        if (!is_held_[i]) Set(least, i, LeastOf(i));
      }
      const Cost floor = space_->cost(least);
      budget = {std::max(budget.elements, 2 * floor.elements),
                std::max(budget.multiply_adds, 2 * floor.multiply_adds)};
    }
    const Cost cost = space_->cost(point);
    return std::max(cost.elements / budget.elements, cost.multiply_adds / budget.multiply_adds);
  }

  // Whether the factors for which `is_set` holds divide as they must.
  template <typename IsSet>
  bool Divides(const Point& point, IsSet is_set) const {
    for (size_t i = 0; i < factors_.size(); ++i) {
      const Factor& factor = factors_[i];
      if (factor.divides.empty() || !is_set(i)) continue;
      if (!is_set(std::ranges::find(factors_, factor.divides, &Factor::name) - factors_.begin()))
        continue;
      if (point[factor.name] == 0 || point[factor.divides] % point[factor.name] != 0) return false;
    }
    return true;
  }
  bool Divides(const Point& point) const {
    return Divides(point, [](size_t) { return true; });
  }

 private:
  explicit HeldGrid(const Space& space) : space_(&space) {}

  static void Hold(Factor& factor, const Ints& sizes) {
    const std::vector<Ints> own = std::exchange(factor.classes, {});
    for (const int64_t size : sizes) {
      const auto has_it = [&](const Ints& some) { return std::ranges::count(some, size) > 0; };
      if (!factor.is_pinned || std::ranges::any_of(own, has_it)) factor.classes.push_back({size});
    }
  }

  int64_t LeastOf(size_t factor) const { return std::ranges::min(factors_[factor].classes)[0]; }

  const Space* space_;
  std::vector<Factor> factors_;
  std::vector<bool> is_held_;
  std::vector<Factor> followers_;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_HELD_GRID_H_
