// The bound of scaled_matmul against a model of Hopper's fp8 tensor cores.
#include "tests/ops/evaluate.h"
#include "tests/support/status_matchers.h"

namespace assay::ops {
namespace {

// Adds 32 products at a time, each cut off 13 bits below the greatest of them and the sum so far.
double TensorCoreSum(std::span<const double> terms) {
  double sum = 0;
  for (; !terms.empty(); terms = terms.subspan(std::min<size_t>(32, terms.size()))) {
    Reals addends(terms.begin(), terms.begin() + std::min<ptrdiff_t>(32, std::ssize(terms)));
    addends.push_back(sum);
    const double greatest =
        std::abs(std::ranges::max(addends, {}, [](double x) { return std::abs(x); }));
    const double step = greatest > 0 ? std::ldexp(1, std::ilogb(greatest) - 13) : 1;
    sum = 0;
    for (const double addend : addends) sum += std::trunc(addend / step) * step;
  }
  return sum;
}

// Whether a kernel that moves its sum to float32 every `run` terms fails on the longest sums.
bool FailsOnLongSums(int64_t run, std::optional<double> compute = std::nullopt) {
  const Operator& op = *FindOperator("scaled_matmul");
  const std::vector<Variant> variants = Sweep(op, DType::kFloat8E4M3).value();
  int tried = 0;
  for (const Variant& variant : variants) {
    const Shape& b_shape = variant.inputs[1].type.shape;
    const bool has_two_scales =
        variant.inputs[2].type.elements() * variant.inputs[3].type.elements() == 1;
    if (variant.inputs[0].type.shape[0] != 16 || b_shape[1] > 128 || !has_two_scales) continue;
    Example example = FromVariant(op, DType::kFloat8E4M3, variant).value();
    example.compute_roundoff = compute;
    example.sums_in_float32 = compute.has_value();
    const Reals a = ValuesOf(example.inputs[0]);
    const Reals b = ValuesOf(example.inputs[1]);
    const double scale = ValuesOf(example.inputs[2])[0] * ValuesOf(example.inputs[3])[0];
    const Expected expected = Evaluate(example)[0];
    Reals got = expected.values;
    // The first row is enough.
    for (int64_t column = 0; column < b_shape[1]; ++column) {
      float total = 0;
      for (int64_t first = 0; first < b_shape[0]; first += run) {
        Reals terms;
        for (int64_t k = first; k < std::min(first + run, b_shape[0]); ++k)
          terms.push_back(a[k] * b[k * b_shape[1] + column]);
        total += static_cast<float>(TensorCoreSum(terms));
      }
      got[column] = total * scale;
    }
    if (expected.CountMismatches(got) > 0) return true;
    ++tried;
  }
  EXPECT_GT(tried, 10);
  return false;
}

TEST(TensorCores, PassIfTheSumMovesToFloat32Every128Terms) { EXPECT_FALSE(FailsOnLongSums(128)); }

TEST(TensorCores, NeedADeclaredPrecisionToKeepTheWholeSum) {
  constexpr int64_t kNever = 1 << 30;
  EXPECT_TRUE(FailsOnLongSums(kNever));
  EXPECT_FALSE(FailsOnLongSums(kNever, 0x1p-11));
}

}  // namespace
}  // namespace assay::ops
