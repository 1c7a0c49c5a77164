#include "server/ops/registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "tensor/convert.h"

namespace assay::ops {
namespace {

std::vector<Operator> ListOperators() {
  // clang-format off
  return {
      GatherOp(), GatherGradOp(),
      AtLeastOp(1), AtLeastOp(2), AtLeastOp(3),
      UniformOp(), UniformInPlaceOp(), UniformGradOp(), NormalOp(),
      AddOp(), SubOp(), MulOp(), MulGradOp(), DivOp(), MaximumOp(),
      ReluOp(), SigmoidOp(), TanhOp(), ExpOp(), LogOp(),
      SiluOp(), SiluGradOp(), GeluOp(), GeluGradOp(),
      CastOp(), TransposeOp(),
      SumOp(), MeanOp(), MaxOp(), ArgmaxOp(), CumsumOp(),
      SoftmaxOp(), SoftmaxGradOp(), LogSoftmaxOp(),
      LayerNormOp(), LayerNormGradOp(), RmsNormOp(), RmsNormGradOp(),
      MatmulOp(), MatmulGradOp(), AttentionOp(), AttentionGradOp(), PagedAttentionOp(),
      SiluAndMulOp(), SiluAndMulGradOp(), GeluAndMulOp(), GeluAndMulGradOp(),
      AddRmsNormOp(), RopeOp(), RopeGradOp(), CrossEntropyOp(), CrossEntropyGradOp(),
      TopKOp(), TopKSoftmaxOp(), QuantizeOp(), ScaledMatmulOp(), Conv2dOp(),
  };
  // clang-format on
}

template <typename Spec>
std::vector<std::string_view> NamesOf(const std::vector<Spec>& specs) {
  std::vector<std::string_view> names;
  names.reserve(specs.size());
  for (const Spec& spec : specs) names.push_back(spec.name);
  return names;
}

// Converts `attr` to `kind`. If it cannot, returns what it should have been.
std::string_view ConvertAttr(AttrSpec::Kind kind, Attr& attr) {
  const std::optional<int64_t> integer =
      std::holds_alternative<int64_t>(attr) ? std::optional(std::get<int64_t>(attr)) : std::nullopt;
  switch (kind) {
    case AttrSpec::kInt:
      return integer ? "" : "an integer";
    case AttrSpec::kBool:
      return integer == 0 || integer == 1 ? "" : "true or false";
    case AttrSpec::kReal:
      if (integer) attr = static_cast<double>(*integer);
      return std::holds_alternative<double>(attr) ? "" : "a number";
    case AttrSpec::kText:
      return std::holds_alternative<std::string>(attr) ? "" : "text";
    case AttrSpec::kInts:
      if (integer) attr = Ints{*integer};
      return std::holds_alternative<Ints>(attr) ? "" : "a list of integers";
  }
  __builtin_unreachable();
}

absl::Status CheckInputDType(const InputSpec& spec, DType dtype, DType case_dtype) {
  if (spec.role == InputSpec::kIndex && !IsWideInteger(dtype)) {
    return TypeError("{} is {}, but must be int32 or int64", spec.name, Name(dtype));
  }
  if (spec.role == InputSpec::kRealOfCase && (!IsFloat(dtype) || IsFloat8(dtype))) {
    return TypeError("{} is {}, but must be of a real float type", spec.name, Name(dtype));
  }
  if (spec.role == InputSpec::kCase && dtype != case_dtype) {
    return TypeError("{} is {}, but the case is {}, and there is no implicit promotion", spec.name,
                     Name(dtype), Name(case_dtype));
  }
  const DType usual = UsualDType(spec.role, case_dtype);
  if (dtype == usual || spec.role == InputSpec::kIndex || spec.role == InputSpec::kRealOfCase) {
    return absl::OkStatus();
  }
  return TypeError("{} is {}, but must be {}", spec.name, Name(dtype), Name(usual));
}

// `name` is a function, so that the text is built only for a refusal.
template <typename NameFunction>
absl::Status CheckRankAndSize(const TensorType& type, NameFunction name) {
  if (type.rank() > kMaxRank) {
    return ValueError("{} has rank {}, above {}", name(), type.rank(), kMaxRank);
  }
  if (!CheckedBytes(type)) {
    return ValueError("{} has shape {}, whose size is negative or overflows", name(),
                      ShapeText(type.shape));
  }
  return absl::OkStatus();
}

absl::Status CheckInputs(const Operator& op, const Call& call) {
  if (op.variadic && call.inputs.empty()) {
    return ValueError("{} takes one or more inputs, but has none", op.name);
  }
  const bool leaves_one_out =
      op.presence_of_last() == InputSpec::kOptional && call.inputs.size() + 1 == op.inputs.size();
  if (!op.variadic && call.inputs.size() != op.inputs.size() && !leaves_one_out) {
    return ValueError("{} takes the inputs [{}], but has {}", op.name,
                      fmt::join(NamesOf(op.inputs), ", "),
                      Counted(std::ssize(call.inputs), "input"));
  }
  for (size_t i = 0; i < op.inputs.size() && i < call.inputs.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(CheckInputDType(op.inputs[i], call.inputs[i].dtype, call.dtype));
  }
  ASSAY_RETURN_IF_ERROR(CheckCaseDType(op, call.dtype));
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(CheckRankAndSize(call.inputs[i], [&] {
      return op.variadic ? fmt::format("input {}", i) : std::string(op.inputs[i].name);
    }));
  }
  return absl::OkStatus();
}

}  // namespace

std::span<const Operator> AllOperators() {
  static const auto* const operators = new std::vector<Operator>(ListOperators());
  return *operators;
}

const Operator* FindOperator(std::string_view name) {
  for (const Operator& op : AllOperators()) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

absl::StatusOr<Attrs> CheckAttrs(const Operator& op, Attrs attrs) {
  for (auto& [name, attr] : attrs) {
    const auto spec = std::ranges::find(op.attrs, name, &AttrSpec::name);
    if (op.attrs.empty()) {
      return InvalidArgument("{} has no attributes, but `{}` is given", op.name, Printable(name));
    }
    if (spec == op.attrs.end()) {
      const auto names = NamesOf(op.attrs);
      return InvalidArgument(
          "{} has no attribute `{}`{}", op.name, Printable(name),
          DidYouMean(name, names, fmt::format("it has {}", fmt::join(names, ", "))));
    }
    if (const std::string_view wanted = ConvertAttr(spec->kind, attr); !wanted.empty()) {
      return InvalidArgument("the attribute `{}` of {} must be {}", name, op.name, wanted);
    }
  }
  return attrs;
}

absl::Status Resolve(const Operator& op, Call& call) {
  ASSAY_RETURN_IF_ERROR(CheckInputs(op, call));
  for (const AttrSpec& spec : op.attrs) {
    if (spec.default_value) call.attrs.try_emplace(std::string(spec.name), *spec.default_value);
  }
  ASSAY_RETURN_IF_ERROR(op.infer(call));
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(CheckRankAndSize(
        call.outputs[i], [&] { return op.variadic ? fmt::format("out{}", i) : op.outputs[i]; }));
  }
  return absl::OkStatus();
}

DType UsualDType(InputSpec::Role role, DType case_dtype) {
  switch (role) {
    case InputSpec::kCase:
      return case_dtype;
    case InputSpec::kIndex:
      return DType::kInt64;
    case InputSpec::kRealOfCase:
      return RealOf(case_dtype);
    case InputSpec::kFloat32:
      return DType::kFloat32;
    case InputSpec::kInt32:
      return DType::kInt32;
    case InputSpec::kFloat32OrWider:
      return case_dtype == DType::kFloat64 ? case_dtype : DType::kFloat32;
  }
  __builtin_unreachable();
}

void GiveAnswer(const Operator& op, const Evaluation& evaluation, std::span<const Input> outputs) {
  if (op.reference) return op.reference(evaluation);
  if (!outputs.empty()) return op.nearest_answer(evaluation, outputs);
  std::vector<Input> zeros;
  zeros.reserve(evaluation.call.outputs.size());
  for (const TensorType& type : evaluation.call.outputs) {
    zeros.push_back(Input::Streamed(type, [&](int64_t /*begin*/, int64_t count, void* out) {
      std::memset(out, 0, count * SizeOf(type.dtype));
    }));
  }
  op.nearest_answer(evaluation, zeros);
}

Input ListedInput(const TensorType& type, const Ints& elements) {
  return Input::Held(type, [&](int64_t begin, int64_t count, void* out) {
    FromIntegers(type.dtype, elements.data() + begin, count, out);
  });
}

absl::Status CheckCaseDType(const Operator& op, DType dtype) {
  if (std::ranges::count(op.dtypes, dtype) > 0) return absl::OkStatus();
  std::vector<std::string_view> names;
  names.reserve(op.dtypes.size());
  for (const DType known : op.dtypes) names.push_back(Name(known));
  return TypeError("{} is {}, but {} takes {}", op.inputs.empty() ? "the dtype" : op.inputs[0].name,
                   Name(dtype), op.name, fmt::join(names, ", "));
}

}  // namespace assay::ops
