#include "server/kernel_tests/checks/conduct.h"

#include <assay/kernel.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "proto/names.h"
#include "server/kernel_tests/checks/memory.h"

namespace assay::kernel_tests {
namespace {

std::string Clipped(const std::string& bytes) { return bytes.substr(0, 2000); }

int64_t DistanceFrom(const Placement& at, int64_t offset) {
  return std::max(at.offset - offset, offset - at.end());
}

void CheckDeath(const Observation& seen, const StagedCall& staged, const Problem& problem,
                Checks& checks) {
  const wire::Crash& crash = seen.reply.crash();
  const int64_t offset = crash.offset();
  constexpr int64_t kFarthest = int64_t{1} << 60;
  const bool plausible = offset > -kFarthest && offset < kFarthest;
  if (crash.place() == wire::Crash::PLACE_ARENA && plausible && !staged.tensors().empty()) {
    const StagedCall::Tensor& nearest = *std::ranges::min_element(
        staged.tensors(), {},
        [&](const auto& tensor) { return DistanceFrom(tensor.placement, offset); });
    const Placement& at = nearest.placement;
    if (offset < at.offset || offset >= at.end()) {
      return checks.Fail(CheckId::kBounds,
                         fmt::format("the kernel read or wrote {} ({})",
                                     DescribeStray(nearest, problem, offset), seen.cause),
                         NameOf(nearest, problem));
    }
  }
  if (crash.place() == wire::Crash::PLACE_WORKSPACE) {
    return checks.Fail(CheckId::kBounds,
                       fmt::format("the kernel read or wrote byte {} of a workspace of {} ({})",
                                   offset, Counted(crash.bytes(), "byte"), seen.cause),
                       "workspace");
  }
  if (crash.place() == wire::Crash::PLACE_ALLOCATION) {
    return checks.Fail(
        CheckId::kBounds,
        fmt::format("the kernel read or wrote byte {} of a tensor of {} that it allocated ({})",
                    offset, Counted(crash.bytes(), "byte"), seen.cause));
  }
  std::string message = seen.cause;
  if (crash.place() == wire::Crash::PLACE_STACK) {
    message += ", in a stack overflow: look for a large local array or endless recursion";
  }
  if (crash.place() == wire::Crash::PLACE_ELSEWHERE) {
    message += offset >= 0 && offset < 4096 ? ", through a null pointer" : ", far from any tensor";
  }
  checks.Fail(CheckId::kCrash, std::move(message));
}

void CheckReportedType(const wire::TensorType& reported, const TensorType& type,
                       const std::string& name, std::string_view giver, Checks& checks) {
  const std::optional<DType> dtype = FromDlType({reported.code(), reported.bits()});
  const Shape shape(reported.shape().begin(),
                    reported.shape().begin() + std::min(reported.shape_size(), 2 * kMaxRank));
  checks.Pass(CheckId::kDType);
  checks.Pass(CheckId::kShape);
  if (dtype != type.dtype) {
    checks.Fail(CheckId::kDType,
                fmt::format("{} gives {} the dtype {}, not {}", giver, name,
                            dtype ? Name(*dtype) : "(unknown)", Name(type.dtype)),
                name);
  }
  if (shape != type.shape) {
    checks.Fail(CheckId::kShape,
                fmt::format("{} gives {} the shape {}, not {}", giver, name, ShapeText(shape),
                            ShapeText(type.shape)),
                name);
  }
}

// `what` says who refused and how; it is empty if nobody did.
void CheckRefusal(v1::ErrorKind kind, const std::string& what, const ErrorKinds& expected,
                  Checks& checks) {
  if (expected.empty() ? what.empty() : std::ranges::count(expected, int{kind}) > 0) {
    return checks.Pass(CheckId::kError);
  }
  if (expected.empty()) return checks.Fail(CheckId::kError, what);
  std::vector<std::string_view> names;
  for (const int wanted : expected) names.push_back(Name(static_cast<v1::ErrorKind>(wanted)));
  checks.Fail(CheckId::kError, fmt::format("expected {}, but {}", fmt::join(names, " or "),
                                           what.empty() ? "the call was accepted" : what));
}

void AddConductChecks(const Observation& seen, const StagedCall& staged,
                      const Invocation& invocation, const Problem& problem, Checks& checks) {
  if (seen.ending == Observation::kTimedOut) return checks.Fail(CheckId::kTimeout, seen.cause);
  if (seen.ending == Observation::kSanitizer) return checks.Fail(CheckId::kSanitizer, seen.cause);
  if (seen.ending == Observation::kDied) return CheckDeath(seen, staged, problem, checks);

  const wire::Reply& reply = seen.reply;
  const auto check = [&](CheckId id, const std::string& problem_seen) {
    problem_seen.empty() ? checks.Pass(id) : checks.Fail(id, Clipped(problem_seen));
  };
  checks.Pass(CheckId::kTimeout);
  check(CheckId::kCrash, reply.load_error());
  check(CheckId::kCrash, reply.device_error());
  check(CheckId::kState, reply.leaked_state());
  if (invocation.arrangement.graph || !reply.capture_error().empty()) {
    check(CheckId::kCapture, reply.capture_error());
  }
  if (!reply.workspace_overrun().empty()) {
    checks.Fail(CheckId::kBounds, Clipped(reply.workspace_overrun()), "workspace");
  }
  if (!reply.allocation_overrun().empty())
    checks.Fail(CheckId::kBounds, Clipped(reply.allocation_overrun()));
  // A kernel that refuses a call must still not write out of bounds. This cannot be checked on a
  // GPU, because nothing is copied back after a refusal.
  if (reply.status() != ASSAY_OK && !invocation.arrangement.cuda) {
    CheckBounds(staged, problem, checks);
  }
  const int reported = std::min<int>(reply.output_types_size(), std::ssize(invocation.outputs));
  for (int i = 0; i < reported; ++i) {
    CheckReportedType(reply.output_types(i), invocation.outputs[i].type, problem.outputs[i].name,
                      staged.request().has_python() ? "the function" : invocation.entry + "_shape",
                      checks);
  }
}

}  // namespace

bool CheckConduct(const Observation& seen, const StagedCall& staged, const Invocation& invocation,
                  const Problem& problem, Checks& checks) {
  const int failures_before = checks.failure_count();
  AddConductChecks(seen, staged, invocation, problem, checks);
  return checks.failure_count() == failures_before;
}

bool IsUnsupported(const Observation& seen) { return seen.reply.status() == ASSAY_UNSUPPORTED; }

void CheckKernelRefusal(const wire::Reply& reply, const ErrorKinds& expected, Checks& checks) {
  v1::ErrorKind kind = v1::ERROR_KIND_UNSPECIFIED;
  if (reply.status() == ASSAY_VALUE_ERROR) kind = v1::ERROR_KIND_VALUE_ERROR;
  if (reply.status() == ASSAY_TYPE_ERROR) kind = v1::ERROR_KIND_TYPE_ERROR;
  if (reply.status() == ASSAY_INDEX_ERROR) kind = v1::ERROR_KIND_INDEX_ERROR;
  std::string what;
  if (reply.status() != ASSAY_OK) {
    std::string status(Name(kind));
    if (status.empty()) {
      status = reply.status() == ASSAY_FAILED
                   ? "ASSAY_FAILED"
                   : fmt::format("the unknown status {}", reply.status());
    }
    what = fmt::format("the kernel returned {}{}{}", status, reply.message().empty() ? "" : ": ",
                       Clipped(reply.message()));
  }
  if (reply.status() != ASSAY_OK && reply.raised() && !reply.message().empty())
    what = Clipped(reply.message());
  CheckRefusal(kind, what, expected, checks);
}

void CheckOperatorRefusal(const absl::Status& refusal, const ErrorKinds& expected, Checks& checks) {
  if (refusal.ok()) return CheckRefusal(v1::ERROR_KIND_UNSPECIFIED, "", expected, checks);
  v1::ErrorKind kind = v1::ERROR_KIND_VALUE_ERROR;
  if (absl::IsFailedPrecondition(refusal)) kind = v1::ERROR_KIND_TYPE_ERROR;
  if (absl::IsOutOfRange(refusal)) kind = v1::ERROR_KIND_INDEX_ERROR;
  CheckRefusal(
      kind,
      fmt::format("the operator refuses the test's call with {}: {}", Name(kind), Message(refusal)),
      expected, checks);
}

void CheckExpectedTypes(const Problem& problem, Checks& checks) {
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    const OutputSpec& output = problem.outputs[i];
    const TensorType& type = problem.call.outputs[i];
    if (output.expected_dtype) checks.Pass(CheckId::kDType);
    if (output.expected_shape) checks.Pass(CheckId::kShape);
    if (output.expected_dtype && output.expected_dtype != type.dtype) {
      checks.Fail(CheckId::kDType,
                  fmt::format("{} has dtype {}, and the test expects {}", output.name,
                              Name(type.dtype), Name(*output.expected_dtype)),
                  output.name);
    }
    if (output.expected_shape && output.expected_shape != type.shape) {
      checks.Fail(CheckId::kShape,
                  fmt::format("{} has shape {}, and the test expects {}", output.name,
                              ShapeText(type.shape), ShapeText(*output.expected_shape)),
                  output.name);
    }
  }
}

}  // namespace assay::kernel_tests
