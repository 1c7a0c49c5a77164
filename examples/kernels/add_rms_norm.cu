// add_rms_norm.cc on CUDA, with one warp for each row.
#include <assay/kernel.hpp>
#include <cmath>

#include "warp.cuh"

namespace {

template <typename T>
__global__ void AddRmsNormKernel(int64_t rows, assay::View<T> x, assay::View<T> residual,
                                 assay::View<const T> weight, float epsilon) {
  const int64_t length = x.shape[1];
  for (int64_t row = FirstRow(); row < rows; row += RowStep()) {
    const auto add = [&](int64_t i) -> float { return x(row, i) + residual(row, i); };
    float squares = 0;
    for (int64_t i = threadIdx.x; i < length; i += kLanes) squares += add(i) * add(i);
    const float scale = rsqrtf(WarpSum(squares) / length + epsilon);

    // A lane overwrites only the elements that it alone reads.
    for (int64_t i = threadIdx.x; i < length; i += kLanes) {
      const float total = add(i);
      x(row, i) = T(total * scale * weight(i));
      residual(row, i) = T(total);
    }
  }
}

template <typename T>
AssayStatus LaunchAddRmsNorm(const AssayCall* call) {
  LaunchRows(call, AddRmsNormKernel<T>, call->outputs[0].shape[0], assay::View<T>(call->outputs[0]),
             assay::View<T>(call->outputs[1]), assay::View<const T>(call->inputs[2]),
             static_cast<float>(assay::FloatAttr(call, "epsilon", 1e-5)));
  return ASSAY_OK;
}

}  // namespace

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  const DLTensor& x = call->inputs[0];
  if (x.ndim != 2) {
    return assay::Refuse(call, ASSAY_VALUE_ERROR, "x has rank %d, but must have 2", x.ndim);
  }
  return assay::Dispatch<assay::FloatsUpTo32>(
      call, x.dtype, [&]<typename T>() { return LaunchAddRmsNorm<T>(call); });
}
