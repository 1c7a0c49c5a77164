// Ends a long computation from outside, wherever it is.
#ifndef ASSAY_BASE_STOPPABLE_H_
#define ASSAY_BASE_STOPPABLE_H_

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <stop_token>

namespace assay {

// Runs `work`, or gives CANCELLED at the first `StopPoint` after a stop is requested. That leaves
// `work` by an exception: a loop that merely ended early would hand half-made data to the next one.
absl::Status RunStoppably(const std::stop_token& stop, absl::FunctionRef<absl::Status()> work);

// Does nothing outside `RunStoppably`. It is cheap enough for each block of a tensor.
void StopPoint();

// The token of this thread's `RunStoppably`, for a thread that helps it.
std::stop_token CurrentStop();

}  // namespace assay

#endif  // ASSAY_BASE_STOPPABLE_H_
