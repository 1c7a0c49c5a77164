#include "tests/ops/evaluate.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "server/kernel_tests/generate/generate.h"
#include "tensor/convert.h"

namespace assay::ops {
namespace {

class Recorder : public Expectation {
 public:
  explicit Recorder(const Call& call) {
    for (const TensorType& type : call.outputs) {
      outputs_.push_back(
          {type.dtype, Reals(type.elements() * Parts(type.dtype)), Reals(type.elements())});
      times_.emplace_back(type.elements());
    }
  }

  void Exact(int output, Run run, const void* elements) override {
    const DType dtype = outputs_[output].dtype;
    Reals values(run.count * Parts(dtype));
    ToReals(dtype, elements, run.count, values.data());
    Keep(output, run, {values.data(), nullptr});
  }

  void Near(int output, Run run, Bounded expected) override { Keep(output, run, expected); }

  std::vector<Expected> Finish() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i].each_given_once = std::ranges::count(times_[i], 1) == std::ssize(times_[i]);
    }
    return std::move(outputs_);
  }

 private:
  void Keep(int output, Run run, Bounded given) {
    const auto [values, bounds, chances, poles] = given;
    const std::scoped_lock lock(mutex_);
    Expected& expected = outputs_[output];
    const int64_t parts = Parts(expected.dtype);
    expected.exact = bounds == nullptr;
    for (int64_t i = 0; i < run.count; ++i) {
      const int64_t at = run.begin + i * run.stride;
      ++times_[output].at(at);
      for (int64_t p = 0; p < parts; ++p) expected.values[at * parts + p] = values[i * parts + p];
      if (bounds != nullptr) expected.bounds[at] = bounds[i];
      if (given.HasPole(i)) expected.poles.insert(at);
    }
  }

  std::mutex mutex_;
  std::vector<Expected> outputs_;
  std::vector<std::vector<uint8_t>> times_;
};

absl::StatusOr<Example> Completed(Example example) {
  const Operator& op = *example.op;
  for (const Input& input : example.inputs) example.call.inputs.push_back(input.type());
  ASSAY_ASSIGN_OR_RETURN(example.call.attrs, CheckAttrs(op, example.call.attrs));
  ASSAY_RETURN_IF_ERROR(Resolve(op, example.call));
  if (op.check_values) ASSAY_RETURN_IF_ERROR(op.check_values(example.call, example.inputs));
  return example;
}

bool SameNumbers(const Reals& a, const Reals& b) {
  return std::ranges::equal(
      a, b, [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

}  // namespace

Call ResolvedCall(const Operator& op, DType dtype, const Variant& variant) {
  Call call{dtype, variant.attrs};
  for (const Variant::Tensor& input : variant.inputs) call.inputs.push_back(input.type);
  EXPECT_TRUE(Resolve(op, call).ok()) << variant.name;
  return call;
}

int64_t LargestTensor(const Call& call) {
  int64_t elements = 0;
  for (const TensorType& type : call.inputs) elements = std::max(elements, type.elements());
  for (const TensorType& type : call.outputs) elements = std::max(elements, type.elements());
  return elements;
}

std::vector<Variant> CheapSweep(const Operator& op, DType dtype, const Attrs& given) {
  const size_t written = op.sweep(dtype, given).size();
  std::vector<Variant> cheap;
  size_t seen = 0;
  std::vector<Variant> all = Sweep(op, dtype, {.given = given}).value();
  for (Variant& variant : all) {
    const Call call = ResolvedCall(op, dtype, variant);
    const bool is_small = LargestTensor(call) <= 8192 && (!op.flops || op.flops(call) < 0x1p21);
    if (is_small || (seen < written && LargestTensor(call) < 1 << 19))
      cheap.push_back(std::move(variant));
    ++seen;
  }
  return cheap;
}

Input HeldInput(const Literal& literal) {
  const DType dtype = literal.type.dtype;
  Reals values = literal.values;
  values.resize(literal.type.elements() * Parts(dtype));
  return Input::Held(literal.type, [&](int64_t begin, int64_t count, void* out) {
    FromReals(dtype, values.data() + begin * Parts(dtype), count, out);
  });
}

Reals ValuesOf(const Input& input) {
  Reals values(input.type().elements() * Parts(input.type().dtype));
  input.ReadReals({0, input.type().elements()}, values.data());
  return values;
}

absl::StatusOr<Example> FromLiterals(std::string_view op, const std::vector<Literal>& inputs,
                                     const Attrs& attrs) {
  Example example{FindOperator(op),
                  {inputs.empty() ? DType::kFloat16 : inputs[0].type.dtype, attrs}};
  for (const Literal& literal : inputs) example.inputs.push_back(HeldInput(literal));
  return Completed(std::move(example));
}

absl::StatusOr<Example> FromVariant(const Operator& op, DType dtype, const Variant& variant,
                                    uint64_t seed) {
  Example example{&op, {dtype, variant.attrs}};
  seed = seed * 1000 + std::hash<std::string>()(variant.name);
  for (const auto& [type, fill, listed] : variant.inputs) {
    ASSAY_RETURN_IF_ERROR(kernel_tests::CheckFill(fill, type));
    example.inputs.push_back(
        listed ? ListedInput(type, *listed)
               : Input::Held(type, kernel_tests::MakeGenerator(fill, type, ++seed)));
  }
  ASSAY_ASSIGN_OR_RETURN(example, Completed(std::move(example)));
  for (size_t i = 0; op.tailor && i < example.inputs.size(); ++i) {
    if (!op.inputs[i].is_tailored) continue;
    example.inputs[i] =
        Input::Held(example.inputs[i].type(), op.tailor(example.call, example.inputs, i));
  }
  return example;
}

Example Streamed(Example example) {
  for (Input& input : example.inputs) {
    input = Input::Streamed(input.type(), [held = input](int64_t begin, int64_t count, void* out) {
      held.Read({begin, count}, out);
    });
  }
  return example;
}

bool Expected::operator==(const Expected& other) const {
  return SameNumbers(values, other.values) && SameNumbers(bounds, other.bounds);
}

int64_t Expected::CountUnbounded() const {
  return std::ranges::count_if(bounds, [](double bound) { return std::isinf(bound); });
}

bool Expected::BoundsAreValid() const {
  return std::ranges::all_of(bounds, [](double bound) { return bound >= 0; });
}

int64_t Expected::CountMismatches(const Reals& got) const {
  const int64_t count = std::ssize(bounds);
  const auto rounded = [&](Reals reals) {
    std::vector<int64_t> elements(count);
    FromReals(dtype, reals.data(), count, elements.data());
    ToReals(dtype, elements.data(), count, reals.data());
    return reals;
  };
  Reals low(count);
  Reals high(count);
  std::ranges::transform(values, bounds, low.begin(), std::minus());
  std::ranges::transform(values, bounds, high.begin(), std::plus());
  low = rounded(low);
  high = rounded(high);
  const Reals results = rounded(got);
  const double flushable = exact ? 0 : FormatOf(dtype).least_normal;
  int64_t mismatches = 0;
  for (int64_t i = 0; i < count; ++i) {
    const bool passes = std::isinf(bounds[i]) || (results[i] >= low[i] && results[i] <= high[i]) ||
                        (std::isnan(results[i]) && std::isnan(values[i])) ||
                        (!std::isfinite(results[i]) && poles.contains(i)) ||
                        (results[i] == 0 && std::abs(values[i]) - bounds[i] < flushable);
    mismatches += passes ? 0 : 1;
  }
  return mismatches;
}

std::vector<Expected> Evaluate(const Example& example, std::span<const Input> outputs) {
  Recorder recorder(example.call);
  GiveAnswer(
      *example.op,
      {example.call, example.inputs, recorder, example.compute_roundoff, example.sums_in_float32},
      outputs);
  return recorder.Finish();
}

}  // namespace assay::ops
