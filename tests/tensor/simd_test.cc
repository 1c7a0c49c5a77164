#include "tensor/simd/compare.h"
#include "tensor/simd/vector_math.h"
#include "tests/support/instruction_sets.h"

namespace assay::simd {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

TEST(Exp, IsWithinAboutOneUnitInTheLastPlace) {
  std::vector<double> x(100'003);
  for (size_t i = 0; i < x.size(); ++i) x[i] = -750 + 1459.78 * i / x.size();
  ForEachInstructionSet([&] {
    std::vector<double> got = x;
    Exp(got.data(), std::ssize(got), got.data());
    for (size_t i = 0; i < x.size(); ++i) {
      const double unit = std::nextafter(got[i], kInf) - got[i];
      ASSERT_LE(std::abs(got[i] - std::exp(static_cast<long double>(x[i]))), 1.1L * unit) << x[i];
    }
  });
}

TEST(Exp, HandlesSpecialValues) {
  ForEachInstructionSet([] {
    for (const double x : {0.0, -0.0, kInf, -kInf, 709.79, 1e300, -1e300, -745.1, -745.2, 1e-320}) {
      std::vector<double> values(11, x);
      values[1] = values[9] = NAN;
      Exp(values.data(), 11, values.data());
      EXPECT_EQ(values[0], std::exp(x));
      EXPECT_EQ(values[10], std::exp(x));
      EXPECT_TRUE(std::isnan(values[1]) && std::isnan(values[9]));
    }
  });
}

// Puts one element at each place among exact ones.
void ExpectRatio(double got, double expected, double bound, double relative, double absolute,
                 double ratio) {
  ForEachInstructionSet([&] {
    for (int at = 0; at < 19; ++at) {
      std::array<std::array<double, 19>, 3> rows = {};
      rows[0][at] = got;
      rows[1][at] = expected;
      rows[2][at] = bound;
      EXPECT_EQ(
          WorstErrorRatio(rows[0].data(), rows[1].data(), rows[2].data(), 19, relative, absolute),
          ratio);
    }
  });
}

TEST(WorstErrorRatio, FindsTheWorstAnywhere) {
  ExpectRatio(-1, -3, 1, 0.5, 1, 0.5);
  ExpectRatio(2, 2, 0, 0, 0, 0);
  ExpectRatio(2, 3, kInf, 0.5, 0, 0);
  ExpectRatio(2, 3, 0, 0, 0, kInf);
  EXPECT_EQ(WorstErrorRatio(nullptr, nullptr, nullptr, 0, 0, 0), 0);
}

TEST(WorstErrorRatio, IsInfiniteForWhatIsNotANumber) {
  ExpectRatio(NAN, 1, 1, 0, 0, kInf);
  ExpectRatio(1, NAN, 1, 0, 0, kInf);
  ExpectRatio(1, 1, NAN, 0, 0, kInf);
  ExpectRatio(kInf, kInf, 1, 1, 0, kInf);
  ExpectRatio(kInf, 1, kInf, 1, 0, kInf);
}

}  // namespace
}  // namespace assay::simd
