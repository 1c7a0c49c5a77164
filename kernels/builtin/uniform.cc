// uniform, its in-place form and the gradient of that.
#include <cmath>
#include <type_traits>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/random.h"

namespace assay::builtin {
namespace {

// The next value of T above `value`.
template <typename T>
T NextAbove(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::nextafter(value, static_cast<T>(INFINITY));
  } else {
    value.bits = value == 0 ? 1 : value.bits + (value > 0 ? 1 : -1);
    return value;
  }
}

template <typename T>
double LeastAtOrAbove(double bound) {
  const auto nearest = static_cast<T>(bound);
  return nearest >= bound ? nearest : NextAbove(nearest);
}

template <typename T>
double GreatestBelow(double bound) {
  const auto nearest = static_cast<T>(-bound);
  return -static_cast<double>(nearest > -bound ? nearest : NextAbove(nearest));
}

// Turns random words into draws of type T.
template <typename T>
class UniformDraw {
 public:
  static constexpr int kWordsPerLane = sizeof(T) == 8 ? 2 : 1;
  static constexpr int kWords = Pack<T>::kLanes * kWordsPerLane;

  // Halves are taken first, because max - min may overflow.
  UniformDraw(double min, double max)
      : middle_(static_cast<Wide>(min / 2 + max / 2)),
        radius_(static_cast<Wide>(max / 2 - min / 2)),
        least_(static_cast<Wide>(LeastAtOrAbove<T>(min))),
        greatest_(static_cast<Wide>(GreatestBelow<T>(max))) {}

  ASSAY_HOST_DEVICE Pack<T> operator()(int64_t /*index*/, const uint32_t* words) const {
    Pack<T> pack;
    ASSAY_UNROLL
    for (int i = 0; i < Pack<T>::kLanes; ++i) pack.lanes[i] = Lane(words + i * kWordsPerLane);
    return pack;
  }

 private:
  // Wider than T, so that the ends of a narrow range are not moved before the draw is rounded.
  using Wide = std::conditional_t<sizeof(T) == 2, float, double>;

  ASSAY_HOST_DEVICE T Lane(const uint32_t* words) const {
    Wide fraction = 0.5;
    if constexpr (kWordsPerLane == 2) fraction += static_cast<int32_t>(words[1]) * 0x1p-32;
    const Wide unit = (static_cast<int32_t>(words[0]) + fraction) * Wide{0x1p-31};
    Wide value = middle_ + unit * radius_;
    // Both limits are values of T, so rounding cannot leave them.
    value = value < greatest_ ? value : greatest_;
    value = value > least_ ? value : least_;
    return static_cast<T>(value);
  }

  Wide middle_;
  Wide radius_;
  Wide least_;
  Wide greatest_;
};

AssayStatus Uniform(const AssayCall* call) {
  return Dispatch<Floats>(call, call->outputs[0].dtype, [&]<typename T>() {
    FillWithDraws<T>(call, UniformDraw<T>(FloatAttr(call, "min"), FloatAttr(call, "max")));
    return ASSAY_OK;
  });
}

// With no input, only the output can say which dtype is wanted.
AssayTensorType UniformType(const AssayCall* call, size_t /*index*/) {
  return MakeType(call->outputs[0].dtype, IntsAttr(call, "shape"));
}

AssayStatus UniformGrad(const AssayCall* call) {
  const DLTensor& grad_x = call->outputs[0];
  Zero(call, grad_x.data, assay_numel(&grad_x) * (grad_x.dtype.bits / 8));
  return ASSAY_OK;
}

}  // namespace

ASSAY_BUILTIN(uniform, UniformType, Uniform)
ASSAY_BUILTIN(uniform_, LikeInput, Uniform)
ASSAY_BUILTIN(uniform_grad, LikeInput, UniformGrad)

}  // namespace assay::builtin
