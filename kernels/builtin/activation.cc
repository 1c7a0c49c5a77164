// The elementwise functions of one input, and their gradients.
#include "kernels/builtin/activation.h"

#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/map.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

struct Relu {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return x < 0 ? 0 : x; }
};

struct Sigmoid {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return Logistic(x).value; }
};

struct Tanh {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return std::tanh(x); }
};

struct Exponential {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return Exp(x); }
};

struct Logarithm {
  ASSAY_HOST_DEVICE auto operator()(auto x) const { return std::log(x); }
};

AssayStatus Gelu(const AssayCall* call) {
  return UsesTanh(call) ? Unary<GeluTanh, Floats>(call) : Unary<GeluErf, Floats>(call);
}

AssayStatus GeluGrad(const AssayCall* call) {
  return UsesTanh(call) ? Binary<GeluTanhGrad, Floats>(call) : Binary<GeluErfGrad, Floats>(call);
}

}  // namespace

ASSAY_BUILTIN(relu, LikeInput, Unary<Relu, Floats>)
ASSAY_BUILTIN(sigmoid, LikeInput, Unary<Sigmoid, Floats>)
ASSAY_BUILTIN(silu, LikeInput, Unary<Silu, Floats>)
ASSAY_BUILTIN(silu_grad, LikeInput, Binary<SiluGrad, Floats>)
ASSAY_BUILTIN(tanh, LikeInput, Unary<Tanh, Floats>)
ASSAY_BUILTIN(exp, LikeInput, Unary<Exponential, Floats>)
ASSAY_BUILTIN(log, LikeInput, Unary<Logarithm, Floats>)
ASSAY_BUILTIN(gelu, LikeInput, Gelu)
ASSAY_BUILTIN(gelu_grad, LikeInput, GeluGrad)

}  // namespace assay::builtin
