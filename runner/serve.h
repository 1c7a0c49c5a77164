// The runner's side of the socket.
#ifndef ASSAY_RUNNER_SERVE_H_
#define ASSAY_RUNNER_SERVE_H_

#include <string>

#include "base/status.h"
#include "runner/device.h"
#include "runner/kernel.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Call it first: it sets up output, core dumps, descriptors and the crash handler.
absl::Status PrepareProcess();

absl::Status SendToDaemon(const google::protobuf::MessageLite& message);

// Answers requests until the daemon closes the socket.
absl::Status ServeRequests(Device& device, Code& code);

// Runs no destructor: the kernel's may hang or crash, and CUDA's are slow.
[[noreturn]] void Exit(const absl::Status& status);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_SERVE_H_
