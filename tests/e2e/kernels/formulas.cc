// Formulas whose errors are not those of a sum. -D REAL=double makes a reference of one.
#include <assay/kernel.hpp>
#include <bit>
#include <cmath>

#ifndef REAL
#define REAL float
#endif
#ifndef BASE
#define BASE 10000
#endif

namespace {

template <typename Function>
AssayStatus Map(const AssayCall* call, Function function) {
  return assay::Dispatch<assay::Floats>(call, call->inputs[0].dtype, [&]<typename T>() {
    const assay::View<const T> x(call->inputs[0]);
    const assay::View<T> out(call->outputs[0]);
    for (int64_t i = 0; i < out.Size(); ++i) out[i] = T(function(x[i]));
    return ASSAY_OK;
  });
}

}  // namespace

// The angle is rounded, which no change to an input reveals.
ASSAY_EXPORT AssayStatus rope(const AssayCall* call) {
  const assay::View<const REAL> x(call->inputs[0]);
  const assay::View<const int64_t> position(call->inputs[1]);
  const assay::View<REAL> out(call->outputs[0]);
  const auto width = static_cast<REAL>(x.shape[1]);
  for (int64_t t = 0; t < x.shape[0]; ++t) {
    for (int64_t i = 0; i < x.shape[1]; i += 2) {
      const REAL angle = position[t] * (1 / std::pow(REAL{BASE}, i / width));
      out(t, i) = x(t, i) * std::cos(angle) - x(t, i + 1) * std::sin(angle);
      out(t, i + 1) = x(t, i) * std::sin(angle) + x(t, i + 1) * std::cos(angle);
    }
  }
  return ASSAY_OK;
}

// Keeps 11 bits, as `tanhf` does under --use_fast_math.
ASSAY_EXPORT AssayStatus fast_tanh(const AssayCall* call) {
  return Map(call, [](float x) {
    const float exact = std::tanh(x);
    return std::isnan(x) ? x : std::bit_cast<float>(std::bit_cast<uint32_t>(exact) & ~0xfffU);
  });
}

ASSAY_EXPORT AssayStatus wrong_tanh(const AssayCall* call) {
  return Map(call, [](float x) { return x / (1 + std::abs(x)); });
}

ASSAY_EXPORT AssayStatus flushing_log(const AssayCall* call) {
  return Map(call, [](float x) { return std::log(std::isnormal(x) ? x : 0); });
}

ASSAY_EXPORT AssayStatus clamping_log(const AssayCall* call) {
  return Map(call, [](float x) { return std::log(std::isnormal(x) ? x : 0x1p-126F); });
}

// The squares overflow long before the quotient does.
ASSAY_EXPORT AssayStatus schoolbook_div(const AssayCall* call) {
  using Number = assay::Complex<float>;
  const assay::View<const Number> x(call->inputs[0]);
  const assay::View<const Number> y(call->inputs[1]);
  const assay::View<Number> out(call->outputs[0]);
  for (int64_t i = 0; i < out.Size(); ++i) {
    const float norm = y[i].real * y[i].real + y[i].imag * y[i].imag;
    out[i] = {(x[i].real * y[i].real + x[i].imag * y[i].imag) / norm,
              (x[i].imag * y[i].real - x[i].real * y[i].imag) / norm};
  }
  return ASSAY_OK;
}

ASSAY_EXPORT AssayStatus zeros(const AssayCall* call) {
  return Map(call, [](float) { return 0.0F; });
}
