#include "server/kernel_tests/judge/trial.h"

#include "server/kernel_tests/distribution/distribution.h"
#include "server/kernel_tests/generate/generate.h"
#include "server/kernel_tests/plan/overlaps.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {

uint64_t Trial::InputSeed(size_t input) const {
  const TensorSpec& spec = problem_.inputs[input];
  const auto* generated = std::get_if<TensorSpec::Generated>(&spec.source);
  if (generated != nullptr && generated->seed) return *generated->seed;
  // Pinning the first input's seed pins `grad_out` too, which a test has no way to describe.
  const bool is_grad_out =
      problem_.forward && input >= problem_.forward->inputs.size() && input > 0;
  return Mix(is_grad_out ? InputSeed(0) : seed_, spec.name);
}

absl::Status Trial::MakeInputs() {
  if (has_inputs_) return absl::OkStatus();
  refusal_ = problem_.refusal;
  inputs_.clear();
  for (size_t i = 0; refusal_.ok() && i < problem_.inputs.size(); ++i) {
    ASSAY_ASSIGN_OR_RETURN(ops::Input input, Materialize(problem_.inputs[i], InputSeed(i)));
    inputs_.push_back(std::move(input));
  }
  ApplyOverlaps(problem_, inputs_);
  if (refusal_.ok()) refusal_ = CheckValues(inputs_);
  has_inputs_ = true;
  return absl::OkStatus();
}

absl::Status Trial::CheckValues(std::span<const ops::Input> inputs) const {
  const ops::Operator* op = problem_.op;
  return op != nullptr && op->check_values ? op->check_values(problem_.call, inputs)
                                           : absl::OkStatus();
}

absl::StatusOr<Oracle*> Trial::oracle() {
  if (!oracle_) {
    ASSAY_ASSIGN_OR_RETURN(
        oracle_, Oracle::Make(judge_, {plan_, problem_, inputs_, Mix(seed_, "oracle"), reused_}));
  }
  return oracle_.get();
}

// Other data than the case's, but as valid: a kernel may rely on what the test put in its inputs.
ops::Input Trial::DecoyOf(size_t input) const {
  const TensorSpec& spec = problem_.inputs[input];
  const ops::Input& real = inputs_[input];
  const DType dtype = spec.type.dtype;
  const auto* generated = std::get_if<TensorSpec::Generated>(&spec.source);
  if (generated != nullptr && !std::holds_alternative<ops::Fill::Constant>(generated->fill.kind)) {
    return MakeInput(spec.type, MakeGenerator(generated->fill, spec.type, ~InputSeed(input)));
  }
  if (IsInexact(dtype)) {
    return MakeInput(spec.type, [real, dtype](int64_t begin, int64_t count, void* out) {
      std::vector<double> halves(count * Parts(dtype));
      real.ReadReals({begin, count}, halves.data());
      for (double& half : halves) half /= 2;
      FromReals(dtype, halves.data(), count, out);
    });
  }
  if (problem_.op == nullptr) return real;  // They may be sizes or offsets.
  return MakeInput(spec.type, Zeros(dtype));
}

std::vector<RngRun> Trial::Launches() const {
  const RngRun first = {Mix(seed_, "rng seed"), Mix(seed_, "rng offset") % (1 << 16) * kRngStride};
  if (!problem_.is_random()) {
    return std::vector(plan_.context.test.deterministic() ? 3 : 1, first);
  }
  if (const uint64_t fixed = problem_.op->law(problem_.call).fixed_seed; fixed != 0) {
    return std::vector(2, RngRun{fixed, 0});
  }
  // Some cases change a low bit of the seed and others a high one, so that both halves must count.
  const uint64_t other_seed = first.seed + (seed_ % 2 == 0 ? 1 : uint64_t{1} << 32);
  return {{first.seed, first.offset, CallsToJudge(problem_.call.outputs[0]) - 1},
          {other_seed, first.offset},
          first};
}

Invocation Trial::MakeInvocation(const v1::KernelCode* code, DeviceId device,
                                 const Setting& setting) {
  const bool graph = setting.mode == v1::MODE_GRAPH;
  if (graph && decoys_.empty()) {
    for (size_t i = 0; i < inputs_.size(); ++i) decoys_.push_back(DecoyOf(i));
    ApplyOverlaps(problem_, decoys_);
    if (!CheckValues(decoys_).ok()) decoys_ = inputs_;
  }
  Invocation invocation{.entry = EntryName(code, problem_),
                        .attrs = &problem_.call.attrs,
                        .inputs = inputs_,
                        .outputs = {},
                        .arrangement = {setting.layout, graph, device.is_gpu()},
                        .decoys = graph ? decoys_ : std::vector<ops::Input>(),
                        .launches = Launches()};
  if (invocation.arrangement.cuda) {
    for (const Detector detector : {Detector::kFence, Detector::kSharedPoison}) {
      if (judge_.runners.detectors().contains(detector)) invocation.detectors.insert(detector);
    }
  }
  for (size_t i = 0; i < problem_.outputs.size(); ++i) {
    const OutputSpec& output = problem_.outputs[i];
    invocation.outputs.push_back({problem_.call.outputs[i], output.in_place_of, output.is_packed});
  }
  for (const TensorSpec& input : problem_.inputs) invocation.overlaps.push_back(input.overlap);
  return invocation;
}

}  // namespace assay::kernel_tests
