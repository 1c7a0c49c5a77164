// matmul of two contiguous matrices, through cuBLAS. Wrapping a library this way puts it under the
// same checks as a kernel of your own.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <assay/kernel.hpp>
#include <climits>
#include <type_traits>

namespace {

template <typename T>
constexpr cudaDataType kDataType = std::is_same_v<T, assay::Half>       ? CUDA_R_16F
                                   : std::is_same_v<T, assay::BFloat16> ? CUDA_R_16BF
                                   : std::is_same_v<T, float>           ? CUDA_R_32F
                                                                        : CUDA_R_64F;

// Making a handle allocates, which a capture forbids. A static one is safe, because an uncaptured
// call always comes first.
cublasHandle_t handle = nullptr;

cublasStatus_t Prepare(const AssayCall* call) {
  cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasCreate(&handle);
  // By default cuBLAS may add up partial results in the 16-bit type of the output.
  if (!status) status = cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  // Setting the stream resets the workspace, so it goes first.
  if (!status) status = cublasSetStream(handle, assay::CudaStream(call));
  if (!status) status = cublasSetWorkspace(handle, call->workspace, call->workspace_bytes);
  return status;
}

template <typename T>
AssayStatus Multiply(const AssayCall* call) {
  const assay::View<const T> a(call->inputs[0]);
  const assay::View<const T> b(call->inputs[1]);
  const assay::View<T> out(call->outputs[0]);
  if (a.rank != 2 || b.rank != 2 || !a.IsContiguous() || !b.IsContiguous()) {
    return assay::Refuse(call, ASSAY_UNSUPPORTED, "only contiguous matrices are covered");
  }
  if (std::max({a.shape[0], a.shape[1], b.shape[1]}) > INT_MAX) {
    return assay::Refuse(call, ASSAY_UNSUPPORTED, "cublasGemmEx takes 32-bit sizes");
  }
  const auto m = static_cast<int>(a.shape[0]);
  const auto k = static_cast<int>(a.shape[1]);
  const auto n = static_cast<int>(b.shape[1]);
  if (out.Size() == 0) return ASSAY_OK;
  if (k == 0) {
    cudaMemsetAsync(out.data, 0, out.Size() * sizeof(T), assay::CudaStream(call));
    return ASSAY_OK;
  }

  const assay::Compute<T> one = 1;
  const assay::Compute<T> zero = 0;
  const auto compute = std::is_same_v<T, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  cublasStatus_t status = Prepare(call);
  if (!status) {
    // cuBLAS reads by columns, so it sees each matrix transposed, and out' = b' a'.
    status = cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data, kDataType<T>, n,
                          a.data, kDataType<T>, k, &zero, out.data, kDataType<T>, n, compute,
                          CUBLAS_GEMM_DEFAULT);
  }
  if (status) return assay::Refuse(call, ASSAY_FAILED, "cuBLAS: %s", cublasGetStatusString(status));
  return ASSAY_OK;
}

}  // namespace

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  return assay::Dispatch<assay::Floats>(call, call->inputs[0].dtype,
                                        [&]<typename T>() { return Multiply<T>(call); });
}

// With scratch memory from the caller, cuBLAS allocates none inside a captured graph.
ASSAY_EXPORT size_t assay_kernel_workspace(const AssayCall* /*call*/) { return 4 << 20; }
