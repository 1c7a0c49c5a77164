#include "runner/python/bridge.h"

#include <utility>

#include "assay/kernel.h"
#include "base/status.h"
#include "runner/fault.h"
#include "runner/foreign_code.h"

namespace assay::runner {
namespace {

using nlohmann::json;

template <typename Range>
json ListOf(const Range& range) {
  return json::array_t(range.begin(), range.end());
}

json DescribeTensors(const google::protobuf::RepeatedPtrField<wire::Tensor>& tensors) {
  json list = json::array();
  for (const wire::Tensor& tensor : tensors) {
    list.push_back(json::array({tensor.name(), tensor.type().code(), tensor.type().bits(),
                                ListOf(tensor.type().shape()), ListOf(tensor.strides()),
                                tensor.has_in_place_of() ? json(tensor.in_place_of()) : json()}));
  }
  return list;
}

// JSON has no NaN or infinity, so a real number goes as text.
json DescribeAttr(const wire::Attr& attr) {
  const auto real = [](double value) { return json(fmt::format("{}", value)); };
  const auto typed = [](const char* kind, json value) {
    return json::array({kind, std::move(value)});
  };
  switch (attr.kind()) {
    case ASSAY_ATTR_INT:
      return typed(attr.is_boolean() ? "bool" : "int", attr.i());
    case ASSAY_ATTR_FLOAT:
      return typed("float", real(attr.f()));
    case ASSAY_ATTR_STRING:
      return typed(attr.is_dtype() ? "dtype" : "str", attr.s());
    case ASSAY_ATTR_INTS:
      return typed("ints", ListOf(attr.ints()));
    default:
      json reals = json::array();
      for (const double value : attr.floats()) reals.push_back(real(value));
      return typed("floats", std::move(reals));
  }
}

}  // namespace

void Bridge::Run(const char* step, const std::string& question) {
  answer_.clear();
  callback_(step, question.c_str());
}

absl::StatusOr<json> Bridge::TakeAnswer() {
  if (answer_.empty()) return json::object();
  json answer = json::parse(answer_);
  if (answer.contains("status"))
    return Refusal(answer["status"], answer["message"].get<std::string>());
  if (!answer.contains("fault")) return answer;
  const std::string fault = answer["fault"];
  const std::string message = answer["message"];
  if (fault == "load") return KernelFault(Fault::kLoad, message);
  if (fault == "state") return KernelFault(Fault::kLeakedState, message);
  if (fault == "capture") return KernelFault(Fault::kCapture, message);
  return Internal("{}", message);
}

absl::StatusOr<json> Bridge::Ask(const char* step, const json& question) {
  ASSAY_RETURN_IF_ERROR(RunForeignCode("the Python code", [&] { Run(step, question.dump()); }));
  return TakeAnswer();
}

json DescribeRequest(const wire::Request& request) {
  constexpr std::array kRoles = {"kernel", "reference", "make_inputs", "verify"};
  const wire::PythonCall& python = request.python();
  json attrs = json::object();
  for (const wire::Attr& attr : request.attrs()) attrs[attr.name()] = DescribeAttr(attr);
  json described = {{"entry", request.entry()},
                    {"role", kRoles.at(python.role())},
                    {"op", python.op()},
                    {"dtype", python.dtype()},
                    {"is_swept", python.is_swept()},

                    {"inputs", DescribeTensors(request.inputs())},
                    {"outputs", DescribeTensors(request.outputs())},
                    {"forward_outputs", DescribeTensors(python.forward_outputs())},
                    {"attrs", std::move(attrs)},
                    {"optional_input", python.optional_input()},
                    {"required_inputs", python.required_inputs()},
                    {"form", nullptr}};
  if (python.has_form()) {
    const wire::PythonCall::Form& form = python.form();
    described["form"] = {{"inputs", ListOf(form.inputs())},
                         {"open_inputs", form.open_inputs()},
                         {"keywords", ListOf(form.keywords())},
                         {"needed", ListOf(form.needed())},
                         {"outputs", ListOf(form.outputs())}};
  }
  return described;
}

}  // namespace assay::runner
