// The stand-in's libassay_detectors.so, with the exports of kernels/detectors/.
#include <assay/kernel.h>
#include <cuda_runtime_api.h>

#include "tests/runner/standin/flaws.h"

using assay::standin::Driver;

ASSAY_EXPORT int assay_cuda_error() { return cudaGetLastError(); }

ASSAY_EXPORT int assay_poison_shared_memory(cudaStream_t stream, uint8_t byte) {
  assay::standin::Launch(stream, [byte] {
    if (Driver::Get().config.keeps_shared_memory != 0) Driver::Get().shared_memory = byte;
  });
  return cudaGetLastError();
}

ASSAY_EXPORT int assay_disturb_scheduling(cudaStream_t stream) {
  if (stream->blocking) return cudaErrorInvalidValue;
  Driver::Get().disturbed = true;
  return cudaSuccess;
}

// The trials' inputs are not negative, so relu copies them.
KERNEL(correct) {
  assay::standin::LaunchRelu(call, [](const assay::runner::Relu& /*relu*/) {});
}
