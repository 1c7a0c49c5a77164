#include "server/kernel_tests/shrink/test_text.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "proto/names.h"
#include "server/kernel_tests/plan/from_proto.h"
#include "server/ops/registry.h"

namespace assay::kernel_tests {
namespace {

using Items = std::vector<std::string>;

std::string YamlQuoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += code < ' ' || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return quoted + '"';
}

// For a place where a suite takes only text.
std::string YamlText(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '/';
  };
  const bool plain = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                     std::ranges::all_of(text, is_plain) &&
                     absl::AsciiStrToLower(std::string(text)) != "null" && text != "true" &&
                     text != "false";
  return plain ? std::string(text) : YamlQuoted(text);
}

std::string FlowMap(const Items& items) { return fmt::format("{{{}}}", fmt::join(items, ", ")); }

template <typename Range, typename Text>
std::string FlowList(const Range& range, Text text) {
  Items items;
  for (const auto& item : range) items.push_back(text(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string ExtentsText(const v1::Shape& shape) {
  return "shape: " + FlowList(shape.extents(), [](const v1::Extent& extent) {
           if (!extent.formula().empty()) return extent.formula();
           if (extent.name().empty()) return std::to_string(extent.size());
           return extent.size() == 1 ? extent.name()
                                     : fmt::format("{}*{}", extent.size(), extent.name());
         });
}

void AddGenerator(const v1::Generator& generator, Items& items) {
  const auto add = [&](std::string_view key, double first, double second) {
    items.push_back(fmt::format("{}: [{}, {}]", key, RealText(first), RealText(second)));
  };
  if (generator.has_uniform())
    add("uniform", generator.uniform().low(), generator.uniform().high());
  if (generator.has_normal()) add("normal", generator.normal().mean(), generator.normal().std());
  if (generator.has_magnitudes()) {
    add("magnitudes", generator.magnitudes().low(), generator.magnitudes().high());
  }
  if (generator.has_integers()) {
    items.push_back(fmt::format("integers: [{}, {}]", generator.integers().low(),
                                __int128{generator.integers().last()} + 1));
  }
  if (generator.has_constant()) items.push_back("constant: " + ScalarText(generator.constant()));
  if (generator.has_distinct()) items.emplace_back("distinct: true");
  if (generator.ramp() != 0) items.push_back("ramp: " + RealText(generator.ramp()));
  if (generator.has_sprinkle()) {
    constexpr std::array kPlaces = {"anywhere", "once_per_row", "row_start", "row_end"};
    const v1::Generator::Sprinkle& sprinkle = generator.sprinkle();
    items.push_back(fmt::format("sprinkle: {{values: {}, where: {}, fraction: {}}}",
                                FlowList(sprinkle.values(), RealText), kPlaces[sprinkle.where()],
                                RealText(sprinkle.fraction())));
  }
  items.push_back(fmt::format("seed: {}", generator.seed()));
}

std::string InputText(const v1::Tensor& tensor) {
  Items items = {ExtentsText(tensor.shape())};
  if (tensor.dtype() != v1::DTYPE_UNSPECIFIED)
    items.push_back(fmt::format("dtype: {}", Name(tensor.dtype())));
  if (tensor.has_literal()) {
    items.push_back("values: " + FlowList(tensor.literal().values(), ScalarText));
  } else {
    AddGenerator(tensor.generator(), items);
  }
  return FlowMap(items);
}

std::string ToleranceText(const v1::Tolerance& tolerance) {
  constexpr std::array kPresets = {"", "exact", "torch", "ignore"};
  if (tolerance.has_compute()) return fmt::format("{{compute: {}}}", Name(tolerance.compute()));
  if (tolerance.has_preset()) return kPresets[tolerance.preset()];
  return fmt::format("{{rtol: {}, atol: {}}}", RealText(tolerance.fixed().rtol()),
                     RealText(tolerance.fixed().atol()));
}

std::string OutputText(const v1::Output& output) {
  Items items;
  if (output.has_shape()) items.push_back(ExtentsText(output.shape()));
  if (output.dtype() != v1::DTYPE_UNSPECIFIED)
    items.push_back(fmt::format("dtype: {}", Name(output.dtype())));
  if (output.tolerance().kind_case() != 0)
    items.push_back("tolerance: " + ToleranceText(output.tolerance()));
  return FlowMap(items);
}

std::string CodeText(const v1::KernelCode& code, const Items& more = {}) {
  const auto path = [&](const std::string& relative) {
    return YamlText((std::filesystem::path(code.root()) / relative).lexically_normal().string());
  };
  Items items;
  const auto add = [&](std::string_view key, const auto& list, const auto& text) {
    if (!list.empty()) items.push_back(fmt::format("{}: {}", key, FlowList(list, text)));
  };
  if (code.has_prebuilt())
    items = {"library: " + path(code.prebuilt().path()), "device: " + code.device()};
  add("source", code.sources(), [&](const v1::File& file) { return path(file.path()); });
  add("defines", code.defines(), YamlText);
  // The first of Python's follows from its source.
  add("include_dirs",
      Items(code.include_dirs().begin() + (IsPython(code) && !code.include_dirs().empty() ? 1 : 0),
            code.include_dirs().end()),
      path);
  add("libraries", code.libraries(), YamlText);
  add("flags", code.flags(), YamlText);
  if (!code.entry().empty()) items.push_back("entry: " + YamlText(code.entry()));
  if (IsPython(code)) items.push_back("framework: " + code.framework());
  items.insert(items.end(), more.begin(), more.end());
  return FlowMap(items);
}

std::string KernelsText(const v1::KernelTest& test) {
  if (test.kernels_size() == 1) return CodeText(test.kernels(0));
  Items items;
  for (const v1::KernelCode& code : test.kernels())
    items.push_back(code.device() + ": " + CodeText(code));
  return FlowMap(items);
}

std::string AttrsText(const v1::KernelTest& test) {
  Items items;
  for (const auto& [name, attr] :
       std::map<std::string, v1::Attr>(test.attrs().begin(), test.attrs().end())) {
    const ops::Attr value = AttrFromProto(attr).value_or(ops::Attr());
    std::string text = AttrText(ops::FindOperator(test.op()), name, value);
    // Unquoted, a word such as `no` would be read as a boolean.
    if (std::holds_alternative<std::string>(value)) text = YamlQuoted(text);
    items.push_back(YamlText(name) + ": " + text);
  }
  return FlowMap(items);
}

}  // namespace

std::string TestText(const std::string& name, std::span<const DeviceId> devices,
                     const v1::KernelTest& test) {
  std::string text = "- name: " + YamlText(name) + "\n";
  const auto line = [&](std::string_view key, std::string_view value) {
    text += fmt::format("  {}:{}{}\n", key, value.empty() ? "" : " ", value);
  };
  if (!test.op().empty()) line("op", test.op());
  if (!test.kernels().empty()) line("kernel", KernelsText(test));
  if (test.has_reference()) line("reference", CodeText(test.reference()));
  if (test.has_make_inputs())
    line("make_inputs",
         CodeText(test.make_inputs(), {fmt::format("seed: {}", test.make_inputs_seed())}));
  if (test.has_verify()) line("verify", CodeText(test.verify()));
  line("dtypes", Name(test.dtypes(0)));
  line("devices", FlowList(devices, [](DeviceId device) { return YamlText(device.Name()); }));
  line("modes", Name(test.modes(0)));
  if (test.layouts(0) != v1::LAYOUT_CONTIGUOUS) line("layouts", Name(test.layouts(0)));
  if (!test.attrs().empty()) line("attrs", AttrsText(test));
  if (test.tolerance().kind_case() != 0) line("tolerance", ToleranceText(test.tolerance()));
  if (!test.in_place().empty()) line("in_place", YamlText(test.in_place()));
  if (test.grad()) line("grad", "true");
  if (test.consistent()) line("consistent", "true");
  if (test.deterministic()) line("deterministic", "true");
  if (!test.dims().empty()) line("dims", "");
  for (const v1::Dim& dim : test.dims())
    line("  " + YamlText(dim.name()), std::to_string(dim.sizes(0)));
  if (!test.inputs().tensors().empty()) line("inputs", "");
  for (const v1::Tensor& input : test.inputs().tensors())
    line("  " + YamlText(input.name()), InputText(input));
  if (!test.outputs().empty()) line("outputs", "");
  for (const v1::Output& output : test.outputs())
    line("  " + YamlText(output.name()), OutputText(output));
  return text;
}

}  // namespace assay::kernel_tests
