#include "runner/cuda/stream_guard.h"

#include "runner/cuda/capture_guard.h"
#include "runner/cuda/errors.h"

namespace assay::runner {
namespace {

thread_local cudaStream_t current_stream = nullptr;

}  // namespace

absl::StatusOr<StreamGuard> StreamGuard::Enter(cudaStream_t stream) {
  auto capture = cudaStreamCaptureStatusNone;
  ASSAY_RETURN_IF_ERROR(Check(cudaStreamIsCapturing(stream, &capture), "cannot use the stream"));
  if (capture != cudaStreamCaptureStatusNone) return FailedPrecondition("the stream is capturing");
  return StreamGuard(stream, std::exchange(current_stream, stream));
}

StreamGuard::~StreamGuard() {
  if (!previous_) return;
  NoteUnrestored(AbandonCapture(set_));
  current_stream = *previous_;
}

cudaStream_t StreamGuard::Current() { return current_stream; }

absl::Status StreamGuard::CheckLeak() const {
  auto capture = cudaStreamCaptureStatusNone;
  ASSAY_RETURN_IF_ERROR(Blame(cudaStreamIsCapturing(set_, &capture), Fault::kLeakedState,
                              "the kernel left `call->stream` unusable"));
  if (capture == cudaStreamCaptureStatusNone) return absl::OkStatus();
  return KernelFault(Fault::kLeakedState, "the kernel left a capture open on `call->stream`");
}

}  // namespace assay::runner
