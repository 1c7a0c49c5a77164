#include "server/kernel_tests/shrink/explicit_test.h"

#include <algorithm>
#include <charconv>

#include "proto/names.h"
#include "server/kernel_tests/checks/mismatch_log.h"
#include "server/kernel_tests/judge/inputs.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "server/workload/field.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

// Replaces each size with `edit(size)`.
void EditSizes(v1::KernelTest& test, absl::FunctionRef<int64_t(int64_t)> edit) {
  const auto edit_shape = [&](v1::Shape& shape) {
    for (v1::Extent& extent : *shape.mutable_extents()) {
      if (extent.name().empty() && extent.formula().empty()) extent.set_size(edit(extent.size()));
    }
  };
  for (v1::Dim& dim : *test.mutable_dims()) dim.set_sizes(0, edit(dim.sizes(0)));
  if (test.has_make_inputs()) return;
  for (v1::Tensor& input : *test.mutable_inputs()->mutable_tensors())
    edit_shape(*input.mutable_shape());
  for (v1::Output& output : *test.mutable_outputs()) {
    if (output.has_shape()) edit_shape(*output.mutable_shape());
  }
  const auto shape = test.mutable_attrs()->find("shape");
  if (test.op().empty() || shape == test.mutable_attrs()->end()) return;
  for (int64_t& size : *shape->second.mutable_integers()->mutable_values()) size = edit(size);
}

v1::Shape FixedShape(const Shape& sizes) {
  v1::Shape shape;
  for (const int64_t size : sizes) shape.add_extents()->set_size(size);
  return shape;
}

// The number with the fewest digits that is still `value` in `dtype`.
double Shortest(double value, DType dtype) {
  for (int digits = 1; std::isfinite(value) && digits < 17; ++digits) {
    const std::string text = fmt::format("{:.{}g}", value, digits);
    double shorter = 0;
    std::from_chars(text.data(), text.data() + text.size(), shorter);
    if (RoundTo(dtype, shorter) == value) return shorter;
  }
  return value;
}

}  // namespace

v1::KernelTest ExplicitTest(const Trial& trial, const Setting& setting) {
  const Problem& problem = trial.problem().forward ? *trial.problem().forward : trial.problem();
  const v1::KernelTest& original = trial.plan().context.test;
  v1::KernelTest test = original;
  test.clear_dtypes();
  test.clear_modes();
  test.clear_layouts();
  test.clear_expected_outputs();
  test.add_dtypes(ToProto(problem.call.dtype));
  test.add_modes(setting.mode);
  test.add_layouts(setting.layout);
  test.set_grad(trial.problem().forward != nullptr);
  test.set_consistent(setting.device->parts.size() > 1);
  const TestContext& context = trial.plan().context;
  for (const std::string& name : context.given.swept) test.mutable_attrs()->erase(name);
  for (const auto& [name, value] : problem.call.attrs) {
    // One that the kernel never sees must go on following the shapes.
    const bool follows = test.has_make_inputs() || context.python.unnamed_attrs.contains(name);
    if (follows && !context.attrs().contains(name)) continue;
    (*test.mutable_attrs())[name] = AttrToProto(value);
  }
  test.clear_shapes();
  if (IsSwept(trial.plan().context)) test.clear_dims();
  for (v1::Dim& dim : *test.mutable_dims()) {
    dim.clear_sweep();
    dim.clear_sizes();
    dim.add_sizes(problem.dims.at(dim.name()));
  }
  if (test.has_make_inputs()) {
    test.set_make_inputs_seed(MakerSeed(original, trial.seed()));
    return test;
  }
  test.mutable_inputs()->Clear();
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    const TensorSpec& spec = problem.inputs[i];
    v1::Tensor& tensor = *test.mutable_inputs()->add_tensors();
    tensor.set_name(spec.name);
    if (spec.type.dtype != problem.call.dtype || spec.name == "index" || spec.name == "std") {
      tensor.set_dtype(ToProto(spec.type.dtype));
    }
    const v1::Tensor* written = FindNamed(original.inputs().tensors(), spec.name);
    *tensor.mutable_shape() = written != nullptr ? written->shape() : FixedShape(spec.type.shape);
    if (const auto* listed = std::get_if<ops::Input>(&spec.source)) {
      for (int64_t at = 0; at < spec.type.elements(); ++at) {
        *tensor.mutable_literal()->add_values() = ToScalar(NumberAt(*listed, at));
      }
      continue;
    }
    *tensor.mutable_generator() = FillToProto(std::get<TensorSpec::Generated>(spec.source).fill);
    tensor.mutable_generator()->set_seed(trial.InputSeed(i));
  }
  return test;
}

std::vector<int64_t> SizesOf(v1::KernelTest test) {
  std::vector<int64_t> sizes;
  EditSizes(test, [&](int64_t size) { return sizes.emplace_back(size); });
  return sizes;
}

v1::KernelTest Resized(v1::KernelTest test, int64_t from, int64_t to, std::optional<size_t> only) {
  size_t place = 0;
  EditSizes(test, [&](int64_t size) {
    const size_t here = place++;
    return size == from && only.value_or(here) == here ? to : size;
  });
  if (test.has_make_inputs()) return test;
  // Indices into the axis have to shrink with it.
  for (v1::Tensor& input : *test.mutable_inputs()->mutable_tensors()) {
    const v1::Generator::IntegerRange& range = input.generator().integers();
    if (!input.generator().has_integers() || range.low() < -from || range.last() >= from) continue;
    v1::Generator::IntegerRange& edited = *input.mutable_generator()->mutable_integers();
    edited.set_low(std::clamp(range.low(), -to, to - 1));
    edited.set_last(std::clamp(range.last(), -to, to - 1));
  }
  return test;
}

std::optional<v1::KernelTest> WithLiteralInputs(v1::KernelTest test,
                                                std::span<const ops::Input> inputs) {
  constexpr int64_t kMostValues = 40;
  for (int i = 0; i < test.inputs().tensors_size(); ++i) {
    const TensorType& type = inputs[i].type();
    if (type.elements() > kMostValues) return std::nullopt;
    v1::Tensor& tensor = *test.mutable_inputs()->mutable_tensors(i);
    *tensor.mutable_shape() = FixedShape(type.shape);
    v1::Literal& literal = *tensor.mutable_literal();
    for (int64_t position = 0; position < type.elements(); ++position) {
      Number number = NumberAt(inputs[i], position);
      if (auto* real = std::get_if<double>(&number)) *real = Shortest(*real, type.dtype);
      if (auto* both = std::get_if<std::complex<double>>(&number)) {
        if (!std::isfinite(std::abs(*both))) return std::nullopt;
        *both = {Shortest(both->real(), type.dtype), Shortest(both->imag(), type.dtype)};
      }
      *literal.add_values() = ToScalar(number);
    }
  }
  return test;
}

}  // namespace assay::kernel_tests
