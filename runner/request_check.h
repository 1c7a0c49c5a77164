// Keeps a mistake in the daemon's request from looking like a crash of the kernel.
#ifndef ASSAY_RUNNER_REQUEST_CHECK_H_
#define ASSAY_RUNNER_REQUEST_CHECK_H_

#include "base/status.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// That every span lies in the arena, and in a buffer where it has to.
absl::Status CheckRequest(const wire::Request& request);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_REQUEST_CHECK_H_
