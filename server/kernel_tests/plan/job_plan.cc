#include "server/kernel_tests/plan/job_plan.h"

#include <algorithm>
#include <climits>

#include "base/stoppable.h"
#include "base/text.h"
#include "proto/names.h"
#include "server/kernel_tests/plan/footprint.h"
#include "server/kernel_tests/plan/overlaps.h"
#include "server/kernel_tests/plan/validate.h"
#include "server/workload/spec_check.h"

namespace assay::kernel_tests {
namespace {

// Judges the values that the suite spells out, such as indices. The other inputs may be of any
// size, so they are left empty here and checked when the case runs.
absl::Status CheckLiteralValues(const Problem& problem) {
  const auto is_literal = [](const TensorSpec& input) {
    return std::holds_alternative<const v1::Literal*>(input.source);
  };
  if (problem.op == nullptr || !problem.op->check_values ||
      std::ranges::none_of(problem.inputs, is_literal)) {
    return absl::OkStatus();
  }
  std::vector<ops::Input> inputs;
  for (const TensorSpec& input : problem.inputs) {
    inputs.push_back(ops::Input::Streamed({input.type.dtype, {0}}, Zeros(input.type.dtype)));
    if (is_literal(input)) {
      ASSAY_ASSIGN_OR_RETURN(inputs.back(), Materialize(input, 0));
    }
  }
  return problem.op->check_values(problem.call, inputs);
}

// A call that the operator refuses is a mistake in the suite, unless the test is about that.
absl::Status CheckNotRefused(const TestPlan& plan, const Problem& problem) {
  if (!plan.context.test.expected_errors().empty() || !plan.test.xfail().empty())
    return absl::OkStatus();
  const absl::Status refusal = problem.refusal.ok() ? CheckLiteralValues(problem) : problem.refusal;
  if (refusal.ok()) return absl::OkStatus();
  return InvalidArgument("inputs: {} refuses the {} case{}{}: {}", problem.op->name,
                         Name(problem.call.dtype), problem.variant.empty() ? "" : " ",
                         problem.variant, Message(refusal));
}

enum Expense : uint8_t { kSmall, kMiddling, kCostly };

// A test's own cases keep their order and all their layouts, whatever they cost.
Expense ExpenseOf(const TestPlan& plan, const Problem& problem) {
  if (!IsSwept(plan.context) || !plan.context.test.shapes().empty()) return kSmall;
  const bool has_flops = problem.op != nullptr && problem.op->flops && problem.refusal.ok();
  const double work =
      std::max(ElementsOf(problem), has_flops ? problem.op->flops(problem.call) / 64 : 0);
  return work > 0x1p19 ? kCostly : work > 0x1p14 ? kMiddling : kSmall;
}

// A costly problem runs twice on each device: in the test's first mode and layout, and in its last
// mode with a layout that its name picks.
bool IsAmongTheFew(const TestPlan& plan, const Problem& problem, v1::Mode mode, size_t layout,
                   size_t layouts) {
  const auto& own = plan.context.test.modes();
  const bool is_first = mode == (own.empty() ? v1::MODE_EAGER : *own.begin());
  const bool is_last = mode == (own.empty() ? v1::MODE_GRAPH : *own.rbegin());
  return (is_first && layout == 0) || (is_last && layout == Mix(0, problem.variant) % layouts);
}

}  // namespace

uint64_t KernelBatch::DataSeed(uint64_t run_seed) const {
  uint64_t seed = Mix(Mix(run_seed, test.suite.name()), test.test.name());
  return Mix(Mix(Mix(seed, Name(problem->call.dtype)), problem->variant), repetition);
}

std::string KernelBatch::Variant(const Setting& setting) const {
  std::string variant = problem->variant;
  const auto add = [&](std::string_view part) { (variant += variant.empty() ? "" : ",") += part; };
  if (problem->forward) add("grad");
  if (test.layouts.size() > 1) add(Name(setting.layout));
  if (repetition > 1) add("repeat=" + std::to_string(repetition));
  return variant;
}

std::string KernelBatch::CaseName(const Setting& setting) const {
  const std::string variant = Variant(setting);
  return fmt::format("{}/{}/{}/{}/{}{}{}", test.suite.name(), test.test.name(),
                     Name(problem->call.dtype), setting.device->name, Name(setting.mode),
                     variant.empty() ? "" : "/", variant);
}

class JobPlan::Builder {
 public:
  Builder(const Limits& limits, const v1::RunOptions& options, Files& files)
      : limits_(limits), options_(options), files_(files), selection_(options) {}

  absl::Status AddTest(const v1::Suite& suite, const v1::Test& test, PythonFacts python) {
    ASSAY_RETURN_IF_ERROR(ValidateKernelTest(test.kernel()));
    ASSAY_ASSIGN_OR_RETURN(
        plan_.tests_.emplace_back(),
        PlanTest(suite, test, options_, selection_, limits_, files_, std::move(python)));
    const TestPlan& planned = *plan_.tests_.back();
    ASSAY_RETURN_IF_ERROR(CountCases(planned));
    // Small cases go first, so that a plain fault shows at once.
    std::vector<std::tuple<Expense, uint8_t, int32_t>> later;
    for (size_t dtype = 0; dtype < planned.problems.size(); ++dtype) {
      for (int32_t index = 0; index < planned.problems[dtype].size(); ++index) {
        ASSAY_ASSIGN_OR_RETURN(auto problem, planned.problems[dtype].Get(index));
        if (const Expense expense = ExpenseOf(planned, *problem); expense != kSmall) {
          later.emplace_back(expense, dtype, index);
          continue;
        }
        ASSAY_RETURN_IF_ERROR(
            AddProblem(planned, static_cast<uint8_t>(dtype), index, std::move(problem)));
      }
    }
    std::ranges::sort(later);
    for (const auto& [expense, dtype, index] : later) {
      ASSAY_RETURN_IF_ERROR(AddProblem(planned, dtype, index, *planned.problems[dtype].Get(index)));
    }
    return absl::OkStatus();
  }

  JobPlan Finish() && {
    selection_.Shuffle(plan_.batches_);
    int32_t next_case = 0;
    for (PackedBatch& batch : plan_.batches_) {
      batch.first_case = next_case;
      next_case += batch.case_count;
    }
    return std::move(plan_);
  }

 private:
  int Repetitions() const { return std::max(options_.repeat(), 1); }

  // Counts the cases before they are filtered by name, so that a job that is too large is refused
  // without making any of them.
  absl::Status CountCases(const TestPlan& test) {
    for (const ProblemSet& set : test.problems) {
      const size_t settings = test.devices.size() * test.modes.size() * test.layouts.size();
      unfiltered_ +=
          static_cast<double>(set.size()) * Repetitions() * std::max<size_t>(settings, 1);
    }
    const int64_t most = std::min<int64_t>(limits_.max_cases_per_job, INT32_MAX);
    if (unfiltered_ <= static_cast<double>(most)) return absl::OkStatus();
    return ResourceExhausted("the job has more cases than max_cases_per_job, {}", Grouped(most));
  }

  static std::vector<PackedCase> CasesOf(const TestPlan& test, const Problem& problem) {
    std::vector<uint8_t> layouts;
    for (size_t i = 0; i < LayoutsOf(test, problem).size(); ++i) {
      const v1::Layout layout = test.layouts[i];
      if (!Overlaps(layout) || WithOverlaps(problem, layout, v1::MODE_EAGER)) layouts.push_back(i);
    }
    const bool few = problem.draw || ExpenseOf(test, problem) == kCostly;
    std::vector<PackedCase> cases;
    for (size_t i = 0; i < layouts.size(); ++i) {
      for (size_t device = 0; device < test.devices.size(); ++device) {
        for (size_t mode = 0; mode < test.modes.size(); ++mode) {
          if (few && !IsAmongTheFew(test, problem, test.modes[mode], i, layouts.size())) continue;
          cases.push_back({static_cast<uint16_t>(device), static_cast<uint8_t>(mode), layouts[i]});
        }
      }
    }
    return cases;
  }

  absl::Status AddProblem(const TestPlan& test, uint8_t dtype, int32_t index,
                          std::shared_ptr<const Problem> problem) {
    StopPoint();
    ASSAY_RETURN_IF_ERROR(CheckNotRefused(test, *problem));
    const std::vector<PackedCase> all = CasesOf(test, *problem);
    const size_t batches_before = plan_.batches_.size();
    KernelBatch batch{plan_.test_count() - 1, test, std::move(problem), 1, 0, {}};
    for (; batch.repetition <= Repetitions(); ++batch.repetition) {
      const std::vector<PackedCase> cases = Select(batch, all);
      if (cases.empty()) continue;
      plan_.batches_.push_back({batch.test_index, index, batch.repetition,
                                static_cast<int32_t>(plan_.case_count()), 0,
                                static_cast<uint16_t>(cases.size()), dtype});
      plan_.cases_.insert(plan_.cases_.end(), cases.begin(), cases.end());
    }
    // A case that the options leave out may be past the host's limits.
    if (plan_.batches_.size() == batches_before) return absl::OkStatus();
    return CheckLimits(test, *batch.problem, options_, limits_);
  }

  std::vector<PackedCase> Select(const KernelBatch& batch, std::vector<PackedCase> cases) {
    const auto keep = [&](bool (Selection::*passes)(std::string_view) const) {
      if (!selection_.NeedsNames()) return;
      std::erase_if(cases, [&](PackedCase packed) {
        return !(selection_.*passes)(batch.CaseName(Unpack(batch.test, packed)));
      });
    };
    keep(&Selection::PassesFilters);
    if (cases.empty() || !selection_.InShard(ordinal_++)) return {};
    keep(&Selection::IsListed);
    selection_.Shuffle(cases, ordinal_);
    return cases;
  }

  const Limits& limits_;
  const v1::RunOptions& options_;
  Files& files_;
  Selection selection_;
  JobPlan plan_;
  double unfiltered_ = 0;
  int64_t ordinal_ = 0;
};

absl::StatusOr<JobPlan> JobPlan::Make(const Limits& limits, const v1::JobSpec& spec, Files& files,
                                      const std::map<const v1::Test*, PythonFacts>& python) {
  Builder builder(limits, spec.options(), files);
  for (int s = 0; s < spec.suites_size(); ++s) {
    const v1::Suite& suite = spec.suites(s);
    for (int t = 0; t < suite.tests_size(); ++t) {
      if (!suite.tests(t).has_kernel()) continue;
      const auto known = python.find(&suite.tests(t));
      const PythonFacts facts = known != python.end() ? known->second : PythonFacts();
      ASSAY_RETURN_IF_ERROR(InTest(builder.AddTest(suite, suite.tests(t), facts), spec, s, t));
    }
  }
  return std::move(builder).Finish();
}

Setting JobPlan::Unpack(const TestPlan& test, PackedCase packed) {
  return {&test.devices[packed.device], test.modes[packed.mode], test.layouts[packed.layout]};
}

KernelBatch JobPlan::batch(int64_t index) const {
  const PackedBatch& packed = batches_[index];
  const TestPlan& test = *tests_[packed.test];
  // This cannot fail: the same problem was made without error during planning.
  auto problem = *test.problems[packed.dtype].Get(packed.problem);
  KernelBatch batch{packed.test,       test, std::move(problem), packed.repetition,
                    packed.first_case, {}};
  for (int i = 0; i < packed.case_count; ++i) {
    batch.cases.push_back(Unpack(test, cases_[packed.first_packed + i]));
  }
  return batch;
}

int64_t JobPlan::BatchOfCase(int64_t case_index) const {
  return std::ranges::upper_bound(batches_, case_index, {}, &PackedBatch::first_case) -
         batches_.begin() - 1;
}

}  // namespace assay::kernel_tests
