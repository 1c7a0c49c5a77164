#include "server/kernel_tests/judge/stray_access.h"

#include "server/kernel_tests/checks/memory.h"

namespace assay::kernel_tests {
namespace {

v1::Check FenceWasHit(std::span<const StagedCall::Tensor> tensors, size_t index,
                      const Problem& problem) {
  static constexpr char kHow[] = "the kernel read or wrote {}, and hit the unmapped memory there";
  if (index == tensors.size()) {
    return FailedCheck(fmt::format(kHow, "past the end of its workspace"), "workspace");
  }
  const Placement& at = tensors[index].placement;
  const std::string& name = NameOf(tensors[index], problem);
  const char* side = at.buffer_begin == at.offset ? "before the start" : "past the end";
  return FailedCheck(
      fmt::format(kHow, fmt::format("{} of {}, which is {}", side, name, TypeText(at.type))), name);
}

}  // namespace

absl::Status TraceStrayAccess(const JudgeContext& judge, const Target& target,
                              const Problem& problem, Invocation invocation, Evidence& evidence) {
  const std::vector<StagedCall::Tensor> tensors = *std::exchange(evidence.at_illegal_address, {});
  if (!invocation.detectors.contains(Detector::kFence)) return absl::OkStatus();
  const auto blame = [&](v1::Check check) {
    evidence.checks.Retract(CheckId::kCrash);
    evidence.checks.Add(CheckId::kBounds, std::move(check));
    return absl::OkStatus();
  };
  // First with every tensor between bands, which show just where a near write lands.
  for (int fenced = -1; fenced <= std::ssize(tensors); ++fenced) {
    invocation.only_on_fence = fenced;
    Evidence again;
    ASSAY_RETURN_IF_ERROR(Launch(judge, target, problem, invocation, again).status());
    if (again.at_illegal_address && fenced >= 0)
      return blame(FenceWasHit(tensors, fenced, problem));
    if (again.checks.ok()) continue;
    if (Is(*again.checks.FirstFailure(), CheckId::kBounds))
      return blame(*again.checks.FirstFailure());
    if (!again.checks.Failed(CheckId::kInputs)) break;
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
