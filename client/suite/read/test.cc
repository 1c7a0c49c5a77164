#include "client/suite/read/test.h"

#include <algorithm>
#include <array>

#include "client/suite/read/code.h"
#include "client/suite/read/programs.h"
#include "client/suite/read/settings.h"
#include "client/suite/read/tensors.h"
#include "client/suite/spelling_hints.h"
#include "client/suite/spellings.h"
#include "proto/names.h"

namespace assay::client {
namespace {

absl::Status ReadAttrs(const Node& node, v1::KernelTest& test) {
  if (!node.is_mapping()) return Expected("attributes by name", node);
  for (const auto& [key, value] : node.entries) {
    if (value->is_null()) return Expected(fmt::format("a value for {}", Quoted(key->text)), *value);
    v1::Attr& attr = (*test.mutable_attrs())[key->text];
    ASSAY_RETURN_IF_ERROR(ReadAttr(*value, attr));
  }
  RespellCastTarget(test);
  return absl::OkStatus();
}

absl::Status ReadInputs(const Node& node, SuiteContext& context, v1::KernelTest& test) {
  if (!node.is_mapping()) return Expected("tensors by name", node);
  v1::KernelTest::Inputs& inputs = *test.mutable_inputs();
  for (const auto& [key, value] : node.entries) {
    v1::Tensor& tensor = *inputs.add_tensors();
    ASSAY_RETURN_IF_ERROR(ReadText(*key, *tensor.mutable_name()));
    ASSAY_RETURN_IF_ERROR(ReadTensor(*value, test.dims(), context, tensor));
    if (!tensor.has_shape()) {
      return key->Error("the input {} needs a 'shape', 'values' or a 'file'", Quoted(key->text));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadOutputs(const Node& node, v1::KernelTest& test) {
  if (!node.is_mapping()) return Expected("outputs by name", node);
  for (const auto& [key, described] : node.entries) {
    v1::Output& output = *test.add_outputs();
    ASSAY_RETURN_IF_ERROR(ReadText(*key, *output.mutable_name()));
    if (described->is_null()) continue;
    ASSAY_RETURN_IF_ERROR(ReadFields(
        *described, {{"shape",
                      [&](const Node& value) {
                        return ReadShape(value, test.dims(), *output.mutable_shape());
                      }},
                     {"dtype",
                      [&](const Node& value) {
                        return Set(ReadWord(value, ParseDType), output, &v1::Output::set_dtype);
                      }},
                     {"tolerance", [&](const Node& value) {
                        return ReadTolerance(value, *output.mutable_tolerance());
                      }}}));
  }
  return absl::OkStatus();
}

absl::Status ReadExpect(const Node& node, SuiteContext& context, v1::KernelTest& test) {
  const auto read_outputs = [&](const Node& outputs) {
    if (outputs.entries.empty()) return Expected("tensors by name", outputs);
    for (const auto& [key, value] : outputs.entries) {
      v1::Tensor& tensor = *test.add_expected_outputs();
      ASSAY_RETURN_IF_ERROR(ReadText(*key, *tensor.mutable_name()));
      ASSAY_RETURN_IF_ERROR(ReadTensor(*value, test.dims(), context, tensor));
    }
    return absl::OkStatus();
  };
  const auto read_errors = [&](const Node& kinds) {
    return ReadWords(kinds, ParseErrorKind, *test.mutable_expected_errors());
  };
  ASSAY_RETURN_IF_ERROR(ReadFields(node, {{"outputs", read_outputs}, {"error", read_errors}}));
  if (node.entries.size() == 1) return absl::OkStatus();
  return node.Error("'expect' takes either 'outputs' or 'error'");
}

absl::Status ReadTestTolerance(const Node& node, v1::KernelTest& test) {
  ASSAY_RETURN_IF_ERROR(ReadTolerance(node, *test.mutable_tolerance()));
  if (test.tolerance().preset() != v1::Tolerance::PRESET_IGNORE) return absl::OkStatus();
  return node.Error("'ignore' is for one output, under 'outputs'");
}

template <typename Message>
struct TestKey {
  std::string_view name;
  absl::Status (*read)(const Node& value, SuiteContext& context, Message& test);
};

// For every kind of test.
constexpr auto kCommonKeys = std::to_array<TestKey<v1::Test>>({
    {"name", [](auto& value, auto&, auto& test) { return ReadName(value, *test.mutable_name()); }},
    {"devices", [](auto& value, auto&,
                   auto& test) { return ReadWords(value, ParseDevice, *test.mutable_devices()); }},
    {"timeout",
     [](auto& value, auto&, auto& test) {
       ASSAY_ASSIGN_OR_RETURN(*test.mutable_timeout(), ReadWord(value, ParseDuration));
       return absl::OkStatus();
     }},
    {"skip",
     [](auto& value, auto&, auto& test) {
       return ReadSelectors(value, /*takes_check=*/false, *test.mutable_skip());
     }},
    {"xfail",
     [](auto& value, auto&, auto& test) {
       return ReadSelectors(value, /*takes_check=*/true, *test.mutable_xfail());
     }},
    {"gtest", [](auto& value, auto& context,
                 auto& test) { return ReadProgram(value, context, *test.mutable_gtest()); }},
    {"pytest", [](auto& value, auto& context,
                  auto& test) { return ReadPytest(value, context, *test.mutable_pytest()); }},
});

// Read in this order: shapes need the dims, and the last three the kernel's framework.
constexpr auto kKernelKeys = std::to_array<TestKey<v1::KernelTest>>({
    {"op", [](auto& value, auto&, auto& test) { return ReadText(value, *test.mutable_op()); }},
    {"dtypes", [](auto& value, auto&,
                  auto& test) { return ReadWords(value, ParseDType, *test.mutable_dtypes()); }},
    {"modes", [](auto& value, auto&,
                 auto& test) { return ReadWords(value, ParseMode, *test.mutable_modes()); }},
    {"layouts", [](auto& value, auto&, auto& test) { return ReadLayouts(value, test); }},
    {"attrs", [](auto& value, auto&, auto& test) { return ReadAttrs(value, test); }},
    {"dims", [](auto& value, auto&, auto& test) { return ReadDims(value, *test.mutable_dims()); }},
    {"inputs", ReadInputs},
    {"outputs", [](auto& value, auto&, auto& test) { return ReadOutputs(value, test); }},
    {"expect", ReadExpect},
    {"tolerance", [](auto& value, auto&, auto& test) { return ReadTestTolerance(value, test); }},
    {"in_place",
     [](auto& value, auto&, auto& test) { return ReadText(value, *test.mutable_in_place()); }},
    {"grad", [](auto& value, auto&,
                auto& test) { return Set(ReadBoolean(value), test, &v1::KernelTest::set_grad); }},
    {"consistent",
     [](auto& value, auto&, auto& test) {
       return Set(ReadBoolean(value), test, &v1::KernelTest::set_consistent);
     }},
    {"deterministic",
     [](auto& value, auto&, auto& test) {
       return Set(ReadBoolean(value), test, &v1::KernelTest::set_deterministic);
     }},
    {"kernel", ReadKernels},
    {"reference", ReadReference},
    {"make_inputs", ReadMakeInputs},
    {"verify", ReadVerify},
});

template <typename Keys, typename Message>
absl::Status ReadKeys(const Keys& keys, const Node& node, SuiteContext& context, Message& test) {
  for (const auto& [name, read] : keys) {
    if (const Node* value = node.Find(name)) ASSAY_RETURN_IF_ERROR(read(*value, context, test));
  }
  return absl::OkStatus();
}

bool IsKernelKey(std::string_view key) {
  return std::ranges::count(kKernelKeys, key, &TestKey<v1::KernelTest>::name) > 0;
}

}  // namespace

void RespellCastTarget(v1::KernelTest& test) {
  if (test.op().empty() || !test.attrs().contains("to")) return;
  const auto respell = [](v1::Attr& to) {
    if (const auto dtype = ParseDType(to.text()); dtype.ok())
      to.set_text(std::string(Name(*dtype)));
  };
  v1::Attr& to = test.mutable_attrs()->at("to");
  if (!to.has_each()) return respell(to);
  std::ranges::for_each(*to.mutable_each()->mutable_values(), respell);
}

absl::Status CheckTestKeys(const Node& node) {
  std::vector<std::string_view> known;
  known.reserve(kCommonKeys.size() + kKernelKeys.size());
  for (const auto& key : kCommonKeys) known.push_back(key.name);
  for (const auto& key : kKernelKeys) known.push_back(key.name);
  return CheckKeys(node, known);
}

absl::StatusOr<Node> WithDefaults(const Node& test, const Node& defaults) {
  ASSAY_RETURN_IF_ERROR(CheckTestKeys(test));
  std::string_view program_key;
  for (const std::string_view kind : {"gtest", "pytest"}) {
    if (test.Find(kind) == nullptr && defaults.Find(kind) == nullptr) continue;
    if (!program_key.empty()) return test.Error("a test has either 'gtest' or 'pytest', not both");
    program_key = kind;
  }
  for (const auto& [key, value] : test.entries) {
    if (!program_key.empty() && IsKernelKey(key->text)) {
      return key->Error("'{}' does not apply to a '{}' test", key->text, program_key);
    }
  }
  Node whole = test;
  for (const Node::Entry& entry : defaults.entries) {
    if (test.Find(entry.key->text) != nullptr) continue;
    whole.entries.push_back(entry);
    whole.weight += entry.value->weight;
  }
  return whole;
}

absl::Status ReadTest(const Node& node, SuiteContext& context, v1::Test& test) {
  test.set_origin(node.Origin());
  ASSAY_RETURN_IF_ERROR(ReadKeys(kCommonKeys, node, context, test));
  if (test.name().empty()) return node.Error("the test needs a 'name'");
  if (test.has_gtest() || test.has_pytest()) return absl::OkStatus();
  return ReadKeys(kKernelKeys, node, context, *test.mutable_kernel());
}

}  // namespace assay::client
