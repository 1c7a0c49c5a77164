#include "runner/cuda/capture_guard.h"

#include "runner/cuda/errors.h"

namespace assay::runner {

absl::StatusOr<CaptureGuard> CaptureGuard::Begin(cudaStream_t stream) {
  ASSAY_RETURN_IF_ERROR(
      Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "cannot begin a capture"));
  return CaptureGuard(stream);
}

CaptureGuard::~CaptureGuard() {
  if (stream_ != nullptr) NoteUnrestored(AbandonCapture(stream_));
}

absl::StatusOr<Graph> CaptureGuard::End() {
  cudaGraph_t graph = nullptr;
  const cudaError_t error = cudaStreamEndCapture(stream_, &graph);
  if (error == cudaErrorIllegalState) {
    return KernelFault(Fault::kCapture, "the kernel ended the capture of `call->stream` itself");
  }
  ASSAY_RETURN_IF_ERROR(BlameCapture(error));
  stream_ = nullptr;
  return Graph(graph);
}

absl::Status AbandonCapture(cudaStream_t stream) {
  auto capture = cudaStreamCaptureStatusNone;
  ASSAY_RETURN_IF_ERROR(Check(cudaStreamIsCapturing(stream, &capture), "cannot query a stream"));
  if (capture == cudaStreamCaptureStatusNone) return absl::OkStatus();
  cudaGraph_t graph = nullptr;
  const cudaError_t error = cudaStreamEndCapture(stream, &graph);
  const Graph dropped(graph);
  // These two errors still end the capture.
  const bool ended =
      error == cudaErrorStreamCaptureInvalidated || error == cudaErrorStreamCaptureUnjoined;
  return Check(ended ? cudaSuccess : error, "cannot end a capture");
}

}  // namespace assay::runner
