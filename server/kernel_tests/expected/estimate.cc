#include "server/kernel_tests/expected/estimate.h"

#include <algorithm>
#include <cmath>

#include "server/kernel_tests/checks/closeness.h"
#include "server/kernel_tests/expected/inner_rounding.h"
#include "server/kernel_tests/expected/recording.h"
#include "server/workload/selection.h"

namespace assay::kernel_tests {
namespace {

double InputsPerElement(const Problem& problem, const TensorType& output) {
  int64_t most = 1;
  for (const TensorType& input : problem.call.inputs) {
    most = std::max(most, input.elements() / std::max<int64_t>(output.elements(), 1));
  }
  return static_cast<double>(most);
}

// A guess at how many terms are summed into one element.
double TermsPerElement(const Problem& problem, const TensorType& output) {
  double terms = InputsPerElement(problem, output);
  for (const TensorType& input : problem.call.inputs) {
    for (const int64_t extent : input.shape) terms = std::max(terms, static_cast<double>(extent));
  }
  return terms;
}

// Whether every value is within `spread` of the first, relative to it.
bool IsNearlyConstant(const ops::Input& input, double spread) {
  constexpr int64_t kBlock = 1 << 12;
  const int64_t elements = input.type().elements();
  const int64_t parts = Parts(input.type().dtype);
  std::vector<double> first(parts);
  std::vector<double> block(kBlock * parts);
  for (int64_t begin = 0; begin < elements; begin += kBlock) {
    const int64_t count = std::min(kBlock, elements - begin);
    input.ReadReals({begin, count}, block.data());
    if (begin == 0) std::copy_n(block.begin(), parts, first.begin());
    for (int64_t i = 0; i < count * parts; ++i) {
      const double mark = first[i % parts];
      if (std::abs(block[i] - mark) > spread * std::abs(mark)) return false;
    }
  }
  return true;
}

// The relative change to an input. It is small enough to cross few of a reference's
// discontinuities, and far above the reference's own rounding error.
constexpr double kNudge = 0x1p-32;

// Multiplies each floating value by 1 + kNudge * r, for a random r of mean 0 and variance 1.
ops::Input Nudged(const ops::Input& wide, uint64_t seed) {
  if (!IsInexact(wide.type().dtype)) return wide;
  return MakeInput(wide.type(), [wide, seed](int64_t begin, int64_t count, void* out) {
    const int64_t parts = Parts(wide.type().dtype);
    auto* reals = static_cast<double*>(out);
    wide.ReadReals({begin, count}, reals);
    for (int64_t i = 0; i < count * parts; ++i) {
      const double unit = static_cast<int64_t>(Mix(seed, begin * parts + i)) * 0x1p-63;
      reals[i] *= 1 + kNudge * std::sqrt(3.0) * unit;
    }
  });
}

// For each element, the root of the sum of (x * dy/dx)^2 over the input elements x.
absl::StatusOr<std::vector<std::vector<double>>> MeasureSensitivity(
    const Function& reference, std::span<const ops::Input> wide, std::span<const ops::Input> plain,
    uint64_t seed) {
  constexpr int kRounds = 8;
  std::vector<std::vector<double>> sums(plain.size());
  for (int round = 0; round < kRounds; ++round) {
    std::vector<ops::Input> nudged;
    for (const ops::Input& input : wide) nudged.push_back(Nudged(input, seed = Mix(seed, round)));
    ASSAY_ASSIGN_OR_RETURN(const std::vector<ops::Input> moved, reference(nudged));
    for (size_t k = 0; k < plain.size(); ++k) {
      const TensorType& type = plain[k].type();
      if (!IsInexact(type.dtype)) continue;
      const auto* before = reinterpret_cast<const double*>(plain[k].held());
      const auto* after = reinterpret_cast<const double*>(moved[k].held());
      sums[k].resize(type.elements());
      for (int64_t i = 0; i < type.elements() * Parts(type.dtype); ++i) {
        const double change = (after[i] - before[i]) / kNudge;
        // A change this large is a jump, such as a broken tie. No rounding error excuses one.
        if (!(std::abs(change) * kNudge < 0x1p-8 * std::max(std::abs(before[i]), 1.0))) continue;
        sums[k][i / Parts(type.dtype)] += change * change / kRounds;
      }
    }
  }
  for (std::vector<double>& output : sums) {
    for (double& sum : output) sum = std::sqrt(sum);
  }
  return sums;
}

bool NeedsSensitivity(const Problem& problem) {
  for (size_t k = 0; k < problem.outputs.size(); ++k) {
    const v1::Tolerance& tolerance = *problem.outputs[k].tolerance;
    const bool derived = !tolerance.has_fixed() && !tolerance.has_preset();
    if (derived && IsInexact(problem.call.outputs[k].dtype)) return true;
  }
  return false;
}

// What more runs of the reference tell about one output. Each part may be empty.
struct Probes {
  // Without it, the output's mean magnitude stands in.
  std::vector<double> sensitivity;
  std::vector<double> inner_rounding;
  // Its values for other draws of the inputs.
  std::vector<double> others;
};

absl::StatusOr<std::vector<Probes>> Probe(const Problem& problem,
                                          std::span<const ops::Input> inputs,
                                          const References& references,
                                          std::span<const ops::Input> wide,
                                          std::span<const ops::Input> plain, uint64_t seed) {
  std::vector<Probes> probes(plain.size());
  ASSAY_ASSIGN_OR_RETURN(auto sensitivity,
                         MeasureSensitivity(references.nearest, wide, plain, seed));
  std::vector<ops::Input> upward;
  std::vector<ops::Input> downward;
  if (references.upward) {
    ASSAY_ASSIGN_OR_RETURN(upward, references.upward(wide));
  }
  if (!upward.empty()) {
    ASSAY_ASSIGN_OR_RETURN(downward, references.downward(wide));
  }
  for (size_t k = 0; k < plain.size(); ++k) {
    probes[k].sensitivity = std::move(sensitivity[k]);
    if (downward.empty() || !IsInexact(plain[k].type().dtype)) continue;
    probes[k].inner_rounding = MeasureInnerRounding(plain[k], upward[k], downward[k],
                                                    TermsPerElement(problem, plain[k].type()));
  }
  ASSAY_ASSIGN_OR_RETURN(const auto draws, OtherDraws(problem, inputs, seed));
  for (const std::vector<ops::Input>& draw : draws) {
    ASSAY_ASSIGN_OR_RETURN(const std::vector<ops::Input> outputs, references.nearest(draw));
    for (size_t k = 0; k < outputs.size(); ++k) {
      if (!IsInexact(outputs[k].type().dtype)) continue;
      std::ranges::copy(AllReals(outputs[k]), std::back_inserter(probes[k].others));
    }
  }
  return probes;
}

void EmitEstimate(const Problem& problem, std::span<const ops::Input> inputs, int output,
                  const ops::Input& values, Probes probes, ops::Expectation& expect) {
  auto& [sensitivity, inner_rounding, others] = probes;
  const TensorType& type = problem.call.outputs[output];
  const ops::Run all = {0, type.elements()};
  if (!IsInexact(type.dtype)) {
    std::vector<int64_t> elements(all.count);
    values.Read(all, elements.data());
    return expect.Exact(output, all, elements.data());
  }
  const std::vector<double> reals = AllReals(values);
  if (!others.empty()) std::ranges::copy(reals, std::back_inserter(others));
  const double typical = MeanMagnitude(others.empty() ? reals : others);
  const EstimatedBounds model(problem, inputs, output, typical);
  std::vector<double> bounds(all.count);
  std::vector<double> scales(inner_rounding.size());
  for (int64_t i = 0; i < all.count; ++i) {
    const double magnitude =
        IsComplex(type.dtype) ? std::hypot(reals[2 * i], reals[2 * i + 1]) : std::abs(reals[i]);
    if (!scales.empty()) scales[i] = magnitude + sensitivity[i] + typical;
    if (!std::isfinite(magnitude)) continue;
    bounds[i] = model.Bound(magnitude, sensitivity.empty() ? typical : sensitivity[i]);
  }
  WidenForInnerRounding(inner_rounding, scales, model.roundoff(), bounds);
  expect.Near(output, all, {reals.data(), bounds.data()});
}

}  // namespace

EstimatedBounds::EstimatedBounds(const Problem& problem, std::span<const ops::Input> inputs,
                                 int output, double typical) {
  const TensorType& type = problem.call.outputs[output];
  // A kernel computes in float64 only if all that it touches is float64.
  double roundoff = std::min(FormatOf(type.dtype).unit_roundoff, 0x1p-24);
  for (const TensorType& input : problem.call.inputs) {
    if (IsInexact(input.dtype) && RealOf(input.dtype) != DType::kFloat64) roundoff = 0x1p-24;
  }
  roundoff_ = roundoff;
  const double declared = ComputeRoundoffOf(*problem.outputs[output].tolerance).value_or(0);
  per_sensitivity_ =
      roundoff * (64 + 16 * std::sqrt(TermsPerElement(problem, type))) + 16 * declared;
  per_magnitude_ = 3 * FormatOf(type.dtype).unit_roundoff;
  // If the terms agree to within the last place of their sum, every addition rounds the same way,
  // so the errors add up instead of cancelling.
  const double drift = InputsPerElement(problem, type) * roundoff / 2;
  const auto is_alike = [&](const ops::Input& input) {
    return !IsInexact(input.type().dtype) || IsNearlyConstant(input, 4 * drift);
  };
  if (drift > per_sensitivity_ && (problem.has_overlaps() || std::ranges::all_of(inputs, is_alike)))
    per_magnitude_ += drift;
  floor_ = 32 * roundoff * typical + 3 * FormatOf(type.dtype).least_subnormal;
}

double MeanMagnitude(std::span<const double> values) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto count = static_cast<double>(std::ranges::count_if(values, is_finite));
  double mean = 0;
  for (const double value : values) mean += is_finite(value) ? std::abs(value) / count : 0;
  return mean;
}

std::vector<double> AllReals(const ops::Input& input) {
  const TensorType& type = input.type();
  std::vector<double> reals(type.elements() * Parts(type.dtype));
  input.ReadReals({0, type.elements()}, reals.data());
  return reals;
}

std::vector<ops::Input> WidenAll(std::span<const ops::Input> inputs) {
  std::vector<ops::Input> wide;
  for (const ops::Input& input : inputs)
    wide.push_back(Converted(input, Widened(input.type().dtype)));
  return wide;
}

absl::StatusOr<std::vector<std::vector<ops::Input>>> OtherDraws(const Problem& problem,
                                                                std::span<const ops::Input> inputs,
                                                                uint64_t seed) {
  constexpr int64_t kEnoughValues = 16;
  int64_t values = 0;
  std::vector<size_t> generated;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& spec = problem.inputs[i];
    if (!IsInexact(spec.type.dtype)) continue;
    values = std::max(values, spec.type.elements());
    if (std::holds_alternative<TensorSpec::Generated>(spec.source)) generated.push_back(i);
  }
  std::vector<std::vector<ops::Input>> draws;
  if (values == 0 || generated.empty()) return draws;
  for (int64_t seen = values; seen < kEnoughValues; seen += values) {
    std::vector<ops::Input> draw(inputs.begin(), inputs.end());
    for (const size_t i : generated) {
      ASSAY_ASSIGN_OR_RETURN(draw[i], Materialize(problem.inputs[i], seed = Mix(seed, i)));
    }
    draws.push_back(WidenAll(draw));
  }
  return draws;
}

absl::Status EstimateOutputs(const Problem& problem, std::span<const ops::Input> inputs,
                             const References& references, const GivenValues& given, uint64_t seed,
                             ops::Expectation& expect) {
  std::vector<ops::Input> plain;
  std::vector<Probes> probes(problem.outputs.size());
  if (references.nearest) {
    const std::vector<ops::Input> wide = WidenAll(inputs);
    ASSAY_ASSIGN_OR_RETURN(plain, references.nearest(wide));
    if (NeedsSensitivity(problem)) {
      ASSAY_ASSIGN_OR_RETURN(probes, Probe(problem, inputs, references, wide, plain, seed));
    }
  }
  for (int k = 0; k < std::ssize(problem.outputs); ++k) {
    if (!given[k] && !references.nearest) continue;
    EmitEstimate(problem, inputs, k, given[k] ? *given[k] : plain[k], std::move(probes[k]), expect);
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
