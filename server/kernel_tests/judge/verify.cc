#include "server/kernel_tests/judge/verify.h"

#include <utility>
#include <vector>

#include "base/status.h"
#include "proto/names.h"
#include "server/kernel_tests/judge/python_call.h"

namespace assay::kernel_tests {

absl::Status Verify(const Trial& trial, std::span<const ops::Input> outputs, Evidence& evidence) {
  const Problem& problem = trial.problem();
  Problem verifying = {
      .op = problem.op, .call = {problem.call.dtype, problem.call.attrs}, .inputs = problem.inputs};
  std::vector<ops::Input> tensors(trial.inputs().begin(), trial.inputs().end());
  for (size_t i = 0; i < outputs.size(); ++i) {
    verifying.inputs.push_back({problem.outputs[i].name, outputs[i].type()});
    tensors.push_back(outputs[i]);
  }
  const ErrorKinds no_errors;
  const Target target = {.code = &trial.plan().context.test.verify(),
                         .device = DeviceId::Cpu(),
                         .timeout = trial.plan().timeout,
                         .expected_errors = no_errors,
                         .role = wire::PythonCall::ROLE_VERIFY};
  Evidence seen;
  ASSAY_RETURN_IF_ERROR(
      CallPlainly(trial.judge(), target, verifying, std::move(tensors), trial.seed(), seen)
          .status());
  const v1::Check* failure = seen.checks.FirstFailure();
  if (seen.passed()) {
    evidence.checks.Pass(CheckId::kValues);
  } else if (failure != nullptr && Is(*failure, CheckId::kError)) {
    evidence.checks.Fail(CheckId::kValues, failure->message());
    evidence.details.mutable_output()->append(seen.details.output());
  } else {
    seen.BlameJudge("`verify`");
    evidence = std::move(seen);
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
