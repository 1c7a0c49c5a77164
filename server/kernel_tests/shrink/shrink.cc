#include "server/kernel_tests/shrink/shrink.h"

#include <algorithm>
#include <set>

#include "server/kernel_tests/judge/attempt.h"
#include "server/kernel_tests/judge/dump.h"
#include "server/kernel_tests/plan/overlaps.h"
#include "server/kernel_tests/shrink/explicit_test.h"
#include "server/kernel_tests/shrink/test_text.h"

namespace assay::kernel_tests {
namespace {

// Lists the small sizes that most often fail, and then ever smaller steps down from `size`, which
// find a threshold quickly.
std::vector<int64_t> SmallerSizes(int64_t size) {
  std::vector<int64_t> sizes = {1, 2, 3, 5, 9, 17, 33};
  for (int64_t step = size / 2; step > 0; step /= 2) {
    if (size - step > 33 || step == 1) sizes.push_back(size - step);
  }
  std::erase_if(sizes, [&](int64_t smaller) { return smaller >= size; });
  return sizes;
}

class Shrinker {
 public:
  Shrinker(const Trial& failed, const Setting& setting, CheckId check, Seconds budget)
      : failed_(failed),
        setting_(setting),
        check_(check),
        budget_(budget),
        best_(ExplicitTest(failed, setting)) {}

  void Run(v1::CaseResult& result) {
    if (!Fails(best_)) return;
    while (TakeAStep()) {
    }
    // A gradient test keeps its generators: `grad_out` is derived from the first input's seed, and
    // literal values have no seed.
    if (literal_ && !best_.grad() && Fails(*literal_)) best_ = *literal_;
    DropDefaultAttrs();
    result.set_shrunk_test(
        TestText(failed_.plan().test.name() + "_shrunk", setting_.device->parts, best_));
    if (const absl::StatusOr<Problem> problem = ProblemOf(best_); problem.ok()) {
      for (const TensorSpec& input : problem->inputs)
        SetTensorInfo(input.name, input.type, *result.add_shrunk_inputs());
    }
  }

 private:
  bool TakeAStep() {
    const std::vector<int64_t> sizes = SizesOf(best_);
    // Equal sizes shrink separately only if an operator's rules or the test's `dims` keep the
    // shapes consistent. Otherwise they may have to stay equal.
    const bool separately = !best_.op().empty() || !best_.dims().empty();
    for (const int64_t size : std::set<int64_t, std::greater<>>(sizes.begin(), sizes.end())) {
      if (TryToReduce(size, std::nullopt)) return true;
      if (!separately || std::ranges::count(sizes, size) == 1) continue;
      for (size_t i = 0; i < sizes.size(); ++i) {
        if (sizes[i] == size && TryToReduce(size, i)) return true;
      }
    }
    return false;
  }

  bool TryToReduce(int64_t size, std::optional<size_t> only) {
    if (IsHeld(size)) return false;
    for (const int64_t smaller : SmallerSizes(size)) {
      if (watch_.Elapsed() > budget_ || failed_.judge().stop.stop_requested()) return false;
      v1::KernelTest candidate = Resized(best_, size, smaller, only);
      if (!KeepsToSweeps(candidate) || !Fails(candidate)) continue;
      best_ = std::move(candidate);
      return true;
    }
    return false;
  }

  // Whether it may be a size to which the test holds an operator's sweep.
  bool IsHeld(int64_t size) const {
    const TestContext& context = failed_.plan().context;
    return IsSwept(context) && std::ranges::any_of(context.test.dims(), [&](const v1::Dim& dim) {
             return std::ranges::count(dim.sizes(), size) > 0 ||
                    (size >= dim.sweep().min() && size <= dim.sweep().max() &&
                     dim.sweep().min() > 1);
           });
  }

  // Below a sweep's least size, a kernel may fail for a reason that its author has ruled out.
  bool KeepsToSweeps(const v1::KernelTest& test) const {
    return test.dims().empty() ||
           std::ranges::equal(test.dims(), failed_.plan().context.test.dims(),
                              [](const v1::Dim& dim, const v1::Dim& original) {
                                return dim.sizes(0) >= original.sweep().min();
                              });
  }

  // Drops each attribute whose absence leaves the kernel's call the same.
  void DropDefaultAttrs() {
    const absl::StatusOr<Problem> whole = ProblemOf(best_);
    if (!whole.ok()) return;
    const ops::Attrs attrs = whole->call.attrs;
    for (const auto& [name, value] : attrs) {
      v1::KernelTest candidate = best_;
      candidate.mutable_attrs()->erase(name);
      const absl::StatusOr<Problem> problem = ProblemOf(candidate);
      if (problem.ok() && problem->call.attrs == attrs) best_ = candidate;
    }
  }

  absl::StatusOr<Problem> ProblemOf(const v1::KernelTest& test) const {
    ASSAY_ASSIGN_OR_RETURN(TestContext context, MakeTestContext(test, failed_.judge().files));
    context.python = failed_.plan().context.python;
    DimSizes dims;
    for (const v1::Dim& dim : test.dims()) dims[dim.name()] = dim.sizes(0);
    ASSAY_ASSIGN_OR_RETURN(
        Problem problem, ProblemFromInputs(context, failed_.problem().call.dtype, std::move(dims)));
    ASSAY_RETURN_IF_ERROR(problem.refusal);
    if (test.grad()) {
      ASSAY_ASSIGN_OR_RETURN(
          problem, GradientOf(context, std::make_shared<const Problem>(std::move(problem))));
    }
    if (!Overlaps(setting_.layout)) return problem;
    std::optional<Problem> overlapped = WithOverlaps(problem, setting_.layout, setting_.mode);
    if (!overlapped) return InvalidArgument("no input can overlap");
    return *std::move(overlapped);
  }

  bool Fails(const v1::KernelTest& test) {
    const absl::StatusOr<Problem> problem = ProblemOf(test);
    if (!problem.ok()) return false;
    JudgeContext judge = failed_.judge();
    judge.is_shrinking = true;
    Trial trial(judge, failed_.plan(), *problem, failed_.seed(), /*reused=*/false);
    const auto evidence =
        Attempt(trial, setting_, {.timeout = std::min(failed_.plan().timeout, budget_)});
    if (!evidence.ok() || evidence->checks.ok() || trial.fault() || evidence->reference_failed ||
        !trial.refusal().ok() || !Is(*evidence->checks.FirstFailure(), check_)) {
      return false;
    }
    // A smaller input that breaks the reference shows nothing about the kernel.
    if (const auto oracle = trial.oracle(); !oracle.ok() || (*oracle)->fault()) return false;
    if (!literal_ || &test != &*literal_) literal_ = WithLiteralInputs(test, trial.inputs());
    return true;
  }

  const Trial& failed_;
  const Setting& setting_;
  CheckId check_;
  Seconds budget_;
  Stopwatch watch_;
  v1::KernelTest best_;
  // The same test with its values written out, if they are few.
  std::optional<v1::KernelTest> literal_;
};

}  // namespace

bool CanShrink(const Problem& problem, CheckId check) {
  const auto is_generated = [](const TensorSpec& input) {
    return std::holds_alternative<TensorSpec::Generated>(input.source) ||
           std::holds_alternative<ops::Input>(input.source);
  };
  const auto is_given = [](const OutputSpec& output) { return output.expected_values.has_value(); };
  // A distribution needs its samples, and each try at a hang would take the whole budget.
  return check != CheckId::kDistribution && check != CheckId::kTimeout && problem.refusal.ok() &&
         std::ranges::all_of(problem.inputs, is_generated) &&
         std::ranges::none_of(problem.outputs, is_given);
}

void Shrink(const Trial& failed, const Setting& setting, CheckId check, Seconds budget,
            v1::CaseResult& result) {
  if (!failed.plan().context.test.expected_errors().empty()) return;
  Shrinker(failed, setting, check, budget).Run(result);
}

}  // namespace assay::kernel_tests
