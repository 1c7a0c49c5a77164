// This library has its own copy of the CUDA runtime, and so its own start and its own last error.
#include <assay/kernel.h>
#include <cuda_runtime.h>

ASSAY_EXPORT int assay_cuda_init() { return cudaFree(nullptr); }

ASSAY_EXPORT int assay_cuda_error() { return cudaGetLastError(); }
