#include <algorithm>
#include <bit>

#include "server/ops/rules/rules.h"
#include "tensor/convert.h"
#include "tests/ops/algorithms.h"

namespace assay::ops {
namespace {

enum class Habit : uint8_t {
  kPlain,
  kTruncatedSums,
  kTf32,
  kNarrowSums,
  kNarrowScores,
  kMaskFromTheEnd,
  kHeadsInterleaved,
};

float Tf32(float x) { return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0x1fffU); }

float AddProduct(Habit habit, DType dtype, float sum, float a, float b) {
  if (habit == Habit::kTf32) return sum + Tf32(a) * Tf32(b);
  if (habit == Habit::kNarrowSums) return RoundTo(dtype, sum + a * b);
  if (habit != Habit::kTruncatedSums) return sum + a * b;
  const double exact = sum + static_cast<double>(a) * b;
  const auto nearest = static_cast<float>(exact);
  return std::abs(nearest) > std::abs(exact) ? std::nextafter(nearest, 0.0F) : nearest;
}

std::optional<Floats> Matmul(Habit habit, const Call& call, const std::vector<Floats>& inputs) {
  if (call.inputs[0].rank() != 2 || call.inputs[1].rank() != 2) return std::nullopt;
  const int64_t depth = call.inputs[1].shape[0];
  const int64_t width = call.inputs[1].shape[1];
  Floats out(call.outputs[0].elements());
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    for (int64_t k = 0; k < depth; ++k) {
      out[i] = AddProduct(habit, call.dtype, out[i], inputs[0][i / width * depth + k],
                          inputs[1][k * width + i % width]);
    }
  }
  return out;
}

// The online form, with probabilities rounded to the dtype.
std::optional<Floats> Attention(Habit habit, const Call& call, const std::vector<Floats>& inputs) {
  const Shape& q = call.inputs[0].shape;
  const Shape& v = call.inputs[2].shape;
  const auto scale = static_cast<float>(AttrOf<double>(call, "scale"));
  Floats out(call.outputs[0].elements());
  for (int64_t row = 0; row < q[0] * q[1] * q[2]; ++row) {
    const int64_t head = row / q[2] % q[1];
    const int64_t key_head = habit == Habit::kHeadsInterleaved ? head % v[1] : head / (q[1] / v[1]);
    const int64_t first = (row / q[2] / q[1] * v[1] + key_head) * v[2];
    const int64_t lead = habit == Habit::kMaskFromTheEnd ? std::max<int64_t>(v[2] - q[2], 0) : 0;
    const int64_t seen =
        AttrOf<int64_t>(call, "causal") != 0 ? std::min(row % q[2] + lead + 1, v[2]) : v[2];
    const std::span<float> sums = std::span(out).subspan(row * v[3], v[3]);
    float peak = std::numeric_limits<float>::lowest();
    float total = 0;
    for (int64_t key = first; key < first + seen; ++key) {
      float score = 0;
      for (int64_t d = 0; d < q[3]; ++d) {
        score += scale * inputs[0][row * q[3] + d] * inputs[1][key * q[3] + d];
      }
      if (habit == Habit::kNarrowScores) score = RoundTo(call.dtype, score);
      const float rescale = std::exp(peak - std::max(peak, score));
      peak = std::max(peak, score);
      total = total * rescale + std::exp(score - peak);
      const float weight = RoundTo(call.dtype, std::exp(score - peak));
      for (int64_t d = 0; d < v[3]; ++d) {
        sums[d] =
            AddProduct(habit, call.dtype, sums[d] * rescale, weight, inputs[2][key * v[3] + d]);
      }
    }
    for (float& sum : sums) sum /= total;
  }
  return out;
}

}  // namespace

std::vector<Algorithm> ProductAlgorithms() {
  const auto matmul = [](Habit habit) { return std::bind_front(Matmul, habit); };
  const auto attention = [](Habit habit) { return std::bind_front(Attention, habit); };
  using enum Algorithm::Verdict;
  return {{"matmul", "in_order", kSound, matmul(Habit::kPlain)},
          {"matmul", "truncated_sums", kSound, matmul(Habit::kTruncatedSums)},
          {"matmul", "narrow", kCarelessIn16Bits, matmul(Habit::kNarrowSums)},
          {"matmul", "tf32", kCarelessIn32Bits, matmul(Habit::kTf32)},
          {"attention", "online", kSound, attention(Habit::kPlain)},
          {"attention", "narrow", kCarelessIn16Bits, attention(Habit::kNarrowSums)},
          {"attention", "narrow_scores", kCarelessIn16Bits, attention(Habit::kNarrowScores)},
          {"attention", "mask_from_the_end", kCareless, attention(Habit::kMaskFromTheEnd)},
          {"attention", "heads_interleaved", kCareless, attention(Habit::kHeadsInterleaved)}};
}

}  // namespace assay::ops
