#include "runner/cuda/kernel_calls.h"

#include "runner/cuda/capture_guard.h"
#include "runner/cuda/capture_mode_guard.h"
#include "runner/cuda/device_guard.h"
#include "runner/cuda/errors.h"
#include "runner/cuda/stream_guard.h"

namespace assay::runner {
namespace {

struct EntryResult {
  absl::Status status;
  cudaError_t cuda_error;
};

// A bad launch is known only to the library's own copy of the CUDA runtime.
EntryResult CallEntry(Kernel& kernel) {
  kernel.TakeCudaError();  // Discards any error left from before this call.
  const absl::Status status = kernel.Call(StreamGuard::Current());
  return {status, static_cast<cudaError_t>(kernel.TakeCudaError())};
}

}  // namespace

absl::Status UnderGuards(cudaStream_t stream, absl::FunctionRef<absl::Status()> code) {
  ASSAY_ASSIGN_OR_RETURN(const DeviceGuard device, DeviceGuard::Enter(0));
  ASSAY_ASSIGN_OR_RETURN(const CaptureModeGuard mode,
                         CaptureModeGuard::Enter(cudaStreamCaptureModeGlobal));
  ASSAY_ASSIGN_OR_RETURN(const StreamGuard current, StreamGuard::Enter(stream));
  absl::Status status = code();
  ASSAY_RETURN_IF_ERROR(device.CheckLeak());
  ASSAY_RETURN_IF_ERROR(mode.CheckLeak());
  ASSAY_RETURN_IF_ERROR(current.CheckLeak());
  return status;
}

absl::Status EnqueueKernel(Kernel& kernel, cudaStream_t stream) {
  return UnderGuards(stream, [&] {
    const EntryResult result = CallEntry(kernel);
    ASSAY_RETURN_IF_ERROR(
        Blame(result.cuda_error, Fault::kDevice, "a launch or a CUDA call of the kernel failed"));
    return result.status;
  });
}

absl::StatusOr<Graph> CaptureKernel(Kernel& kernel, cudaStream_t stream) {
  Graph graph;
  const absl::Status captured = UnderGuards(stream, [&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(CaptureGuard capture, CaptureGuard::Begin(stream));
    const EntryResult result = CallEntry(kernel);
    absl::StatusOr<Graph> ended = capture.End();
    // The library's error names the call that was refused; the capture's only says that one was.
    ASSAY_RETURN_IF_ERROR(BlameCapture(result.cuda_error));
    ASSAY_ASSIGN_OR_RETURN(graph, std::move(ended));
    return result.status;
  });
  ASSAY_RETURN_IF_ERROR(captured);
  return graph;
}

absl::Status AwaitKernel(const absl::Status& enqueued) {
  const cudaError_t error = cudaDeviceSynchronize();
  if (IsCaptureError(error)) {
    // The runner has no handle on that stream, so it cannot end the capture and must retire.
    NoteUnrestored(Check(error, "cannot wait for the GPU"));
    return KernelFault(Fault::kLeakedState,
                       "the kernel left a capture open on a stream of its own");
  }
  ASSAY_RETURN_IF_ERROR(Blame(error, Fault::kDevice, "the kernel's work failed"));
  return enqueued;
}

}  // namespace assay::runner
