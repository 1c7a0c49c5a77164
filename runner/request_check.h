// Keeps a mistake in the daemon's request from looking like a crash of the kernel.
#ifndef ASSAY_RUNNER_REQUEST_CHECK_H_
#define ASSAY_RUNNER_REQUEST_CHECK_H_

#include "base/status.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Checks that every span lies in the arena, and inside a buffer where that is required.
absl::Status CheckRequest(const wire::Request& request);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_REQUEST_CHECK_H_
