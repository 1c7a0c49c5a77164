// Who is to blame when a request ends early, and how the reply says so.
#ifndef ASSAY_RUNNER_FAULT_H_
#define ASSAY_RUNNER_FAULT_H_

#include <cstdint>
#include <string_view>

#include "base/status.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Each has a field of the reply.
enum class Fault : uint8_t {
  kLoad,
  kLeakedState,
  kCapture,
  kDevice,
  kIllegalAddress,
  kWorkspaceOverrun,
  kAllocationOverrun
};

// An error that is the kernel's fault. Any error made in another way is the service's.
absl::Status KernelFault(Fault fault, std::string_view what);

// The kernel returned `status`, which is not ASSAY_OK.
absl::Status Refusal(int status, std::string_view message);

// Records an error that a destructor cannot return. After one, the runner takes no further request.
void NoteUnrestored(const absl::Status& status);

// Puts `result` in the field that it belongs in.
void Record(const absl::Status& result, wire::Reply& reply);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_FAULT_H_
