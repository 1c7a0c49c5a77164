// A tensor whose type is settled, and the recipe for its elements.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_TENSOR_SPEC_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_TENSOR_SPEC_H_

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "assay/v1/tensor.pb.h"
#include "base/status.h"
#include "server/kernel_tests/stage/overlap.h"
#include "server/ops/fill.h"
#include "server/ops/input.h"
#include "server/workload/files.h"
#include "tensor/shape.h"

namespace assay::kernel_tests {

// Larger tensors are produced again each time that they are read.
inline constexpr int64_t kMostHeldBytes = 16 << 20;

// The sizes of a test's `dims`, for one of its variants.
using DimSizes = std::map<std::string, int64_t, std::less<>>;

// Its pointers point into the test.
struct TensorSpec {
  struct Generated {
    ops::Fill fill = {};
    std::optional<uint64_t> seed = std::nullopt;
  };
  struct Stored {
    const v1::FileTensor* file;
    std::string path;
  };

  std::string name;
  TensorType type;
  // The last is what a test's `make_inputs` returned.
  std::variant<Generated, const v1::Literal*, Stored, ops::Input> source = Generated{};
  Overlap overlap = {};
};

// Errors here start with the name of a field of the argument.
absl::Status CheckDType(v1::DType dtype);
absl::StatusOr<Shape> ResolveShape(const v1::Shape& shape, const DimSizes& dims);
absl::Status CheckSize(const TensorType& type);

// The dtype that a tensor names, or that its file has.
std::optional<DType> OwnDType(const v1::Tensor& tensor);

// `dtype` is used if the tensor has no dtype of its own.
absl::StatusOr<TensorSpec> MakeTensorSpec(const v1::Tensor& tensor, Shape shape, DType dtype,
                                          const DimSizes& dims, Files& files);

// `seed` matters only to a generated tensor.
absl::StatusOr<ops::Input> Materialize(const TensorSpec& spec, uint64_t seed);

// The input is held in memory if it has at most kMostHeldBytes, and is otherwise streamed.
ops::Input MakeInput(const TensorType& type, ops::Input::Producer producer);

ops::Input::Producer Zeros(DType dtype);

// The same values in another dtype. A complex tensor stays complex.
ops::Input Converted(const ops::Input& input, DType dtype);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_TENSOR_SPEC_H_
