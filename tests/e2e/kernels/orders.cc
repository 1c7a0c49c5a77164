// Long sums in float32, in the orders that sound kernels use. -D ORDER=kSerial picks one.
// -D SCALE=1.001 or -D DROP=8 plants a fault that lies within the worst-case bound.
#include <algorithm>
#include <assay/kernel.hpp>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#ifndef ORDER
#define ORDER kSerial
#endif
#ifndef SCALE
#define SCALE 1
#endif
#ifndef DROP
#define DROP 0
#endif

namespace {

enum Order : uint8_t { kSerial, kPairwise, kSplit, kAtomics, kAmpere, kHopper };

// Exact, as a product is inside a fused multiply-add or a tensor core.
using Terms = std::span<const double>;

float Serial(Terms terms) {
  float sum = 0;
  for (const double term : terms) sum += static_cast<float>(term);
  return sum;
}

float Pairwise(Terms terms) {
  if (terms.size() <= 2) return Serial(terms);
  return Pairwise(terms.first(terms.size() / 2)) + Pairwise(terms.subspan(terms.size() / 2));
}

float Split(Terms terms) {
  const size_t part = terms.size() / 7 + 1;
  float sum = 0;
  for (size_t at = 0; at < terms.size(); at += part)
    sum += Serial(terms.subspan(at, std::min(part, terms.size() - at)));
  return sum;
}

// One term at a time, in a scattered order.
float Atomics(Terms terms) {
  constexpr size_t kPrime = 1'000'003;
  float sum = 0;
  for (size_t i = 0; i < terms.size(); ++i)
    sum += static_cast<float>(terms[i * kPrime % terms.size()]);
  return sum;
}

// After Fasi, Higham, Mikaitis and Pranesh (2021): a block's products and the accumulator are
// aligned to the greatest and cut off after `bits`, and their sum is truncated.
float TensorCore(Terms terms, size_t block, int bits) {
  double sum = 0;
  for (size_t at = 0; at < terms.size(); at += block) {
    const Terms some = terms.subspan(at, std::min(block, terms.size() - at));
    double greatest = std::abs(sum);
    for (const double term : some) greatest = std::max(greatest, std::abs(term));
    if (greatest == 0) continue;
    const double place = std::ldexp(1.0, std::ilogb(greatest) + 1 - bits);
    double places = std::trunc(sum / place);
    for (const double term : some) places += std::trunc(term / place);
    const auto nearest = static_cast<float>(places * place);
    sum = std::abs(nearest) > std::abs(places * place) ? std::nextafter(nearest, 0.0F) : nearest;
  }
  return static_cast<float>(sum);
}

template <typename Term>
float Add(int64_t count, Order order, Term term) {
  static std::vector<double> terms;
  terms.resize(count);
  for (int64_t i = 0; i < count; ++i) terms[i] = term(i);
  if (order == kAmpere) return TensorCore(terms, 8, 25);
  if (order == kHopper) return TensorCore(terms, 16, 26);
  if (order == kPairwise) return Pairwise(terms);
  if (order == kSplit) return Split(terms);
  return order == kAtomics ? Atomics(terms) : Serial(terms);
}

// Only products go through tensor cores.
constexpr Order kPlainOrder = ORDER >= kAmpere ? kSerial : ORDER;

template <typename Body>
AssayStatus Run(const AssayCall* call, Body body) {
  return assay::Dispatch<float, assay::Half>(call, call->inputs[0].dtype, [&]<typename T>() {
    const auto input = [&](int i) { return static_cast<const T*>(call->inputs[i].data); };
    const assay::View<T> out(call->outputs[0]);
    body(input, [&](int64_t i, float value) { out[i] = T(value * static_cast<float>(SCALE)); });
    return ASSAY_OK;
  });
}

}  // namespace

// Each entry takes contiguous matrices, or one head, and reduces the last axis.
ASSAY_EXPORT AssayStatus sum(const AssayCall* call) {
  return Run(call, [&](auto input, auto store) {
    const int64_t length = call->inputs[0].shape[1];
    for (int64_t row = 0; row < call->inputs[0].shape[0]; ++row) {
      const auto* x = input(0) + row * length;
      store(row, Add(length - DROP, kPlainOrder, [&](int64_t i) { return double{x[i]}; }));
    }
  });
}

ASSAY_EXPORT AssayStatus rms_norm(const AssayCall* call) {
  return Run(call, [&](auto input, auto store) {
    const int64_t length = call->inputs[0].shape[1];
    for (int64_t row = 0; row < call->inputs[0].shape[0]; ++row) {
      const auto* x = input(0) + row * length;
      const float squares =
          Add(length - DROP, kPlainOrder, [&](int64_t i) { return double{x[i]} * x[i]; });
      const float scale = 1 / std::sqrt(squares / static_cast<float>(length) + 1e-5F);
      for (int64_t i = 0; i < length; ++i) store(row * length + i, x[i] * scale * input(1)[i]);
    }
  });
}

ASSAY_EXPORT AssayStatus softmax(const AssayCall* call) {
  return Run(call, [&](auto input, auto store) {
    const int64_t length = call->inputs[0].shape[1];
    for (int64_t row = 0; row < call->inputs[0].shape[0]; ++row) {
      const auto* x = input(0) + row * length;
      const float peak = *std::max_element(x, x + length);
      const auto weight = [&](int64_t i) { return std::exp(x[i] - peak); };
      const float total = Add(length - DROP, kPlainOrder, weight);
      for (int64_t i = 0; i < length; ++i) store(row * length + i, weight(i) / total);
    }
  });
}

ASSAY_EXPORT AssayStatus matmul(const AssayCall* call) {
  return Run(call, [&](auto input, auto store) {
    const int64_t depth = call->inputs[1].shape[0];
    const int64_t width = call->inputs[1].shape[1];
    for (int64_t i = 0; i < assay_numel(call->outputs); ++i) {
      const auto* a = input(0) + i / width * depth;
      const auto* b = input(1) + i % width;
      store(i, Add(depth - DROP, ORDER, [&](int64_t k) { return double{a[k]} * b[k * width]; }));
    }
  });
}

ASSAY_EXPORT AssayStatus attention(const AssayCall* call) {
  return Run(call, [&](auto input, auto store) {
    const int64_t keys = call->inputs[1].shape[2] - DROP;
    const int64_t depth = call->inputs[0].shape[3];
    const auto scale = static_cast<float>(assay::FloatAttr(call, "scale"));
    std::vector<float> weights(keys);
    for (int64_t row = 0; row < call->inputs[0].shape[2]; ++row) {
      const auto* q = input(0) + row * depth;
      for (int64_t j = 0; j < keys; ++j) {
        const auto* k = input(1) + j * depth;
        weights[j] = scale * Add(depth, ORDER, [&](int64_t d) { return double{q[d]} * k[d]; });
      }
      const float peak = std::ranges::max(weights);
      for (float& weight : weights) weight = std::exp(weight - peak);
      const float total = Add(keys, kPlainOrder, [&](int64_t j) { return weights[j]; });
      for (int64_t d = 0; d < depth; ++d) {
        const auto* v = input(2) + d;
        const auto term = [&](int64_t j) { return double{weights[j]} * v[j * depth]; };
        store(row * depth + d, Add(keys, ORDER, term) / total);
      }
    }
  });
}
