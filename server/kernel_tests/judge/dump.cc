#include "server/kernel_tests/judge/dump.h"

#include <algorithm>

#include "proto/names.h"
#include "server/kernel_tests/plan/from_proto.h"

namespace assay::kernel_tests {
namespace {

void DumpOne(Files& files, std::string role, const std::string& name, const ops::Input& tensor,
             v1::CaseResult& result) {
  constexpr int64_t kChunk = 1 << 16;
  const TensorType& type = tensor.type();
  std::vector<std::complex<double>> chunk(std::min(kChunk, type.elements()));
  int64_t done = 0;
  absl::StatusOr<std::string> digest = files.Store([&] {
    const int64_t count = std::min(kChunk, type.elements() - done);
    tensor.Read({std::exchange(done, done + count), count}, chunk.data());
    return std::string_view(reinterpret_cast<const char*>(chunk.data()),
                            count * SizeOf(type.dtype));
  });
  if (!digest.ok()) {
    return result.add_warnings("a tensor was not dumped: " + Message(digest.status()));
  }
  v1::Dump& dump = *result.add_dumps();
  dump.set_role(std::move(role));
  dump.set_digest(*std::move(digest));
  SetTensorInfo(name, type, *dump.mutable_tensor());
}

}  // namespace

void SetTensorInfo(const std::string& name, const TensorType& type, v1::TensorInfo& info) {
  info.set_name(name);
  info.set_dtype(ToProto(type.dtype));
  info.mutable_shape()->Add(type.shape.begin(), type.shape.end());
}

void DescribeCall(const Problem& problem, v1::CaseResult& result) {
  result.clear_inputs();
  result.clear_outputs();
  result.clear_attrs();
  for (const TensorSpec& input : problem.inputs)
    SetTensorInfo(input.name, input.type, *result.add_inputs());
  for (size_t i = 0; i < problem.outputs.size(); ++i) {
    SetTensorInfo(problem.outputs[i].name, problem.call.outputs[i], *result.add_outputs());
  }
  for (const auto& [name, value] : problem.call.attrs)
    result.add_attrs(name + "=" + AttrText(problem.op, name, value));
}

void DumpTensors(const Trial& trial, std::span<const ops::Input> outputs, Oracle* oracle,
                 v1::CaseResult& result) {
  Files& files = trial.judge().files;
  const Problem& problem = trial.problem();
  for (size_t i = 0; i < trial.inputs().size(); ++i) {
    DumpOne(files, "input", problem.inputs[i].name, trial.inputs()[i], result);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    DumpOne(files, "output", problem.outputs[i].name, outputs[i], result);
  }
  if (oracle == nullptr || !oracle->has_values()) return;
  for (int i = 0; i < std::ssize(problem.outputs); ++i) {
    const ops::Input expected = oracle->Record().Values(i);
    if (expected.held() != nullptr)
      DumpOne(files, "expected", problem.outputs[i].name, expected, result);
  }
}

}  // namespace assay::kernel_tests
