#include "server/ops/error/elementwise.h"

#include <memory>

namespace assay::ops {
namespace {

// One block's results, and how far they move when the inputs do.
class ElementwiseBlock {
 public:
  ElementwiseBlock(const ErrorModel& model, Formula formula, int64_t count, int64_t parts)
      : model_(model),
        formula_(formula),
        count_(count),
        parts_(parts),
        values_(count * parts),
        bounds_(count) {}

  void Evaluate(Operands operands, int inputs) {
    formula_(model_, operands, count_, {values_.data(), bounds_.data()});
    if (model_.input_unit > 0) AllowNarrowing(operands, inputs);
    int flushable = 0;
    for (int i = 0; i < inputs; ++i) {
      if (model_.FlushesAny({operands[i], values_.size()})) flushable |= 1 << i;
    }
    if (flushable != 0) poles_ = std::make_unique<bool[]>(count_);
    for (int subset = flushable; subset != 0; subset = (subset - 1) & flushable) {
      const Buffer<double> moves = Moves(
          operands, inputs, subset,
          [&](double x) { return model_.Flushed(x) > 0 ? std::copysign(0, x) : x; }, poles_.get());
      for (int64_t i = 0; i < count_; ++i) bounds_[i] = std::max(bounds_[i], moves[i]);
    }
  }

  void Give(Expectation& expect, int64_t begin) const {
    expect.Near(0, {begin, count_}, {values_.data(), bounds_.data(), nullptr, poles_.get()});
  }

 private:
  void AllowNarrowing(Operands operands, int inputs) {
    for (int input = 0; input < inputs; ++input) {
      const auto scaled = [&](double factor) {
        return Moves(operands, inputs, 1 << input, [&](double x) { return x * factor; });
      };
      const Buffer<double> up = scaled(1 + model_.input_unit);
      const Buffer<double> down = scaled(1 - model_.input_unit);
      for (int64_t i = 0; i < count_; ++i) bounds_[i] += std::max(up[i], down[i]);
    }
  }

  // How far from each value a kernel may land if `change` is applied to the inputs whose bits are
  // set in `subset`. A value that is then not finite is marked in `poles`, if there are any.
  Buffer<double> Moves(Operands operands, int inputs, int subset,
                       absl::FunctionRef<double(double)> change, bool* poles = nullptr) const {
    const size_t size = values_.size();
    Buffer<double> changed(2 * size);
    for (int i = 0; i < inputs; ++i) {
      if ((subset >> i & 1) == 0) continue;
      std::transform(operands[i], operands[i] + size, changed.data() + i * size, change);
      operands[i] = changed.data() + i * size;
    }
    operands[1] = operands[inputs - 1];
    Buffer<double> values(size);
    Buffer<double> moves(count_);
    formula_(model_, operands, count_, {values.data(), moves.data()});
    for (size_t i = 0; i < size; ++i) {
      if (values[i] == values_[i] || (std::isnan(values[i]) && std::isnan(values_[i]))) continue;
      if (poles != nullptr && !std::isfinite(values[i])) {
        poles[i / parts_] = true;
        continue;
      }
      const double distance = std::abs(values[i] - values_[i]);
      // The factor allows for the reference's own rounding of that distance.
      moves[i / parts_] += std::isnan(distance) ? kAnything : distance * (1 + 0x1p-50);
    }
    return moves;
  }

  const ErrorModel& model_;
  Formula formula_;
  int64_t count_;
  int64_t parts_;
  Buffer<double> values_;
  Buffer<double> bounds_;
  std::unique_ptr<bool[]> poles_;
};

}  // namespace

void ExpectElementwise(const Evaluation& evaluation, Formula formula) {
  const TensorType& type = evaluation.call.outputs[0];
  const ErrorModel model(evaluation);
  const int inputs = static_cast<int>(evaluation.inputs.size());
  const int64_t parts = Parts(type.dtype);
  const Rows first = Rows::Flat(evaluation.inputs.front(), type.shape);
  const Rows last = Rows::Flat(evaluation.inputs.back(), type.shape);
  ParallelBlocks(type.elements(), kBlock, [&](int64_t begin, int64_t count) {
    Buffer<double> x(count * parts);
    Buffer<double> y(inputs > 1 ? count * parts : 0);
    first.Read({0, 1, begin, count}, x.data());
    if (inputs > 1) last.Read({0, 1, begin, count}, y.data());
    ElementwiseBlock block(model, formula, count, parts);
    block.Evaluate({x.data(), inputs > 1 ? y.data() : x.data()}, inputs);
    block.Give(evaluation.expect, begin);
  });
}

}  // namespace assay::ops
