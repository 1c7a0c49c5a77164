// This library has its own copy of the CUDA runtime, and so its own last error.
#include <assay/kernel.h>
#include <cuda_runtime.h>

ASSAY_EXPORT int assay_cuda_error() { return cudaGetLastError(); }
