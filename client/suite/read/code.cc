#include "client/suite/read/code.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "client/suite/code/kernel_code.h"
#include "client/suite/spellings.h"
#include "client/suite/yaml/fields.h"
#include "client/suite/yaml/numbers.h"
#include "proto/device_id.h"

namespace assay::client {
namespace {

// A list of flags, or one text with spaces between them.
absl::Status ReadCompilerFlags(const Node& node, std::vector<std::string>& flags) {
  if (!node.is_scalar()) return ReadTexts(node, flags);
  flags = absl::StrSplit(node.text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
  return absl::OkStatus();
}

absl::Status ReadKernelDevice(const Node& node, std::string& device) {
  ASSAY_ASSIGN_OR_RETURN(const std::string written, ReadWord(node, ParseDevice));
  if (written != DeviceId::Cpu().Name() && written != DeviceId::AnyGpu().Name()) {
    return node.Error("a kernel is for cpu or cuda; choose a GPU with the test's 'devices'");
  }
  if (!device.empty() && device != written) return node.Error("a {} kernel is needed here", device);
  device = written;
  return absl::OkStatus();
}

absl::Status ReadKernelSpec(const Node& node, KernelSpec& spec) {
  KernelFlags& flags = spec.flags;
  if (!node.is_mapping()) return ReadTexts(node, flags.files);
  spec.prebuilt = node.Find("library") != nullptr;
  return ReadFields(
      node,
      {{"source", [&](const Node& value) { return ReadTexts(value, flags.files); }},
       {"entry", [&](const Node& value) { return ReadText(value, flags.entry); }},
       {"framework", [&](const Node& value) { return ReadText(value, flags.framework); }},
       {"defines", [&](const Node& value) { return ReadAssignments(value, flags.defines); }},
       {"include_dirs", [&](const Node& value) { return ReadTexts(value, flags.include_dirs); }},
       {"libraries", [&](const Node& value) { return ReadTexts(value, flags.libraries); }},
       {"flags", [&](const Node& value) { return ReadCompilerFlags(value, flags.flags); }},
       {"library", [&](const Node& value) { return ReadText(value, flags.files.emplace_back()); }},
       {"device", [&](const Node& value) { return ReadKernelDevice(value, spec.device); }}});
}

absl::Status ReadKernelCode(const Node& node, KernelSpec spec, SuiteContext& context,
                            v1::KernelCode& code) {
  ASSAY_RETURN_IF_ERROR(ReadKernelSpec(node, spec));
  const auto& [files, defines, include_dirs, libraries, flags, entry, framework] = spec.flags;
  // Finding the headers is slow, and only a define that names one has a part in it.
  std::vector<std::string> naming_headers;
  std::ranges::copy_if(defines, std::back_inserter(naming_headers), [](const std::string& define) {
    return define.find_first_of("\"<") != std::string::npos;
  });
  const std::string description =
      fmt::format("{} {} {}", defines.empty(), entry.empty(),
                  std::tie(spec.device, spec.prebuilt, spec.default_framework, framework, files,
                           naming_headers, include_dirs, libraries, flags));
  if (!context.kernels.contains(description)) {
    absl::StatusOr<v1::KernelCode> made = MakeKernelCode(context.folder, spec, context.files);
    if (!made.ok()) return node.Blame(made.status());
    context.kernels[description] = *std::move(made);
  }
  code = context.kernels[description];
  code.clear_defines();
  for (const std::string& define : defines) code.add_defines(Printable(define));
  if (!entry.empty()) code.set_entry(Printable(entry));
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadKernels(const Node& node, SuiteContext& context, v1::KernelTest& test) {
  const auto names_device = [](const Node::Entry& entry) {
    return ParseDevice(entry.key->text).ok();
  };
  if (std::ranges::none_of(node.entries, names_device)) {
    return ReadKernelCode(node, {.flags = {}}, context, *test.add_kernels());
  }
  for (const auto& [key, value] : node.entries) {
    if (!names_device({key, value})) {
      return key->Error("unknown key '{}'; beside 'cpu' or 'cuda', it belongs inside each of them",
                        key->text);
    }
    std::string device;
    ASSAY_RETURN_IF_ERROR(ReadKernelDevice(*key, device));
    for (const v1::KernelCode& earlier : test.kernels()) {
      if (earlier.device() == device) return key->Error("there is a {} kernel already", device);
    }
    ASSAY_RETURN_IF_ERROR(
        ReadKernelCode(*value, {.flags = {}, .device = device}, context, *test.add_kernels()));
  }
  return absl::OkStatus();
}

absl::Status ReadReference(const Node& node, SuiteContext& context, v1::KernelTest& test) {
  return ReadKernelCode(node, JudgeSpec(test), context, *test.mutable_reference());
}

absl::Status ReadMakeInputs(const Node& node, SuiteContext& context, v1::KernelTest& test) {
  Node code = node;
  if (const Node* seed = node.Find("seed")) {
    ASSAY_RETURN_IF_ERROR(
        Set(ReadInteger(*seed, 0, UINT64_MAX), test, &v1::KernelTest::set_make_inputs_seed));
    std::erase_if(code.entries, [&](const Node::Entry& entry) { return entry.value == seed; });
  }
  return ReadKernelCode(code, JudgeSpec(test), context, *test.mutable_make_inputs());
}

absl::Status ReadVerify(const Node& node, SuiteContext& context, v1::KernelTest& test) {
  return ReadKernelCode(node, JudgeSpec(test), context, *test.mutable_verify());
}

}  // namespace assay::client
