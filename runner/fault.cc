#include "runner/fault.h"

#include <absl/strings/cord.h>

#include <optional>
#include <string>

namespace assay::runner {
namespace {

constexpr char kFaultTag[] = "assay/fault";
constexpr char kRefusalTag[] = "assay/refusal";

absl::Status unrestored;

absl::Status Tagged(const char* tag, int number, std::string_view text) {
  absl::Status status = FailedPrecondition("{}", text);
  status.SetPayload(tag, absl::Cord(std::to_string(number)));
  return status;
}

std::optional<int> TagOf(const absl::Status& status, const char* tag) {
  const auto payload = status.GetPayload(tag);
  if (!payload) return std::nullopt;
  return std::stoi(std::string(*payload));
}

std::string* FieldOf(Fault fault, wire::Reply& reply) {
  switch (fault) {
    case Fault::kLoad:
      return reply.mutable_load_error();
    case Fault::kLeakedState:
      return reply.mutable_leaked_state();
    case Fault::kCapture:
      return reply.mutable_capture_error();
    case Fault::kDevice:
    case Fault::kIllegalAddress:
      return reply.mutable_device_error();
    case Fault::kWorkspaceOverrun:
      return reply.mutable_workspace_overrun();
    case Fault::kAllocationOverrun:
      return reply.mutable_allocation_overrun();
  }
  __builtin_unreachable();
}

}  // namespace

absl::Status KernelFault(Fault fault, std::string_view what) {
  return Tagged(kFaultTag, static_cast<int>(fault), what);
}

absl::Status Refusal(int status, std::string_view message) {
  return Tagged(kRefusalTag, status, message);
}

void NoteUnrestored(const absl::Status& status) { unrestored.Update(status); }

void Record(const absl::Status& result, wire::Reply& reply) {
  if (!unrestored.ok()) reply.set_retire(true);
  const absl::Status& problem = result.ok() ? unrestored : result;
  if (problem.ok()) return;
  if (const auto status = TagOf(problem, kRefusalTag)) {
    reply.set_status(*status);
    reply.set_message(Message(problem));
  } else if (const auto fault = TagOf(problem, kFaultTag)) {
    *FieldOf(static_cast<Fault>(*fault), reply) = Message(problem);
    reply.set_illegal_address(static_cast<Fault>(*fault) == Fault::kIllegalAddress);
  } else {
    reply.set_runner_error(Message(problem));
    reply.set_retire(true);
  }
}

}  // namespace assay::runner
