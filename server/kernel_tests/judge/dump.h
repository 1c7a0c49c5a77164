// Keeps a case's tensors for `--dump`.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_DUMP_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_DUMP_H_

#include <span>

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

void SetTensorInfo(const std::string& name, const TensorType& type, v1::TensorInfo& info);
// Sets the inputs, outputs and attributes.
void DescribeCall(const Problem& problem, v1::CaseResult& result);

// `outputs` may be empty and `oracle` null. A tensor that cannot be stored gives a warning: a full
// disk must not change a verdict.
void DumpTensors(const Trial& trial, std::span<const ops::Input> outputs, Oracle* oracle,
                 v1::CaseResult& result);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_DUMP_H_
