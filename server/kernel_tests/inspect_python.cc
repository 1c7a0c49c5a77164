#include "server/kernel_tests/inspect_python.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "proto/names.h"
#include "server/kernel_tests/judge/python_call.h"
#include "server/workload/upload_check.h"

namespace assay::kernel_tests {
namespace {

using wire::PythonCall;

struct PythonUse {
  const v1::KernelCode* code;
  PythonCall::Role role;
};

std::vector<PythonUse> PythonUses(const v1::KernelTest& test, const v1::RunOptions& options) {
  std::vector<PythonUse> uses;
  for (const v1::KernelCode& code : test.kernels())
    uses.push_back({&code, PythonCall::ROLE_KERNEL});
  uses.insert(uses.end(), {{&options.bench().against(), PythonCall::ROLE_KERNEL},
                           {&test.reference(), PythonCall::ROLE_REFERENCE},
                           {&test.make_inputs(), PythonCall::ROLE_MAKE_INPUTS},
                           {&test.verify(), PythonCall::ROLE_VERIFY}});
  std::erase_if(uses, [](const PythonUse& use) { return !IsPython(*use.code); });
  return uses;
}

void AddTensorNames(const TestContext& context, PythonCall::Form& form) {
  const ops::Operator* op = context.op;
  if (op != nullptr && !op->variadic) {
    for (const ops::InputSpec& input : op->inputs) form.add_inputs(std::string(input.name));
    form.mutable_outputs()->Add(op->outputs.begin(), op->outputs.end());
    return;
  }
  for (const v1::Tensor& input : context.test.inputs().tensors()) form.add_inputs(input.name());
  form.set_open_inputs(op != nullptr ? !context.test.has_inputs() : context.test.has_make_inputs());
  for (const v1::Output& output : context.test.outputs()) form.add_outputs(output.name());
  for (int i = 0; op != nullptr && i < std::max(form.inputs_size(), 1); ++i)
    form.add_outputs(fmt::format("out{}", i));
}

void AddAttrNames(const TestContext& context, PythonCall::Form& form) {
  if (context.op == nullptr) {
    for (const auto& [name, value] : context.attrs()) form.add_keywords(name);
    return;
  }
  for (const ops::AttrSpec& attr : context.op->attrs) {
    form.add_keywords(std::string(attr.name));
    if (!attr.default_value && attr.derived_default.empty() && !context.attrs().contains(attr.name))
      form.add_needed(std::string(attr.name));
  }
}

PythonCall::Form FormOf(const TestContext& context, PythonCall::Role role) {
  PythonCall::Form form;
  if (role == PythonCall::ROLE_MAKE_INPUTS) {
    for (const v1::Dim& dim : context.test.dims()) form.add_keywords(dim.name());
    for (const auto& [name, value] : context.attrs()) form.add_keywords(name);
    return form;
  }
  AddTensorNames(context, form);
  AddAttrNames(context, form);
  const bool has_open_outputs = HasOpenOutputs(context.test);
  if (role == PythonCall::ROLE_VERIFY) {
    form.mutable_inputs()->MergeFrom(form.outputs());
    form.clear_outputs();
    form.clear_needed();
    form.set_open_inputs(form.open_inputs() || has_open_outputs);
  }
  if (role == PythonCall::ROLE_KERNEL && has_open_outputs && context.test.has_reference())
    form.add_outputs("out");
  // An output with an input's name is that input.
  auto& outputs = *form.mutable_outputs();
  const auto is_input = [&](const std::string& name) {
    return std::ranges::count(form.inputs(), name) > 0;
  };
  outputs.erase(std::remove_if(outputs.begin(), outputs.end(), is_input), outputs.end());
  return form;
}

class Inspector {
 public:
  Inspector(Runners& runners, const std::stop_token& stop) : runners_(runners), stop_(stop) {}

  absl::Status Inspect(const TestPlan& test, const PythonUse& use, PythonFacts& facts) {
    const bool is_kernel = use.role == PythonCall::ROLE_KERNEL;
    const DeviceId device = is_kernel ? DeviceToLoadOn(test, *use.code) : DeviceId::Cpu();
    ASSAY_ASSIGN_OR_RETURN(const wire::Signature signature, Ask(test, use, device));
    for (const std::string& note : signature.notes())
      notes_.insert(Printable(note.substr(0, 1000)));
    if (is_kernel) NoteDevices(test, *use.code, facts);
    if (use.role == PythonCall::ROLE_MAKE_INPUTS || use.role == PythonCall::ROLE_VERIFY)
      return absl::OkStatus();
    if (facts.input_names.empty() && std::ranges::all_of(signature.inputs(), IsIdentifier))
      facts.input_names.assign(signature.inputs().begin(), signature.inputs().end());
    if (test.context.op == nullptr) return absl::OkStatus();
    const ops::Operator& op = *test.context.op;
    if (signature.omits_optional_input() && op.presence_of_last() != ops::InputSpec::kRequired) {
      facts.omits_optional_input = true;
      notes_.insert(
          fmt::format("the function in {} has no parameter for `{}`, so it is judged without it",
                      Printable(use.code->sources(0).path()), op.inputs.back().name));
    }
    for (const ops::AttrSpec& attr : op.attrs) {
      if (std::ranges::count(signature.keywords(), attr.name) > 0) continue;
      facts.unnamed_attrs.emplace(attr.name);
      // Its author may well believe otherwise.
      const bool has_other_names =
          !attr.swept_on_request &&
          signature.inputs_size() > std::ssize(op.inputs) - (facts.omits_optional_input ? 1 : 0);
      if (has_other_names || test.context.test.attrs().contains(std::string(attr.name))) {
        notes_.insert(fmt::format(
            "the function in {} has no parameter `{}`, so it is not given that attribute",
            Printable(use.code->sources(0).path()), attr.name));
      }
    }
    return absl::OkStatus();
  }

  const std::set<std::string>& notes() const { return notes_; }

 private:
  // Importing a file may need its GPU.
  DeviceId DeviceToLoadOn(const TestPlan& test, const v1::KernelCode& code) const {
    for (const PlannedDevice& planned : test.devices) {
      const DeviceId device = planned.parts.back();
      if (device.is_gpu() && RunsOn(code, device) && runners_.WhyMissing(device, &code).empty())
        return device;
    }
    return DeviceId::Cpu();
  }

  void NoteDevices(const TestPlan& test, const v1::KernelCode& code, PythonFacts& facts) {
    facts.has_gpu = facts.has_gpu && runners_.WhyMissing(DeviceId::AnyGpu(), &code).empty();
    const auto is_cpu = [](const PlannedDevice& device) { return device.parts[0].is_cpu(); };
    if (code.uses_triton() && RunsOn(code, DeviceId::Cpu()) &&
        std::ranges::any_of(test.devices, is_cpu)) {
      notes_.insert(
          "on the CPU, Triton kernels ran in Triton's interpreter, and were not compiled");
    }
  }

  absl::StatusOr<wire::Signature> Ask(const TestPlan& test, const PythonUse& use, DeviceId device) {
    wire::Request request;
    request.set_entry(use.code->entry());
    PythonCall& call = *request.mutable_python();
    call.set_role(use.role);
    if (use.role == PythonCall::ROLE_KERNEL) call.set_op(test.context.test.op());
    if (test.context.op != nullptr) MarkOptionalInput(*test.context.op, call);
    *call.mutable_form() = FormOf(test.context, use.role);
    ASSAY_ASSIGN_OR_RETURN(const auto runner, runners_.Lease({use.code, device}, stop_));
    runner->ExpectFailure();
    ASSAY_ASSIGN_OR_RETURN(const Observation seen, runner->Run(request, Seconds(60), stop_));
    const wire::Reply& reply = seen.reply;
    if (!reply.load_error().empty()) return InvalidArgument("{}", Printable(reply.load_error()));
    const std::string fault = seen.cause + reply.leaked_state() + reply.device_error();
    if (fault.empty()) return reply.signature();
    return InvalidArgument("{} cannot be imported: {}\n{}", Printable(use.code->sources(0).path()),
                           Printable(fault), Printable(seen.output));
  }

  Runners& runners_;
  const std::stop_token& stop_;
  std::set<std::string> notes_;
};

}  // namespace

bool HasPython(const JobPlan& plan, const v1::RunOptions& options) {
  for (int i = 0; i < plan.test_count(); ++i) {
    if (!PythonUses(plan.test(i).context.test, options).empty()) return true;
  }
  return false;
}

absl::StatusOr<std::map<const v1::Test*, PythonFacts>> InspectPython(const JobPlan& plan,
                                                                     const v1::RunOptions& options,
                                                                     Runners& runners,
                                                                     Preparation& preparation) {
  Inspector inspector(runners, preparation.stop);
  std::map<const v1::Test*, PythonFacts> facts;
  for (int i = 0; i < plan.test_count(); ++i) {
    const TestPlan& test = plan.test(i);
    for (const PythonUse& use : PythonUses(test.context.test, options)) {
      absl::Status status = inspector.Inspect(test, use, facts[&test.test]);
      if (status.ok()) continue;
      if (!options.keep_going() || !absl::IsInvalidArgument(status)) return status;
      facts[&test.test].load_error = Message(status);
      preparation.NoteFailureToBuild(Message(status));
      break;
    }
  }
  std::ranges::copy(inspector.notes(), std::back_inserter(preparation.notes));
  return facts;
}

}  // namespace assay::kernel_tests
