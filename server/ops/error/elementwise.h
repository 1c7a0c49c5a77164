// References that compute each output element from the same element of each broadcast input.
#ifndef ASSAY_SERVER_OPS_ERROR_ELEMENTWISE_H_
#define ASSAY_SERVER_OPS_ERROR_ELEMENTWISE_H_

#include <array>

#include "base/parallel.h"
#include "server/ops/error/model.h"
#include "server/ops/walk/bands.h"

namespace assay::ops {

// A block of each of the one or two inputs.
using Operands = std::array<const double*, 2>;
struct BlockResults {
  double* values;
  double* bounds;
};
using Formula = absl::FunctionRef<void(const ErrorModel&, Operands, int64_t count, BlockResults)>;

// `formula` bounds only its own arithmetic. A kernel may also flush or narrow its inputs first.
// This function adds that error, by running the formula on inputs changed in those ways.
void ExpectElementwise(const Evaluation& evaluation, Formula formula);

// The same for real numbers, one at a time: `formula(model, x, y)` gives an `Inexact`. With one
// input, `y` is `x`. A value that is not finite must be matched, whatever its error.
template <typename ScalarFormula>
void ExpectEach(const Evaluation& evaluation, ScalarFormula formula) {
  // The model is copied, so that the compiler knows that the stores leave it alone.
  ExpectElementwise(evaluation,
                    [&](ErrorModel model, Operands in, int64_t count, BlockResults out) {
                      for (int64_t i = 0; i < count; ++i) {
                        const Inexact result = formula(model, in[0][i], in[1][i]);
                        out.values[i] = result.value;
                        out.bounds[i] = std::abs(result.value) < kAnything ? result.error : 0;
                      }
                    });
}

// For exact results: `formula(x, y)` gives a T, which is double or int64_t.
template <typename T, typename ScalarFormula>
void ExpectEachExactly(const Evaluation& evaluation, ScalarFormula formula) {
  const TensorType& type = evaluation.call.outputs[0];
  const Rows first = Rows::Flat(evaluation.inputs.front(), type.shape);
  const Rows last = Rows::Flat(evaluation.inputs.back(), type.shape);
  ParallelBlocks(type.elements(), kBlock, [&](int64_t begin, int64_t count) {
    Buffer<T> x(count);
    Buffer<T> y(evaluation.inputs.size() > 1 ? count : 0);
    first.Read({0, 1, begin, count}, x.data());
    if (!y.empty()) last.Read({0, 1, begin, count}, y.data());
    const T* other = y.empty() ? x.data() : y.data();
    for (int64_t i = 0; i < count; ++i) x[i] = formula(x[i], other[i]);
    ExpectExact(evaluation.expect, type.dtype, {begin, count}, x.data());
  });
}

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_ELEMENTWISE_H_
