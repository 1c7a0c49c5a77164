// A tensor as the judge reads it.
#ifndef ASSAY_SERVER_OPS_INPUT_H_
#define ASSAY_SERVER_OPS_INPUT_H_

#include <cstddef>
#include <functional>
#include <memory>

#include "tensor/shape.h"

namespace assay::ops {

// Some elements of a tensor, by their row-major positions: `begin`, `begin + stride`, and so on.
struct Run {
  int64_t begin;
  int64_t count;
  int64_t stride = 1;
};

// Immutable, cheap to copy, and safe to read from several threads. Each read is a `StopPoint`.
class Input {
 public:
  // Writes `count` packed elements, from the one at `begin` on.
  using Producer = std::function<void(int64_t begin, int64_t count, void* out)>;

  // Produces the elements once and keeps them.
  static Input Held(TensorType type, const Producer& producer);
  // Produces them again on every read, to save memory. Such an input favours long, dense runs.
  static Input Streamed(TensorType type, Producer producer);
  // Reads packed elements where they lie, which must outlive the input and its copies.
  static Input Viewing(TensorType type, const std::byte* elements) {
    Input input(std::move(type));
    input.held_ = {std::shared_ptr<void>(), elements};
    return input;
  }

  const TensorType& type() const { return type_; }
  // All the elements, packed; null if the input is streamed.
  const std::byte* held() const { return held_.get(); }

  void Read(Run run, void* elements) const;
  // Two doubles for each complex element.
  void ReadReals(Run run, double* reals) const;
  // For integer types and bool.
  void ReadIntegers(Run run, int64_t* integers) const;

 private:
  explicit Input(TensorType type) : type_(std::move(type)) {}

  template <typename Consumer>
  void ForEachPiece(Run run, Consumer consume) const;

  TensorType type_;
  std::shared_ptr<const std::byte[]> held_;
  Producer producer_;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_INPUT_H_
