// An operator's calls, in terms of named dimensions and other choices.
#ifndef ASSAY_SERVER_OPS_SWEEP_SPACE_H_
#define ASSAY_SERVER_OPS_SWEEP_SPACE_H_

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "server/ops/operator.h"

namespace assay::ops {

// A size for each dimension, and a number for each choice.
class Point {
 public:
  // 0 for a choice that was not made, which stands for the plainest.
  int64_t operator[](std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Entry::first);
    return found == entries_.end() ? 0 : found->second;
  }
  void Set(std::string_view name, int64_t value) {
    const auto found = std::ranges::find(entries_, name, &Entry::first);
    (found == entries_.end() ? entries_.emplace_back(name, 0) : *found).second = value;
  }

 private:
  using Entry = std::pair<std::string_view, int64_t>;
  std::vector<Entry> entries_;
};

struct Factor {
  std::string_view name;
  // Sizes that a kernel is likely to treat alike form a class. Its least size comes first.
  std::vector<Ints> classes = {};
  // Instead of having classes, it may follow an earlier factor.
  std::string_view same_as = {};
  // Its size must divide that of this factor.
  std::string_view divides = {};
  // The grid is about these very sizes, so a test's `dims` may drop them but not add to them.
  bool is_pinned = false;
};

// The numbers in [first, end), each a class of its own.
inline Factor Choice(std::string_view name, int64_t first, int64_t end) {
  Factor factor = {name};
  for (int64_t i = first; i < end; ++i) factor.classes.push_back({i});
  return factor;
}

inline Factor Choice(std::string_view name, size_t count) {
  return Choice(name, 0, static_cast<int64_t>(count));
}

// The factors of one family of calls.
struct Grid {
  enum Crossing : uint8_t {
    // Every pair of classes meets, and every size occurs.
    kPairs,
    // Every combination of classes occurs, as far as it is cheap.
    kAll,
  };
  std::vector<Factor> factors;
  Crossing crossing = kPairs;
};

struct Cost {
  // In the largest tensor.
  double elements;
  double multiply_adds = 0;
};

struct Space {
  std::vector<Grid> grids;
  // It may not fall as a size grows.
  std::function<Cost(const Point&)> cost;
  std::function<Variant(const Point&)> make;
  // A plain call whose first inputs have these shapes, of which there is at least one.
  std::function<Variant(const std::vector<Shape>&)> shaped;
  // Models use the dtype with this operator, though not with others, so it gets their sizes.
  bool is_for_models = false;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_SPACE_H_
