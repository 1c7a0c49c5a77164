#include "server/kernel_tests/judge/lower_precision.h"

#include <algorithm>

#include "proto/names.h"
#include "server/kernel_tests/checks/closeness.h"
#include "server/kernel_tests/judge/attempt.h"

namespace assay::kernel_tests {
namespace {

// The finest comes first.
std::vector<v1::Tolerance::Compute> PrecisionsBelow(DType dtype) {
  switch (RealOf(dtype)) {
    case DType::kFloat32:
      return {v1::Tolerance::COMPUTE_TF32, v1::Tolerance::COMPUTE_FLOAT16,
              v1::Tolerance::COMPUTE_BFLOAT16};
    case DType::kFloat16:
      return {v1::Tolerance::COMPUTE_FLOAT16};
    case DType::kBFloat16:
      return {v1::Tolerance::COMPUTE_BFLOAT16};
    default:
      return {};
  }
}

bool IsAboutAccuracy(const v1::Check& check) {
  return check.passed() || Is(check, CheckId::kValues) || Is(check, CheckId::kAccuracy) ||
         Is(check, CheckId::kGradient);
}

bool PassesUnder(const v1::Tolerance& tolerance, const Trial& failed, const Setting& setting) {
  Problem problem = failed.problem();
  for (OutputSpec& output : problem.outputs) {
    if (!output.tolerance->has_fixed() && !output.tolerance->has_preset())
      output.tolerance = &tolerance;
  }
  Trial trial(failed.judge(), failed.plan(), problem, failed.seed(), /*reused=*/false);
  const absl::StatusOr<Evidence> evidence = Attempt(trial, setting, {failed.plan().timeout});
  return evidence.ok() && evidence->passed();
}

}  // namespace

void SuggestLowerPrecision(const Trial& failed, const Setting& setting, double relative_error,
                           v1::CaseResult& result) {
  const v1::Tolerance& own = failed.plan().context.test.tolerance();
  if (own.has_fixed() || own.has_preset() || !std::ranges::all_of(result.checks(), IsAboutAccuracy))
    return;
  const std::vector precisions = PrecisionsBelow(failed.problem().call.dtype);
  for (const v1::Tolerance::Compute compute : precisions) {
    v1::Tolerance lower;
    lower.set_compute(compute);
    // On a long sum, a low precision's bound also admits results that are plainly wrong. So the
    // errors must be of a few roundings, and of one for a precision that is further off.
    const double roundings = compute == precisions.front() ? 6 : 1;
    const bool is_near = relative_error <= roundings * *ComputeRoundoffOf(lower);
    if (compute <= own.compute() || !is_near || !PassesUnder(lower, failed, setting)) continue;
    const std::string remedy = fmt::format(
        "; as accurate as {}: if that is meant, pass `--compute {}`",
        compute == v1::Tolerance::COMPUTE_TF32 ? "TF32"
                                               : fmt::format("arithmetic in {}", Name(compute)),
        Name(compute));
    result.set_passes_with_compute(compute);
    result.mutable_reason()->append(remedy);
    result.mutable_checks(0)->mutable_message()->append(remedy);
    return;
  }
}

}  // namespace assay::kernel_tests
