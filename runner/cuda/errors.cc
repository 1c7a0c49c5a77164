#include "runner/cuda/errors.h"

#include <algorithm>
#include <array>

namespace assay::runner {
namespace {

// These errors are given by number because some toolkits' headers lack them.
constexpr int kContained = 226, kTensorMemoryLeak = 721, kExternalDevice = 911;

// A "contained" error comes from the hardware or from an access to another GPU. A kernel sees only
// one GPU, so that error is the host's fault too.
bool IsHostsFault(cudaError_t error) {
  constexpr auto kErrors = std::to_array<int>(
      {// The GPU is full, broken or gone.
       cudaErrorMemoryAllocation, cudaErrorDevicesUnavailable, cudaErrorNoDevice,
       cudaErrorECCUncorrectable, cudaErrorNvlinkUncorrectable, kContained, kExternalDevice,
       cudaErrorUnknown,
       // The driver is too old for the toolkit, or cannot compile PTX.
       cudaErrorInsufficientDriver, cudaErrorCallRequiresNewerDriver, cudaErrorJitCompilerNotFound,
       cudaErrorUnsupportedPtxVersion, cudaErrorJitCompilationDisabled,
       // The driver or its services are not set up.
       cudaErrorStubLibrary, cudaErrorDeviceNotLicensed, cudaErrorSystemNotReady,
       cudaErrorSystemDriverMismatch, cudaErrorCompatNotSupportedOnDevice,
       cudaErrorMpsConnectionFailed, cudaErrorMpsRpcFailure, cudaErrorMpsClientTerminated});
  return std::ranges::count(kErrors, static_cast<int>(error)) > 0;
}

bool RuinsTheContext(cudaError_t error) {
  constexpr auto kErrors =
      std::to_array<int>({cudaErrorIllegalAddress, cudaErrorLaunchTimeout, cudaErrorAssert,
                          cudaErrorHardwareStackError, cudaErrorIllegalInstruction,
                          cudaErrorMisalignedAddress, cudaErrorInvalidAddressSpace,
                          cudaErrorInvalidPc, cudaErrorLaunchFailure, kTensorMemoryLeak});
  return std::ranges::count(kErrors, static_cast<int>(error)) > 0;
}

}  // namespace

std::string CudaErrorText(cudaError_t error) {
  return fmt::format("{} ({})", cudaGetErrorString(error), cudaGetErrorName(error));
}

bool IsCaptureError(cudaError_t error) {
  return error >= cudaErrorStreamCaptureUnsupported && error <= cudaErrorStreamCaptureWrongThread;
}

absl::Status Check(cudaError_t error, std::string_view what) {
  if (error == cudaSuccess) return absl::OkStatus();
  return Unavailable("{}: {}", what, CudaErrorText(error));
}

absl::Status Blame(cudaError_t error, Fault fault, std::string_view what) {
  if (error == cudaSuccess || IsHostsFault(error)) return Check(error, what);
  if (RuinsTheContext(error)) {
    NoteUnrestored(Check(error, what));
    return KernelFault(error == cudaErrorIllegalAddress ? Fault::kIllegalAddress : Fault::kDevice,
                       "the kernel faulted on the GPU: " + CudaErrorText(error));
  }
  return KernelFault(fault, fmt::format("{}: {}", what, CudaErrorText(error)));
}

absl::Status BlameCapture(cudaError_t error) {
  return Blame(error, Fault::kCapture,
               "CUDA refused to capture the kernel, which must use `call->stream` and must not "
               "synchronize or call cudaMalloc");
}

}  // namespace assay::runner
