#include "server/kernel_tests/judge/trial.h"

#include "server/kernel_tests/distribution/distribution.h"
#include "server/kernel_tests/generate/generate.h"
#include "server/kernel_tests/judge/completion.h"
#include "server/kernel_tests/judge/inputs.h"
#include "server/kernel_tests/plan/overlaps.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {

uint64_t Trial::InputSeed(size_t input) const {
  return SeedOfInput(plan_.context.test, problem(), input, seed_);
}

absl::Status Trial::MakeInputs() {
  if (has_inputs_) return absl::OkStatus();
  if (problem().is_open) {
    Evidence evidence;
    ASSAY_ASSIGN_OR_RETURN(completed_, CompleteProblem(judge_, plan_, planned_, seed_, evidence));
    if (!completed_) fault_ = std::move(evidence);
  }
  refusal_ = problem().refusal;
  if (!fault_ && refusal_.ok()) {
    ASSAY_ASSIGN_OR_RETURN(inputs_, InputsOf(plan_.context.test, problem(), seed_));
    refusal_ = CheckValues(inputs_);
  }
  has_inputs_ = true;
  return absl::OkStatus();
}

absl::Status Trial::CheckValues(std::span<const ops::Input> inputs) const {
  const ops::Operator* op = problem().op;
  return op != nullptr && op->check_values ? op->check_values(problem().call, inputs)
                                           : absl::OkStatus();
}

absl::StatusOr<Oracle*> Trial::oracle() {
  if (!oracle_) {
    ASSAY_ASSIGN_OR_RETURN(
        oracle_, Oracle::Make(judge_, {plan_, problem(), inputs_, Mix(seed_, "oracle"), reused_}));
  }
  return oracle_.get();
}

// Other data than the case's, but as valid: a kernel may rely on what the test put in its inputs.
ops::Input Trial::DecoyOf(size_t input) const {
  const TensorSpec& spec = problem().inputs[input];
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
  if (problem().op == nullptr || std::holds_alternative<ops::Input>(spec.source))
    return real;  // They may be sizes or offsets.
  return MakeInput(spec.type, Zeros(dtype));
}

std::vector<RngRun> Trial::Launches() const {
  const RngRun first = {Mix(seed_, "rng seed"), Mix(seed_, "rng offset") % (1 << 16) * kRngStride};
  if (!problem().is_random()) {
    return std::vector(plan_.context.test.deterministic() ? 3 : 1, first);
  }
  if (const uint64_t fixed = problem().op->law(problem().call).fixed_seed; fixed != 0) {
    return std::vector(2, RngRun{fixed, 0});
  }
  // Some cases change a low bit of the seed and others a high one, so that both halves must count.
  const uint64_t other_seed = first.seed + (seed_ % 2 == 0 ? 1 : uint64_t{1} << 32);
  return {{first.seed, first.offset, CallsToJudge(problem().call.outputs[0]) - 1},
          {other_seed, first.offset},
          first};
}

Invocation Trial::MakeInvocation(const v1::KernelCode* code, DeviceId device,
                                 const Setting& setting) {
  const bool graph = setting.mode == v1::MODE_GRAPH;
  if (graph && decoys_.empty()) {
    for (size_t i = 0; i < inputs_.size(); ++i) decoys_.push_back(DecoyOf(i));
    ApplyOverlaps(problem(), decoys_);
    if (!CheckValues(decoys_).ok()) decoys_ = inputs_;
  }
  Invocation invocation{.entry = EntryName(code, problem()),
                        .attrs = &problem().call.attrs,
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
  for (size_t i = 0; i < problem().outputs.size(); ++i) {
    const OutputSpec& output = problem().outputs[i];
    invocation.outputs.push_back({problem().call.outputs[i], output.in_place_of, output.is_packed});
  }
  for (const TensorSpec& input : problem().inputs) invocation.overlaps.push_back(input.overlap);
  return invocation;
}

}  // namespace assay::kernel_tests
