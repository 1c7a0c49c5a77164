// The cells that a rounded value may come from.
//
// A correct kernel draws an exact value and then rounds it. Exact values are independent and fall
// in each cell with a known chance, so every test bounds what they can have been.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PLACER_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PLACER_H_

#include <array>
#include <cstdint>
#include <optional>

#include "server/kernel_tests/distribution/scale.h"

namespace assay::kernel_tests {

inline constexpr int64_t kBlockParts = 1024;

template <typename T>
using PartBlock = std::array<T, kBlockParts>;

struct ValueBlock {
  int64_t count = 0;
  PartBlock<double> values;
  // For a normal distribution.
  PartBlock<double> means;
  PartBlock<double> stds;
};

// The kinds of value that no correct kernel ever gives.
enum class Flaw : uint8_t { kNone, kNotFinite, kOutside, kIsMax, kNotTheMean, kFarOut };

// The stored value lies in cell `at`, and the exact one lay in a cell from `low` to `high`. All
// three are kCells for a flawed value, and for one that is not random, such as one whose std is 0.
struct PlacedBlock {
  PartBlock<int32_t> low;
  PartBlock<int32_t> at;
  PartBlock<int32_t> high;
  // Four bytes, from the lowest: whether the value is above the median, whether that is known,
  // whether it is outside the quartiles, and whether that is known.
  PartBlock<int32_t> coins;
  // Set only where `at` is kCells.
  PartBlock<Flaw> flaws;
};

// The errors that a correct kernel may make on its way to a value of the dtype.
struct DrawRounding {
  explicit DrawRounding(DType dtype);

  // The distance to the farther of the value's two neighbours in the dtype. For 0, it covers every
  // value that may have been flushed to 0.
  double Gap(double value) const;
  // The error of a few operations on numbers of this magnitude.
  double Arithmetic(double magnitude) const { return relative * magnitude + absolute; }

  FloatFormat stored;
  double relative;
  double absolute;
};

// Maps a uniform value to its cells. Lengths are halved, so that the widest range does not
// overflow. The defaults suit a range so narrow that a rounded value says nothing about the draw.
struct UniformMap {
  ops::UniformLaw law;
  double scale = 0;
  double low_origin = 0;
  double low_scale = 0;
  double high_scale = 0;
  double high_offset = kCells;
  double commonest_chance = 1;
};

// Both are in standard deviations. The farthest draw is beyond what Box and Muller's method gives
// for the least float32. The error is that of a draw in float32 with fast elementary functions.
inline constexpr double kFarthestDraw = 15;
inline constexpr double kDrawError = 1e-4;

// Places real values. A complex value is placed as two real ones.
class Placer {
 public:
  Placer(const ops::Law& law, DType dtype);

  void Place(const ValueBlock& block, PlacedBlock& placed) const;
  // An upper bound on the chance of any one value. A uniform distribution ignores the arguments.
  double CommonestChance(double mean, double std) const;

 private:
  DrawRounding rounding_;
  int quartile_;
  std::optional<UniformMap> uniform_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_PLACER_H_
