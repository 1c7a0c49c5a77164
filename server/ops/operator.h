// All that the judge knows about one operator.
#ifndef ASSAY_SERVER_OPS_OPERATOR_H_
#define ASSAY_SERVER_OPS_OPERATOR_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/status.h"
#include "server/ops/attrs.h"
#include "server/ops/expectation.h"
#include "server/ops/fill.h"
#include "server/ops/input.h"
#include "tensor/shape.h"

namespace assay::ops {

// An operator refuses a call with one of these.
// NOLINTBEGIN(readability-identifier-naming)
inline constexpr auto ValueError = InvalidArgument;
inline constexpr auto TypeError = FailedPrecondition;
inline constexpr auto IndexError = OutOfRange;
// NOLINTEND(readability-identifier-naming)

struct Call {
  // The case's dtype.
  DType dtype;
  Attrs attrs = {};
  std::vector<TensorType> inputs = {};
  std::vector<TensorType> outputs = {};
};

// What a reference works from.
struct Evaluation {
  const Call& call;
  std::span<const Input> inputs;
  Expectation& expect;
  // Set by `tolerance: {compute: ...}`: the unit roundoff that the kernel says it computes with.
  std::optional<double> compute_roundoff = std::nullopt;
  // With `compute: tf32`: only products are that coarse, while sums and the range are float32's.
  bool sums_in_float32 = false;
  // The elements of each input were drawn independently from one distribution, and the bounds may
  // rely on that. They are then no wider than the worst case.
  bool likely = false;
  // The inputs are whole numbers that every precision holds, so a kernel cannot have narrowed them.
  bool inputs_are_exact = false;
};

// The distribution of a random operator's one output.
struct UniformLaw {
  double min;
  double max;
};
// Inputs 0 and 1, broadcast to the output, are the mean and the standard deviation.
struct NormalLaw {};

struct Law {
  std::variant<UniformLaw, NormalLaw> kind;
  // If this is not 0, every call gets this seed and the same offset.
  uint64_t fixed_seed = 0;
};

// One hard input of a sweep.
struct Variant {
  struct Tensor {
    TensorType type;
    Fill fill = {};
    // If set, its elements, for a structure that no fill gives.
    std::optional<Ints> listed = std::nullopt;
  };
  // Part of the case's name: unique in the sweep, and of letters, digits and "_-=,.+" only.
  std::string name;
  Attrs attrs = {};
  std::vector<Tensor> inputs = {};
  // Its number, if it is one of a request's `draws`.
  std::optional<int64_t> draw = std::nullopt;
};

struct Space;

// A size by which a test can narrow the sweep.
struct DimSpec {
  std::string_view name;
  std::string_view meaning;
};
// The sizes that a test allows for some of those.
using Domain = std::map<std::string, Ints, std::less<>>;

struct InputSpec {
  // Decides the input's dtype when a test names none.
  enum Role : uint8_t { kCase, kIndex, kRealOfCase, kFloat32, kInt32, kFloat32OrWider };
  // Only the last input may be left out. Zeros then have the type of the input before it.
  enum Presence : uint8_t { kRequired, kOptional, kZerosIfLeftOut };
  std::string_view name;
  Role role = kCase;
  Presence presence = kRequired;
  // If it is generated, the operator's `tailor` changes it.
  bool is_tailored = false;
};

struct AttrSpec {
  enum Kind : uint8_t { kInt, kBool, kReal, kText, kInts };
  std::string_view name;
  Kind kind;
  // If there is no default, `infer` derives the value or refuses a call that lacks it.
  std::optional<Attr> default_value = std::nullopt;
  // Describes a derived default, such as "all axes".
  std::string_view derived_default = {};
  // Kernels older than it cannot know of it, so a sweep keeps its default unless asked.
  bool swept_on_request = false;
};

struct Operator {
  std::string name;
  std::string summary = {};
  std::vector<InputSpec> inputs = {};
  std::vector<std::string> outputs = {};
  // If set, `inputs` and `outputs` are unused. The operator takes one or more inputs of any name,
  // and has an output for each: `out0`, `out1`, and so on.
  bool variadic = false;
  std::vector<AttrSpec> attrs = {};
  std::vector<DType> dtypes = {};
  // Output 0 has input 0's memory and strides.
  bool in_place = false;
  // The name of the operator that computes its gradient, if any.
  std::string gradient = {};
  // Its reference has tighter bounds under `Evaluation::likely`.
  bool has_long_sums = false;
  // The error bound and its reason, in Markdown.
  std::string bound = {};

  // Checks the types, puts the attributes in the form that a kernel sees, and sets the outputs.
  // Call it through `Resolve`.
  std::function<absl::Status(Call&)> infer = {};
  // Optional: the refusals that depend on values. An input whose values are not yet known is empty.
  std::function<absl::Status(const Call&, std::span<const Input>)> check_values = {};

  // Optional: the elements of a tailored input, from inputs that `check_values` has passed.
  std::function<Input::Producer(const Call&, std::span<const Input>, size_t input)> tailor = {};

  // An operator sets exactly one of these three: `law` if it is random, `nearest_answer` if several
  // answers are right, and otherwise `reference`.
  std::function<void(const Evaluation&)> reference = {};
  std::function<Law(const Call&)> law = {};
  // Gives the right answer that has the most in common with a kernel's outputs, which may hold
  // anything.
  std::function<void(const Evaluation&, std::span<const Input> outputs)> nearest_answer = {};

  // Call these through `Sweep`. The first two are optional: `sweep` gives calls that were written
  // one by one, and `large` those past 2^31 elements.
  std::function<std::vector<Variant>(DType, const Attrs& given)> sweep = [](DType, const Attrs&) {
    return std::vector<Variant>();
  };
  std::function<std::vector<Variant>(DType, const Attrs& given)> large = {};
  std::vector<DimSpec> dims = {};
  // The calls that are made by crossing `dims`. `written` is what `sweep` gives.
  std::function<Space(DType, const Attrs& given, const std::vector<Variant>& written)> space = {};

  // Optional: the floating-point operations in a call, and the bytes that it must move where that
  // is less than all of its tensors.
  std::function<double(const Call&)> flops = {};
  std::function<double(const Call&)> bytes_moved = {};

  InputSpec::Presence presence_of_last() const {
    return inputs.empty() ? InputSpec::kRequired : inputs.back().presence;
  }
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_OPERATOR_H_
