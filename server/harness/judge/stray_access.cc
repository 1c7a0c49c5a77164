#include "server/harness/judge/stray_access.h"

#include "server/harness/checks/memory.h"

namespace assay::harness {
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

absl::Status TraceStrayAccess(const Session& session, const Target& target, const Problem& problem,
                              Invocation invocation, Outcome& outcome) {
  const std::vector<StagedCall::Tensor> tensors = *std::exchange(outcome.at_illegal_address, {});
  if (!invocation.detectors.contains(Detector::kFence)) return absl::OkStatus();
  const auto blame = [&](v1::Check check) {
    outcome.checks.Retract("crash");
    outcome.checks.Add("bounds", std::move(check));
    return absl::OkStatus();
  };
  // First with every tensor between bands, which show just where a near write lands.
  for (int fenced = -1; fenced <= std::ssize(tensors); ++fenced) {
    invocation.only_on_fence = fenced;
    Outcome again;
    ASSAY_RETURN_IF_ERROR(Launch(session, target, problem, invocation, again).status());
    if (again.at_illegal_address && fenced >= 0)
      return blame(FenceWasHit(tensors, fenced, problem));
    if (again.checks.ok()) continue;
    if (again.checks.FirstFailure()->name() == "bounds") return blame(*again.checks.FirstFailure());
    if (!again.checks.Failed("inputs")) break;
  }
  return absl::OkStatus();
}

}  // namespace assay::harness
