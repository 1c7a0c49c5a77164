#include "server/kernel_tests/plan/footprint.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "server/kernel_tests/distribution/distribution.h"
#include "server/kernel_tests/stage/placement.h"

namespace assay::kernel_tests {
namespace {

double WidenedBytes(const TensorType& type) {
  return static_cast<double>(type.elements()) * sizeof(double) * Parts(type.dtype);
}

absl::Status CheckReferenceCost(const Problem& problem, const Limits& limits) {
  if (!problem.refusal.ok() || problem.op == nullptr || !problem.op->flops) return absl::OkStatus();
  const auto billions =
      static_cast<int64_t>(std::min(std::ceil(problem.op->flops(problem.call) / 1e9), 0x1p62));
  if (billions <= limits.max_reference_gigaflops) return absl::OkStatus();
  return ResourceExhausted(
      "inputs: a case's reference takes {} billion operations, and max_reference_gigaflops is {}",
      Grouped(billions), Grouped(limits.max_reference_gigaflops));
}

absl::Status CheckFootprint(const Footprint& footprint, const Limits& limits) {
  if (footprint.host_bytes <= static_cast<double>(limits.max_case_bytes)) return absl::OkStatus();
  return ResourceExhausted("inputs: a case needs {} with its copies, and max_case_bytes is {}",
                           BytesText(static_cast<int64_t>(std::min(footprint.host_bytes, 0x1p62))),
                           BytesText(limits.max_case_bytes));
}

}  // namespace

double RecordedBytes(const Problem& problem) {
  const int arrays = problem.op != nullptr && problem.op->has_long_sums ? 3 : 2;
  double bytes = 0;
  for (const TensorType& type : problem.call.outputs) {
    bytes += IsInexact(type.dtype) ? arrays * WidenedBytes(type) : type.bytes();
  }
  return bytes;
}

double ElementsOf(const Problem& problem) {
  double elements = 0;
  for (const auto* types : {&problem.call.inputs, &problem.call.outputs}) {
    for (const TensorType& type : *types) elements += static_cast<double>(type.elements());
  }
  return elements;
}

RaceHunt RaceHuntOf(const Problem& problem) {
  // A smaller case seldom keeps two warps busy, so it cannot race. A random operator is left out
  // because it is launched many times anyway.
  constexpr double kLeastElements = 4096;
  constexpr double kMostLaunches = 8;
  constexpr double kMostKeptBytes = 64 << 20;
  if (!problem.refusal.ok() || problem.is_random() || ElementsOf(problem) < kLeastElements)
    return {};
  double bytes = 1;
  for (const TensorType& type : problem.call.outputs) bytes += type.bytes();
  const int launches = static_cast<int>(std::min(kMostLaunches, kMostKeptBytes / bytes));
  return {launches, launches * bytes};
}

std::span<const v1::Layout> LayoutsOf(const TestPlan& plan, const Problem& problem) {
  const auto is_large = [](const TensorType& type) { return type.elements() > int64_t{1} << 31; };
  const bool large = IsSwept(plan.context) && (std::ranges::any_of(problem.call.inputs, is_large) ||
                                               std::ranges::any_of(problem.call.outputs, is_large));
  return std::span(plan.layouts).first(large ? 1 : plan.layouts.size());
}

Footprint FootprintOf(const TestPlan& plan, const Problem& problem, const v1::RunOptions& options) {
  if (!problem.refusal.ok()) return {};
  const v1::KernelTest& test = plan.context.test;
  const std::span<const v1::Layout> layouts = LayoutsOf(plan, problem);
  const auto has = [&](v1::Layout layout) { return std::ranges::count(layouts, layout) > 0; };
  const bool scattered =
      has(v1::LAYOUT_STRIDED) || has(v1::LAYOUT_TRANSPOSED) || has(v1::LAYOUT_BROADCAST);
  const bool in_place = std::ranges::any_of(
      problem.outputs, [](const OutputSpec& output) { return output.in_place_of.has_value(); });
  const bool reloaded = in_place || std::ranges::count(plan.modes, v1::MODE_GRAPH) > 0;
  // The reference kernel's arena, and the judge's plain, perturbed and summed copies.
  const int widened_copies = test.has_reference() || (problem.forward && !problem.op) ? 4 : 0;

  Footprint bytes;
  for (const TensorType& type : problem.call.inputs) {
    const double span = has(v1::LAYOUT_STRIDED) ? MostStridedBytes(type) : type.bytes();
    const double held = type.bytes() <= kMostHeldBytes ? 2.0 * type.bytes() : 0;
    bytes.device_bytes += span;
    bytes.host_bytes += span * (1 + (reloaded ? 1 : 0) + (scattered ? 2 : 0)) + held +
                        widened_copies * WidenedBytes(type);
  }
  for (const TensorType& type : problem.call.outputs) {
    double copies = test.deterministic() ? 3 : 1;
    if (problem.is_random()) copies = CallsToJudge(type) + 1;
    if (in_place && scattered)
      copies *= 1 + MostStridedBytes(type) / std::max<int64_t>(type.bytes(), 1);
    if (test.consistent() || test.has_verify()) copies *= 2;
    bytes.device_bytes += type.bytes();
    bytes.host_bytes +=
        copies * type.bytes() + type.elements() / 8.0 + widened_copies * WidenedBytes(type);
  }
  const double recorded = RecordedBytes(problem);
  if (recorded <= kMostRecordedBytes || options.dumps() != v1::RunOptions::DUMPS_NONE) {
    bytes.host_bytes += recorded;
  }
  return bytes;
}

absl::Status CheckLimits(const TestPlan& plan, const Problem& problem,
                         const v1::RunOptions& options, const Limits& limits) {
  ASSAY_RETURN_IF_ERROR(CheckFootprint(FootprintOf(plan, problem, options), limits));
  return CheckReferenceCost(problem, limits);
}

}  // namespace assay::kernel_tests
