// Stays in one session, so that the daemon finds and ends all that a runner spawned. A spawned
// runner has a sandbox to itself for that, but forked ones share theirs.
#ifndef ASSAY_RUNNER_PYTHON_SESSION_H_
#define ASSAY_RUNNER_PYTHON_SESSION_H_

#include "absl/status/status.h"

namespace assay::runner {

// From now on, `setsid` and `setpgid` succeed and do nothing, here and in every child.
absl::Status StayInSession();

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_PYTHON_SESSION_H_
