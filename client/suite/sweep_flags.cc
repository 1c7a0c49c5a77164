#include "client/suite/sweep_flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "client/suite/read/settings.h"
#include "client/suite/read/test.h"
#include "client/suite/spelling_hints.h"

namespace assay::client {
namespace {

// The value is YAML, as in a suite, except that "0,1" may stand for "[0, 1]".
absl::Status AddAttrFlag(const std::string& assignment, v1::KernelTest& test) {
  const size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == assignment.size()) {
    return InvalidArgument("--attr takes NAME=VALUE, not {}", Quoted(assignment));
  }
  const std::string name = Printable(assignment.substr(0, equals));
  std::string value = assignment.substr(equals + 1);
  if (test.attrs().contains(name)) return InvalidArgument("--attr gives {} twice", Quoted(name));
  if (value.starts_with('(') && value.ends_with(')')) {
    value = "[" + value.substr(1, value.size() - 2) + "]";
  } else if (value.find(',') != std::string::npos && value.find_first_of("[{\"'") != 0) {
    value = "[" + value + "]";
  }
  ASSAY_ASSIGN_OR_RETURN(const Document document, Document::Parse(value, "--attr " + name, {}));
  return ReadAttr(document.root(), (*test.mutable_attrs())[name]);
}

// Such as "8,4096", "8x4096" or "[8, 4096]".
std::optional<std::vector<int64_t>> ParseSizes(const std::string& text) {
  std::vector<int64_t> sizes;
  for (const absl::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(",x[]() "), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(word, &sizes.emplace_back()) || sizes.back() < 0) return std::nullopt;
  }
  if (sizes.empty() && text != "[]" && text != "()") return std::nullopt;
  return sizes;
}

absl::Status AddDimFlag(const std::string& assignment, v1::KernelTest& test) {
  const size_t equals = assignment.find('=');
  const auto sizes = ParseSizes(assignment.substr(equals + 1));
  if (equals == 0 || equals == std::string::npos || !sizes || sizes->empty()) {
    return InvalidArgument("--dim takes a name and sizes, as in D=64,128, not {}",
                           Quoted(assignment));
  }
  v1::Dim& dim = *test.add_dims();
  dim.set_name(Printable(assignment.substr(0, equals)));
  dim.mutable_sizes()->Add(sizes->begin(), sizes->end());
  return absl::OkStatus();
}

absl::Status AddShapeFlag(const std::string& text, v1::KernelTest& test) {
  const auto sizes = ParseSizes(text);
  if (!sizes) return InvalidArgument("--shape takes sizes, as in 8x4096, not {}", Quoted(text));
  v1::Shape& shape = *test.add_shapes();
  for (const int64_t size : *sizes) shape.add_extents()->set_size(size);
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadSweepFlags(const SweepFlags& flags, v1::KernelTest& test) {
  for (const std::string& attr : flags.attrs) ASSAY_RETURN_IF_ERROR(AddAttrFlag(attr, test));
  RespellCastTarget(test);
  for (const std::string& dim : flags.dims) ASSAY_RETURN_IF_ERROR(AddDimFlag(dim, test));
  for (const std::string& shape : flags.shapes) ASSAY_RETURN_IF_ERROR(AddShapeFlag(shape, test));
  test.set_in_place(Printable(flags.in_place));
  test.set_grad(flags.grad);
  if (!test.op().empty()) return absl::OkStatus();
  // With no operator there is no sweep, and the shapes are the inputs.
  for (int i = 0; i < test.shapes_size(); ++i) {
    v1::Tensor& input = *test.mutable_inputs()->add_tensors();
    input.set_name(fmt::format("x{}", i));
    *input.mutable_shape() = test.shapes(i);
  }
  test.clear_shapes();
  return absl::OkStatus();
}

}  // namespace assay::client
