// normal, by the Box-Muller transform.
#include <cmath>
#include <numbers>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/random.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

// Two independent standard normal draws. Each uses as many random bits as `Real` has.
template <typename Real>
ASSAY_HOST_DEVICE Complex<Real> NormalPair(const uint32_t* words) {
  // Neither uniform value is 0, which has no logarithm. A small one keeps all its bits, which the
  // far tail needs.
  Real units[2];
  ASSAY_UNROLL
  for (int i = 0; i < 2; ++i) {
    Real fraction = 0.5;
    if constexpr (sizeof(Real) == 8) fraction = (words[2 + i] + fraction) * 0x1p-32;
    units[i] = (static_cast<Real>(words[i]) + fraction) * Real{0x1p-32};
  }
  const Real radius = std::sqrt(-2 * std::log(units[0]));
#ifdef __CUDA_ARCH__
  // sincospi takes half-turns, so it avoids the slow argument reduction of sin and cos.
  Real sine, cosine;
  sincospi(2 * units[1], &sine, &cosine);
  return {radius * cosine, radius * sine};
#else
  const Real angle = 2 * std::numbers::pi_v<Real> * units[1];
  return {radius * std::cos(angle), radius * std::sin(angle)};
#endif
}

// The arithmetic of a draw of type T, which takes one pair of standard draws or half of one.
template <typename T>
struct NormalParts {
  using Real = Compute<T>;
  static constexpr int kLanesPerPair = 2;

  ASSAY_HOST_DEVICE static T Scale(T mean, Real deviation, Complex<Real> pair, int lane) {
    return static_cast<T>(mean + deviation * (lane % 2 == 0 ? pair.real : pair.imag));
  }
};

template <typename Part>
struct NormalParts<Complex<Part>> {
  using Real = Part;
  static constexpr int kLanesPerPair = 1;

  ASSAY_HOST_DEVICE static Complex<Real> Scale(Complex<Real> mean, Real deviation,
                                               Complex<Real> pair, int /*lane*/) {
    const Real each = deviation * static_cast<Real>(0.70710678118654752);  // Half the variance.
    return {mean.real + each * pair.real, mean.imag + each * pair.imag};
  }
};

template <typename T>
class NormalDraw {
  using Parts = NormalParts<T>;
  using Real = Parts::Real;
  static constexpr int kLanes = Pack<T>::kLanes;
  static constexpr int kWordsPerLane = sizeof(Real) / 2 / Parts::kLanesPerPair;

 public:
  static constexpr int kWords = kLanes * kWordsPerLane;

  explicit NormalDraw(const AssayCall* call)
      : walk_(WalkOver(call->outputs[0], kAllAxes, call->inputs[0], call->inputs[1])),
        mean_(Input<T>(call, 0)),
        deviation_(call->inputs[1]),
        varies_(assay_numel(&call->inputs[0]) > 1 || assay_numel(&call->inputs[1]) > 1) {}

  ASSAY_HOST_DEVICE Pack<T> operator()(int64_t index, const uint32_t* words) const {
    Pack<T> pack;
    Complex<Real> pair = {};
    Parameters parameters = Load(index * kLanes);
    ASSAY_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      const int64_t element = index * kLanes + lane;
      if (lane > 0 && varies_ && element < walk_.size()) parameters = Load(element);
      if (lane % Parts::kLanesPerPair == 0) pair = NormalPair<Real>(words + lane * kWordsPerLane);
      pack.lanes[lane] = Parts::Scale(parameters.mean, parameters.deviation, pair, lane);
    }
    return pack;
  }

 private:
  struct Parameters {
    T mean;
    Real deviation;
  };

  ASSAY_HOST_DEVICE Parameters Load(int64_t element) const {
    const Offsets<2> at = walk_.At(element);
    return {mean_[at[0]], deviation_.template Read<Real>(at[1])};
  }

  Walk<2> walk_;
  const T* mean_;
  AnyInput<float, double, Half, BFloat16> deviation_;
  bool varies_;
};

AssayStatus Normal(const AssayCall* call) {
  return DispatchInput<Floats, Complexes>(call, [&]<typename T>() {
    FillWithDraws<T>(call, NormalDraw<T>(call));
    return ASSAY_OK;
  });
}

AssayTensorType NormalType(const AssayCall* call, size_t index) {
  return BroadcastWith(LikeBroadcast(call, index), IntsAttr(call, "shape"));
}

}  // namespace

ASSAY_BUILTIN(normal, NormalType, Normal)

}  // namespace assay::builtin
