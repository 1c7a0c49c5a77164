#include "server/ops/sweep/crossing.h"

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "server/ops/rules/rules.h"
#include "server/ops/sweep/held_grid.h"

namespace assay::ops {
namespace {

struct Budget {
  // What a point should cost at most, if its classes have sizes that allow it.
  Cost usual;
  Cost most;
};

// Kernels for models are written for three dtypes. The others share most of their indexing.
Budget BudgetFor(const Space& space, DType dtype) {
  const bool is_wide_float = IsFloat(dtype) && !IsFloat8(dtype);
  if (space.is_for_models || (is_wide_float && SizeOf(dtype) <= 4))
    return {{0x1p20, 0x1p26}, {4.4e6, 1.1e9}};
  if (is_wide_float || IsWideInteger(dtype)) return {{0x1p17, 0x1p23}, {1.2e6, 0x1p27}};
  return {{0x1p15, 0x1p21}, {0x1p18, 0x1p24}};
}

// A factor, and one of its classes.
using Level = std::pair<size_t, size_t>;
// What a point must have: some levels, each with one of its sizes or `kAnySize`.
using Start = std::vector<std::pair<Level, int64_t>>;
constexpr int64_t kAnySize = -1;

// Covers a grid greedily. Each new point starts from what is still missing, and fills in the other
// factors with what covers the most and has been used the least.
class Crosser {
 public:
  Crosser(const HeldGrid& grid, Budget budget, std::vector<Point>& points)
      : grid_(grid), factors_(grid.factors()), budget_(budget), points_(points) {}

  void CoverPairs() {
    for (size_t i = 0; i < factors_.size(); ++i) {
      for (size_t j = i + 1; j < factors_.size(); ++j) CoverPairsOf(i, j);
    }
    for (size_t i = 0; i < factors_.size(); ++i) {
      for (size_t a = 0; a < factors_[i].classes.size(); ++a) {
        for (const int64_t size : factors_[i].classes[a]) {
          if (size_uses_[{i, size}] == 0) Add({{{i, a}, size}}, budget_.most);
        }
      }
    }
  }

  void CoverAll(Start start = {}) {
    const size_t next = start.size();
    if (next == factors_.size())
      return Add(start, {2 * budget_.usual.elements, 2 * budget_.usual.multiply_adds});
    start.emplace_back();
    for (size_t a = 0; a < factors_[next].classes.size(); ++a) {
      start.back() = {{next, a}, kAnySize};
      CoverAll(start);
    }
  }

 private:
  struct Draft {
    Point point;
    std::map<size_t, size_t> classes = {};
  };

  void CoverPairsOf(size_t i, size_t j) {
    for (size_t a = 0; a < factors_[i].classes.size(); ++a) {
      for (size_t b = 0; b < factors_[j].classes.size(); ++b) {
        if (!covered_.contains({{i, a}, {j, b}}))
          Add({{{i, a}, kAnySize}, {{j, b}, kAnySize}}, budget_.most);
      }
    }
  }

  // Does nothing if no point with `start` is valid and within `most`.
  void Add(const Start& start, Cost most) {
    Draft draft = {grid_.Least()};
    for (const auto& [level, size] : start) {
      Choose(draft, level);
      if (size != kAnySize) grid_.Set(draft.point, level.first, size);
    }
    if (!IsValid(draft) || grid_.Load(draft.point, most) > 1) return;
    const double room = std::max(1.0, grid_.Load(draft.point, budget_.usual));
    for (size_t i = 0; i < factors_.size(); ++i) {
      if (!draft.classes.contains(i) && !ChooseBestClass(draft, i, room)) return;
    }
    for (const auto& [factor, size_class] : draft.classes) {
      const bool is_given = start[0].first.first == factor && start[0].second != kAnySize;
      if (!is_given) ChooseFreshestSize(draft.point, {factor, size_class}, room);
    }
    Keep(std::move(draft));
  }

  void Choose(Draft& draft, Level level) const {
    draft.classes[level.first] = level.second;
    grid_.Set(draft.point, level.first, factors_[level.first].classes[level.second][0]);
  }

  bool IsValid(const Draft& draft) const {
    return grid_.Divides(draft.point, [&](size_t i) { return draft.classes.contains(i); });
  }

  bool ChooseBestClass(Draft& draft, size_t factor, double room) {
    // The least is the best: over the budget, pairs covered before, and uses.
    std::optional<std::pair<std::tuple<double, int, int>, size_t>> best;
    for (size_t a = 0; a < factors_[factor].classes.size(); ++a) {
      const Level level = {factor, a};
      Choose(draft, level);
      if (!IsValid(draft)) continue;
      int covered = 0;
      for (const Level other : draft.classes) covered += covered_.count(std::minmax(level, other));
      const std::pair rank = {std::tuple(std::max(grid_.Load(draft.point, budget_.usual), room),
                                         covered, class_uses_[level]),
                              a};
      if (!best || rank < *best) best = rank;
    }
    if (best) Choose(draft, {factor, best->second});
    return best && grid_.Load(draft.point, budget_.most) <= 1;
  }

  void ChooseFreshestSize(Point& point, Level level, double room) {
    const size_t factor = level.first;
    const Ints& sizes = factors_[factor].classes[level.second];
    int64_t best = sizes[0];
    for (const int64_t size : sizes) {
      if (size_uses_[{factor, size}] >= size_uses_[{factor, best}]) continue;
      grid_.Set(point, factor, size);
      if (grid_.Divides(point) && grid_.Load(point, budget_.usual) <= room) best = size;
    }
    grid_.Set(point, factor, best);
  }

  void Keep(Draft draft) {
    for (const Level level : draft.classes) {
      ++class_uses_[level];
      ++size_uses_[{level.first, draft.point[factors_[level.first].name]}];
      for (const Level other : draft.classes) {
        if (level < other) covered_.emplace(level, other);
      }
    }
    points_.push_back(std::move(draft.point));
  }

  const HeldGrid& grid_;
  const std::vector<Factor>& factors_;
  const Budget budget_;
  std::vector<Point>& points_;
  std::set<std::pair<Level, Level>> covered_;
  std::map<Level, int> class_uses_;
  std::map<std::pair<size_t, int64_t>, int> size_uses_;
};

// The standard fixes this engine's numbers, but not what its distributions make of them.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  size_t Below(size_t end) { return engine_() % end; }
  template <typename T>
  const T& OneOf(const std::vector<T>& items) {
    return items[Below(items.size())];
  }

  int64_t SizeIn(const Ints& sizes) {
    const int64_t size = OneOf(sizes);
    const int64_t other = OneOf(sizes);
    if (size == other || Below(3) == 0) return size;
    const int64_t between =
        std::min(size, other) + static_cast<int64_t>(Below(std::abs(size - other)));
    // Many kernels take only whole vectors or tiles.
    const int64_t multiple = int64_t{1} << Below(8);
    return between < multiple ? between : between / multiple * multiple;
  }

 private:
  std::mt19937_64 engine_;
};

// With the choices that only other grids make.
Grid WithEveryChoice(Grid grid, const Space& space) {
  for (const Grid& other : space.grids) {
    for (const Factor& factor : other.factors) {
      if (std::ranges::count(grid.factors, factor.name, &Factor::name) > 0) continue;
      grid.factors.push_back(factor);
      grid.factors.back().classes.push_back({0});
    }
  }
  return grid;
}

}  // namespace

std::vector<Point> Cross(const Space& space, const Domain& domain, DType dtype) {
  std::vector<Point> points;
  for (const Grid& grid : space.grids) {
    const std::optional<HeldGrid> held = HeldGrid::Make(space, grid, domain);
    if (!held) continue;
    Crosser crosser(*held, BudgetFor(space, dtype), points);
    // A domain may have any number of sizes.
    grid.crossing == Grid::kAll&& domain.empty() ? crosser.CoverAll() : crosser.CoverPairs();
  }
  return points;
}

std::optional<Point> Draw(const Space& space, const Domain& domain, DType dtype, uint64_t seed,
                          bool may_be_large) {
  constexpr int kTries = 200;
  Dice dice(seed);
  const auto [usual, most] = BudgetFor(space, dtype);
  Cost budget = {usual.elements / 4, usual.multiply_adds / 4};
  if (may_be_large && dice.Below(4) == 0) budget = {4 * most.elements, 4 * most.multiply_adds};
  for (int tries = 0; tries < kTries; ++tries) {
    const std::optional<HeldGrid> grid =
        HeldGrid::Make(space, WithEveryChoice(dice.OneOf(space.grids), space), domain);
    if (!grid) continue;
    Point point;
    for (size_t i = 0; i < grid->factors().size(); ++i) {
      grid->Set(point, i, dice.SizeIn(dice.OneOf(grid->factors()[i].classes)));
    }
    if (grid->Divides(point) && grid->Load(point, budget) <= 1) return point;
  }
  return std::nullopt;
}

}  // namespace assay::ops
