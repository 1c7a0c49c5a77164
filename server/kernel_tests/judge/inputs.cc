#include "server/kernel_tests/judge/inputs.h"

#include <utility>

#include "base/status.h"
#include "server/kernel_tests/plan/overlaps.h"
#include "server/workload/selection.h"

namespace assay::kernel_tests {

uint64_t MakerSeed(const v1::KernelTest& test, uint64_t seed) {
  return test.has_make_inputs_seed() ? test.make_inputs_seed() : Mix(seed, "make_inputs");
}

uint64_t SeedOfInput(const v1::KernelTest& test, const Problem& problem, size_t input,
                     uint64_t seed) {
  const TensorSpec& spec = problem.inputs[input];
  if (std::holds_alternative<ops::Input>(spec.source)) return MakerSeed(test, seed);
  const auto* generated = std::get_if<TensorSpec::Generated>(&spec.source);
  if (generated != nullptr && generated->seed) return *generated->seed;
  // Pinning the first input's seed pins `grad_out` too, which a test has no way to describe.
  const bool is_grad_out = problem.forward && input >= problem.forward->inputs.size() && input > 0;
  return Mix(is_grad_out ? SeedOfInput(test, problem, 0, seed) : seed, spec.name);
}

absl::StatusOr<std::vector<ops::Input>> InputsOf(const v1::KernelTest& test, const Problem& problem,
                                                 uint64_t seed) {
  std::vector<ops::Input> inputs;
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    ASSAY_ASSIGN_OR_RETURN(ops::Input input,
                           Materialize(problem.inputs[i], SeedOfInput(test, problem, i, seed)));
    inputs.push_back(std::move(input));
  }
  ApplyOverlaps(problem, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!problem.IsTailored(i)) continue;
    if (problem.op->check_values && !problem.op->check_values(problem.call, inputs).ok()) break;
    inputs[i] = MakeInput(inputs[i].type(), problem.op->tailor(problem.call, inputs, i));
  }
  return inputs;
}

}  // namespace assay::kernel_tests
