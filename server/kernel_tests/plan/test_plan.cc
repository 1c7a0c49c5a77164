#include "server/kernel_tests/plan/test_plan.h"

#include <algorithm>

#include "proto/names.h"

namespace assay::kernel_tests {
namespace {

using EnumList = google::protobuf::RepeatedField<int>;

// `chosen`, or else `defaults`, without repeats and without those that `filter` leaves out.
template <typename Enum>
std::vector<Enum> Choose(const EnumList& chosen, std::vector<Enum> defaults,
                         const EnumList& filter = {}) {
  if (!chosen.empty()) defaults.clear();
  for (const int value : chosen) {
    if (std::ranges::find(defaults, value) == defaults.end()) {
      defaults.push_back(static_cast<Enum>(value));
    }
  }
  std::erase_if(defaults, [&](Enum value) {
    return !filter.empty() && std::ranges::find(filter, int{value}) == filter.end();
  });
  return defaults;
}

std::vector<v1::DType> DefaultDTypes(const TestContext& context) {
  if (context.op == nullptr || context.test.has_inputs() || context.test.has_make_inputs()) {
    const v1::Tensor* first = FirstInput(context);
    const std::optional<DType> own = first != nullptr ? OwnDType(*first) : std::nullopt;
    return {ToProto(own.value_or(DType::kFloat32))};
  }
  std::vector<v1::DType> dtypes;
  dtypes.reserve(context.op->dtypes.size());
  for (const DType dtype : context.op->dtypes) dtypes.push_back(ToProto(dtype));
  return dtypes;
}

// Whether the kernel is Python that runs on whatever devices there are.
bool IsPortable(const v1::KernelTest& test) {
  return test.kernels_size() == 1 && test.kernels(0).device().empty();
}

std::vector<DeviceId> DefaultDevices(const TestContext& context, const v1::RunOptions& options) {
  const v1::KernelTest& test = context.test;
  // The options choose among those that they name.
  if (IsPortable(test) && !test.consistent() && options.devices().empty()) {
    if (test.kernels(0).uses_triton()) return {DeviceId::AnyGpu()};
    if (!context.python.has_gpu) return {DeviceId::Cpu()};
  }
  return {DeviceId::Cpu(), DeviceId::AnyGpu()};
}

absl::Status PlanDevices(const v1::RunOptions& options, const Selection& selection,
                         TestPlan& plan) {
  const v1::KernelTest& test = plan.context.test;
  std::vector<DeviceId> wanted = DevicesIn(plan.test.devices());
  const bool code_asks = IsPortable(test) ? test.kernels(0).uses_triton() || test.consistent()
                                          : !test.kernels().empty();
  const bool required = selection.Requires(!wanted.empty() || code_asks);
  const auto has_code = [&](DeviceId device) {
    return test.kernels().empty() || plan.CodeFor(device) != nullptr;
  };
  for (const DeviceId device : wanted) {
    if (!has_code(device))
      return InvalidArgument("devices: the kernel has no code for {}", device.Name());
  }
  if (wanted.empty()) {
    wanted = DefaultDevices(plan.context, options);
    std::erase_if(wanted, std::not_fn(has_code));
  }
  const auto has_both = [](const std::vector<DeviceId>& devices) {
    return std::ranges::any_of(devices, &DeviceId::is_cpu) &&
           std::ranges::any_of(devices, &DeviceId::is_gpu);
  };
  if (test.consistent() && !has_both(wanted)) {
    return InvalidArgument("consistent: needs both cpu and cuda among the test's devices");
  }

  std::vector<DeviceId> selected;
  for (const DeviceId asked : wanted) {
    for (const DeviceId device : selection.Devices(asked)) {
      if (std::ranges::find(selected, device) != selected.end()) continue;
      selected.push_back(device);
      plan.devices.push_back({device.Name(), {device}, required});
    }
  }
  if (test.consistent() && has_both(selected)) {
    const DeviceId gpu = *std::ranges::find_if(selected, &DeviceId::is_gpu);
    plan.devices.push_back({BothDevices(), {DeviceId::Cpu(), gpu}, required});
  }
  return absl::OkStatus();
}

absl::Status CheckSweep(const ops::Operator& op, const v1::KernelTest& test) {
  if (!test.expected_outputs().empty() || !test.expected_errors().empty()) {
    return InvalidArgument("inputs: are needed for `expect`; a sweep makes its own");
  }
  if (!test.dims().empty() && !test.shapes().empty())
    return InvalidArgument("dims: give them or shapes, not both");
  // Crossing them takes time with the square of their number.
  constexpr int kMostSizes = 64;
  constexpr int64_t kMostSize = int64_t{1} << 32;
  std::vector<std::string_view> names;
  std::ranges::transform(op.dims, std::back_inserter(names), &ops::DimSpec::name);
  for (const v1::Dim& dim : test.dims()) {
    if (std::ranges::count(names, dim.name()) == 0) {
      return InvalidArgument("dims.{}: {} has no such dimension; it has {}", dim.name(), op.name,
                             fmt::join(names, ", "));
    }
    const auto is_huge = [](int64_t size) { return size > kMostSize; };
    if (dim.sizes_size() > kMostSizes || is_huge(dim.sweep().max()) ||
        std::ranges::any_of(dim.sizes(), is_huge)) {
      return InvalidArgument("dims.{}: a sweep takes at most {} sizes, of at most 2^32", dim.name(),
                             kMostSizes);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckAgainstOperator(const TestContext& context) {
  const v1::KernelTest& test = context.test;
  if (IsSwept(context)) {
    ASSAY_RETURN_IF_ERROR(CheckSweep(*context.op, test));
  } else if (!test.shapes().empty()) {
    return InvalidArgument("shapes: are for a sweep, and this test has its own");
  }
  if (context.op == nullptr) return absl::OkStatus();
  const ops::Operator& op = *context.op;
  if (op.in_place && !test.in_place().empty())
    return InvalidArgument("in_place: {} always works in place", op.name);
  if (op.law && test.has_reference()) {
    return InvalidArgument("reference: {} is random, and is judged by its distribution", op.name);
  }
  if (op.nearest_answer && test.consistent()) {
    return InvalidArgument("consistent: {} has many right answers, so two may differ", op.name);
  }
  if (test.grad() && op.gradient.empty() && (test.kernels().empty() || !op.reference)) {
    return InvalidArgument("grad: there is no {}_grad", op.name);
  }
  return absl::OkStatus();
}

absl::Status PlanProblems(const v1::RunOptions& options, const Limits& limits, TestPlan& plan) {
  const TestContext& context = plan.context;
  // A sweep over every dtype leaves out those for which the test's attributes are invalid.
  const bool lenient = IsSwept(context) && context.test.dtypes().empty();
  absl::Status refusal;
  for (const v1::DType dtype :
       Choose(context.test.dtypes(), DefaultDTypes(context), options.dtypes())) {
    absl::StatusOr<ProblemSet> set =
        ProblemSet::Make(context, FromProto(dtype), options, limits.max_cases_per_job);
    if (!lenient) ASSAY_RETURN_IF_ERROR(set.status());
    refusal.Update(set.status());
    if (set.ok()) plan.problems.push_back(*std::move(set));
  }
  return plan.problems.empty() ? refusal : absl::OkStatus();
}

}  // namespace

const v1::KernelCode* TestPlan::CodeFor(DeviceId device) const {
  for (const v1::KernelCode& code : test.kernel().kernels()) {
    if (RunsOn(code, device)) return &code;
  }
  return nullptr;
}

absl::StatusOr<std::unique_ptr<TestPlan>> PlanTest(const v1::Suite& suite, const v1::Test& test,
                                                   const v1::RunOptions& options,
                                                   const Selection& selection, const Limits& limits,
                                                   Files& files, PythonFacts python) {
  const v1::KernelTest& kernel = test.kernel();
  ASSAY_ASSIGN_OR_RETURN(TestContext context, MakeTestContext(kernel, files));
  context.python = std::move(python);
  ASSAY_RETURN_IF_ERROR(CheckAgainstOperator(context));
  auto plan = std::make_unique<TestPlan>(
      TestPlan{suite, test, std::move(context), TimeoutOf(test, options, limits)});
  ASSAY_RETURN_IF_ERROR(PlanDevices(options, selection, *plan));
  plan->modes = Choose<v1::Mode>(kernel.modes(), {v1::MODE_EAGER, v1::MODE_GRAPH}, options.modes());

  std::vector layouts = {v1::LAYOUT_CONTIGUOUS};
  if (IsSwept(plan->context) && kernel.shapes().empty()) layouts.push_back(v1::LAYOUT_OFFSET);
  plan->layouts = Choose(options.layouts(), Choose(kernel.layouts(), layouts));
  const ops::Operator* op = plan->context.op;
  const bool has_inputs = op != nullptr
                              ? op->variadic || !op->inputs.empty()
                              : !kernel.inputs().tensors().empty() || kernel.has_make_inputs();
  if (!has_inputs) plan->layouts = {v1::LAYOUT_CONTIGUOUS};

  ASSAY_RETURN_IF_ERROR(PlanProblems(options, limits, *plan));
  return plan;
}

}  // namespace assay::kernel_tests
