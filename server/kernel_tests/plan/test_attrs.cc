#include "server/kernel_tests/plan/test_attrs.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "server/ops/registry.h"
#include "server/ops/sweep/variants.h"

namespace assay::kernel_tests {
namespace {

// In a sweep, each is a whole sweep.
constexpr size_t kMostChoices = 64;

absl::StatusOr<ops::Attr> CheckedValue(const ops::Operator* op, const std::string& name,
                                       const v1::Attr& written) {
  std::optional<ops::Attr> value = AttrFromProto(written);
  if (!value) return InvalidArgument("attrs.{}: has no value", Printable(name));
  if (op == nullptr) return *std::move(value);
  const absl::StatusOr<ops::Attrs> checked = ops::CheckAttrs(*op, {{name, *value}});
  if (!checked.ok()) return InvalidArgument("attrs: {}", Message(checked.status()));
  return checked->begin()->second;
}

absl::Status AddEach(const ops::Operator* op, const std::string& name, const v1::Attr::Each& each,
                     std::vector<AttrChoice>& choices) {
  if (each.values().empty() || choices.size() * each.values_size() > kMostChoices) {
    return InvalidArgument("attrs.{}: `each` needs a value, and a test may have {} combinations",
                           Printable(name), kMostChoices);
  }
  std::vector<AttrChoice> product;
  for (const AttrChoice& earlier : choices) {
    for (const v1::Attr& written : each.values()) {
      AttrChoice choice = earlier;
      ASSAY_ASSIGN_OR_RETURN(choice.attrs[name], CheckedValue(op, name, written));
      const std::string part = Printable(name + "=" + ops::AttrName(name, choice.attrs[name]));
      choice.name += (choice.name.empty() ? "" : ",") + part;
      if (std::ranges::count(product, choice.name, &AttrChoice::name) > 0) {
        return InvalidArgument("attrs: `each` has {} twice", part);
      }
      product.push_back(std::move(choice));
    }
  }
  choices = std::move(product);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TestAttrs> ReadTestAttrs(const v1::KernelTest& test, const ops::Operator* op) {
  TestAttrs read = {{AttrChoice()}};
  const bool has_sweep = op != nullptr && !test.has_inputs() && !test.has_make_inputs();
  // The message's own map has no fixed order.
  const std::map<std::string, v1::Attr> by_name(test.attrs().begin(), test.attrs().end());
  for (const auto& [name, written] : by_name) {
    if (written.has_each()) {
      ASSAY_RETURN_IF_ERROR(AddEach(op, name, written.each(), read.choices));
    } else if (op != nullptr && written.text() == "sweep" &&
               std::ranges::count(op->attrs, name, &ops::AttrSpec::name) > 0) {
      if (!has_sweep) {
        return InvalidArgument("attrs.{}: `sweep` needs a test with no inputs; use `each`", name);
      }
      read.swept.insert(name);
    } else {
      ASSAY_ASSIGN_OR_RETURN(const ops::Attr value, CheckedValue(op, name, written));
      for (AttrChoice& choice : read.choices) choice.attrs[name] = value;
    }
  }
  return read;
}

}  // namespace assay::kernel_tests
