#include "proto/names.h"
#include "server/kernel_tests/kernel_workload.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "server/ops/registry.h"

namespace assay::kernel_tests {
namespace {

std::string DefaultText(const ops::Operator& op, const ops::AttrSpec& attr) {
  if (!attr.default_value) return std::string(attr.derived_default);
  return AttrText(&op, attr.name, *attr.default_value);
}

}  // namespace

std::vector<v1::Operator> DescribeOperators() {
  std::vector<v1::Operator> described;
  for (const ops::Operator& op : ops::AllOperators()) {
    v1::Operator& out = described.emplace_back();
    out.set_name(op.name);
    out.set_summary(op.summary);
    for (const ops::InputSpec& input : op.inputs) out.add_inputs(std::string(input.name));
    for (const std::string& output : op.outputs) out.add_outputs(output);
    if (op.variadic) {
      out.add_inputs("...");
      out.add_outputs("...");
    }
    for (const ops::AttrSpec& attr : op.attrs) {
      v1::Operator::Attribute& attribute = *out.add_attributes();
      attribute.set_name(std::string(attr.name));
      attribute.set_default_value(DefaultText(op, attr));
      attribute.set_swept_on_request(attr.swept_on_request);
    }
    for (const DType dtype : op.dtypes) out.add_dtypes(ToProto(dtype));
    for (const ops::DimSpec& dim : op.dims) {
      v1::Operator::Dimension& dimension = *out.add_dims();
      dimension.set_name(std::string(dim.name));
      dimension.set_meaning(std::string(dim.meaning));
    }
    out.set_last_input_is_optional(op.presence_of_last() == ops::InputSpec::kOptional);
    out.set_bound(op.bound);
    out.set_gradient(op.gradient);
    out.set_in_place(op.in_place);
    out.set_random(op.law != nullptr);
  }
  return described;
}

}  // namespace assay::kernel_tests
