#include "server/kernel_tests/distribution/parameters.h"

#include <algorithm>
#include <numbers>

namespace assay::kernel_tests {
namespace {

// The element of `from` that broadcasts to element `flat` of `to`.
int64_t BroadcastSource(int64_t flat, const Shape& to, const Shape& from) {
  int64_t source = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t extent = to[to.size() - back];
    if (from[from.size() - back] != 1) source += flat % extent * stride;
    stride *= from[from.size() - back];
    flat /= extent;
  }
  return source;
}

void ReadBroadcast(const ops::Input& input, const Shape& shape, int64_t begin, int64_t count,
                   double* reals) {
  const TensorType& type = input.type();
  if (type.elements() == NumElements(shape)) return input.ReadReals({begin, count}, reals);
  const int64_t parts = Parts(type.dtype);
  const bool is_scalar = type.elements() == 1;
  const int64_t row = is_scalar ? NumElements(shape) : shape.back();
  for (const int64_t end = begin + count; begin < end;) {
    const int64_t length = std::min(end - begin, row - begin % row);
    const int64_t read = is_scalar || type.shape.back() == 1 ? 1 : length;
    input.ReadReals({BroadcastSource(begin, shape, type.shape), read}, reals);
    for (int64_t part = 0; part < parts; ++part) {
      const double value = reals[part];
      for (int64_t i = read; i < length; ++i) reals[i * parts + part] = value;
    }
    reals += length * parts;
    begin += length;
  }
}

}  // namespace

bool HasOneDistribution(const Draws& draws) {
  return std::holds_alternative<ops::UniformLaw>(draws.law.kind) ||
         (draws.inputs[0].type().elements() == 1 && draws.inputs[1].type().elements() == 1);
}

void ReadParameters(const Draws& draws, int64_t begin, int64_t count, double* means, double* stds) {
  ReadBroadcast(draws.inputs[0], draws.type.shape, begin, count, means);
  ReadBroadcast(draws.inputs[1], draws.type.shape, begin, count, stds);
  if (!IsComplex(draws.type.dtype)) return;
  for (int64_t i = count - 1; i >= 0; --i) {
    stds[2 * i] = stds[2 * i + 1] = stds[i] / std::numbers::sqrt2;
  }
}

}  // namespace assay::kernel_tests
