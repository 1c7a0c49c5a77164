// Runs a sampler written as a function, the way the judge runs a random kernel.
#ifndef ASSAY_TESTS_KERNEL_TESTS_DISTRIBUTION_SAMPLER_H_
#define ASSAY_TESTS_KERNEL_TESTS_DISTRIBUTION_SAMPLER_H_

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "server/kernel_tests/distribution/distribution.h"
#include "server/kernel_tests/generate/generate.h"
#include "server/kernel_tests/generate/keyed.h"
#include "tensor/convert.h"
#include "tensor/float_grid.h"

namespace assay::kernel_tests {

struct Stream {
  uint64_t seed;
  uint64_t offset;

  // In [0, 1), from the given counter of this call.
  double At(int64_t counter, int bits = 24) const {
    return std::ldexp(KeyedBits(KeyedBits(seed, 0), offset + counter) >> (64 - bits), -bits);
  }
  // By Box and Muller's method in float32.
  float NormalAt(int64_t counter) const {
    return std::sqrt(-2 * std::log(1 - static_cast<float>(At(2 * counter)))) *
           std::cos(2 * std::numbers::pi_v<float> * static_cast<float>(At(2 * counter + 1)));
  }
};

// Gives one part of the output, which is then rounded to nearest.
using Sampler = std::function<double(Stream stream, int64_t part)>;

class Sample {
 public:
  Sample(const ops::Law& law, const TensorType& type, std::vector<ops::Input> inputs,
         const Sampler& sampler, uint64_t seed)
      : law_(law),
        type_(type),
        inputs_(std::move(inputs)),
        outputs_(law.fixed_seed != 0 ? 1 : CallsToJudge(type)) {
    std::vector<double> reals(type.elements() * Parts(type.dtype));
    for (size_t call = 0; call < outputs_.size(); ++call) {
      const bool is_last = call > 1 && call == outputs_.size() - 1;
      const Stream stream = {2 * seed + (is_last ? 1 : 0), is_last ? 0 : call << 40};
      for (size_t i = 0; i < reals.size(); ++i) reals[i] = sampler(stream, i);
      outputs_[call].resize(type.bytes());
      FromReals(type.dtype, reals.data(), type.elements(), outputs_[call].data());
      calls_.push_back(outputs_[call].data());
    }
  }

  Draws draws() const { return {law_, type_, inputs_, calls_}; }
  v1::Check Judge() const { return CheckDistribution(draws()); }

 private:
  ops::Law law_;
  TensorType type_;
  std::vector<ops::Input> inputs_;
  std::vector<std::vector<std::byte>> outputs_;
  std::vector<const std::byte*> calls_;
};

inline double RoundDown(DType dtype, double value) {
  return ValueOfOrdinal(dtype, OrdinalAtOrBelow(dtype, value));
}

// `unit` gives numbers in [0, 1), which are scaled in float32 or float64 and clamped.
inline Sample UniformSample(const TensorType& type, ops::UniformLaw law, const Sampler& unit,
                            uint64_t seed = 0, bool round_down = false) {
  const DType dtype = type.dtype;
  const double least = ValueOfOrdinal(dtype, OrdinalAtOrAbove(dtype, law.min));
  const double greatest = ValueOfOrdinal(dtype, OrdinalAtOrAbove(dtype, law.max) - 1);
  const auto sampler = [&](Stream stream, int64_t i) {
    const double u = unit(stream, i);
    const double value = dtype == DType::kFloat64
                             ? std::lerp(law.min, law.max, u)
                             : std::lerp(static_cast<float>(law.min), static_cast<float>(law.max),
                                         static_cast<float>(u));
    return std::clamp(round_down ? RoundDown(dtype, value) : value, least, greatest);
  };
  return {{law}, type, {}, sampler, seed};
}

inline double FairUnit(Stream stream, int64_t i) { return stream.At(i); }

inline ops::Input Generated(const TensorType& type, const ops::Fill& fill, uint64_t seed = 5) {
  return ops::Input::Held(type, MakeGenerator(fill, type, seed));
}

inline std::vector<ops::Input> Scalars(DType dtype, double mean, double std) {
  return {Generated({dtype, {}}, {ops::Fill::Constant{std::complex<double>(mean)}}),
          Generated({DType::kFloat64, {}}, {ops::Fill::Constant{std::complex<double>(std)}})};
}

inline Sample StandardSample(const TensorType& type, const Sampler& sampler, uint64_t seed = 0) {
  return {{ops::NormalLaw{}}, type, Scalars(type.dtype, 0, 1), sampler, seed};
}

MATCHER(Passes, "") {
  *result_listener << arg.message();
  return arg.passed();
}

MATCHER_P(FailsSaying, text, "") {
  *result_listener << arg.message();
  return !arg.passed() && arg.message().find(text) != std::string::npos;
}

}  // namespace assay::kernel_tests

#endif  // ASSAY_TESTS_KERNEL_TESTS_DISTRIBUTION_SAMPLER_H_
