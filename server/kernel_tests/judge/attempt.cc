#include "server/kernel_tests/judge/attempt.h"

#include <algorithm>
#include <set>

#include "base/activity.h"
#include "base/stoppable.h"
#include "server/kernel_tests/checks/memory.h"
#include "server/kernel_tests/distribution/distribution.h"
#include "server/kernel_tests/judge/dump.h"
#include "server/kernel_tests/judge/sanitize.h"
#include "server/kernel_tests/judge/stray_access.h"
#include "server/kernel_tests/judge/values.h"
#include "server/kernel_tests/judge/verify.h"
#include "server/kernel_tests/plan/footprint.h"

namespace assay::kernel_tests {
namespace {

using Tensors = std::vector<ops::Input>;

class Judgement {
 public:
  Judgement(Trial& trial, const Setting& setting, const AttemptOptions& options, Evidence& evidence)
      : trial_(trial),
        problem_(trial.problem()),
        setting_(setting),
        options_(options),
        evidence_(evidence),
        checks_(evidence.checks) {}

  absl::Status Run() {
    const ErrorKinds& expected_errors = trial_.plan().context.test.expected_errors();
    if (!trial_.refusal().ok() || (problem_.op != nullptr && !expected_errors.empty())) {
      CheckOperatorRefusal(trial_.refusal(), expected_errors, checks_);
      return absl::OkStatus();
    }
    CheckExpectedTypes(problem_, checks_);
    if (!checks_.ok()) return absl::OkStatus();
    if (expected_errors.empty()) {
      ASSAY_ASSIGN_OR_RETURN(oracle_, trial_.oracle());
      if (oracle_->fault()) {
        evidence_ = *oracle_->fault();
        return absl::OkStatus();
      }
      for (const std::string& warning : oracle_->warnings()) evidence_.Warn(warning);
    }
    const std::vector<DeviceId>& devices = setting_.device->parts;
    return devices.size() == 1 ? JudgeOne(devices[0]) : CompareTwo(devices[0], devices[1]);
  }

 private:
  // No one poison spoils every result that reads its output: fmax ignores a NaN, and a product with
  // zero ignores a number. So graph mode takes the two in the other order.
  bool UsesSecondPoison(bool confirming) const {
    return confirming != (setting_.mode == v1::MODE_GRAPH);
  }

  Target TargetOn(DeviceId device) const {
    const TestPlan& plan = trial_.plan();
    return {.code = options_.code != nullptr ? options_.code : plan.CodeFor(device),
            .device = device,
            .timeout = options_.timeout,
            .expected_errors = plan.context.test.expected_errors(),
            .is_swept = IsSwept(plan.context) && plan.context.test.shapes().empty()};
  }

  absl::StatusOr<std::optional<Launched>> LaunchAndTrace(const Target& target,
                                                         const Invocation& invocation) {
    const JudgeContext& judge = trial_.judge();
    auto launched = Launch(judge, target, problem_, invocation, evidence_);
    if (launched.ok() && evidence_.at_illegal_address) {
      ASSAY_RETURN_IF_ERROR(TraceStrayAccess(judge, target, problem_, invocation, evidence_));
    }
    return launched;
  }

  absl::StatusOr<std::optional<Launched>> LaunchOn(DeviceId device, bool confirming) {
    Target target = TargetOn(device);
    if (!confirming) target.timing = options_.timing;
    Invocation invocation = trial_.MakeInvocation(target.code, device, setting_);
    invocation.second_poison = UsesSecondPoison(confirming);
    return LaunchAndTrace(target, invocation);
  }

  Tensors OutputsOf(const Launched& launched) const {
    Tensors outputs;
    for (int i = 0; i < std::ssize(problem_.outputs); ++i)
      outputs.push_back(launched.staged.Output(i));
    return outputs;
  }

  static uint64_t HashOf(const Tensors& outputs) {
    uint64_t hash = 0;
    for (const ops::Input& output : outputs) hash = Mix(hash, HashElements(output));
    return hash;
  }

  uint64_t HashOfJudged(const Tensors& outputs) const {
    Tensors judged;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!IsIgnored(i)) judged.push_back(outputs[i]);
    }
    return HashOf(judged);
  }

  absl::Status JudgeOne(DeviceId device) {
    if (device.is_gpu()) {
      ASSAY_RETURN_IF_ERROR(RunSanitizerTools(trial_, setting_, TargetOn(device), evidence_));
    }
    std::optional<Launched> launched;
    if (checks_.ok()) {
      ASSAY_ASSIGN_OR_RETURN(launched, LaunchOn(device, false));
    }
    if (!launched) {
      Dump({});
      return absl::OkStatus();
    }
    Tensors outputs = OutputsOf(*launched);
    if (oracle_->has_values())
      ASSAY_RETURN_IF_ERROR(CheckValues(trial_, *oracle_, outputs, evidence_));
    CheckRepeats(launched->staged, outputs);
    evidence_.details.set_output_hash(HashOf(outputs));
    const std::vector<Poisoned> poisoned = FindAllPoison(outputs, false);
    const bool deterministic = trial_.plan().context.test.deterministic();
    const auto fixed_bits = deterministic ? std::optional(HashOfJudged(outputs)) : std::nullopt;
    if (trial_.plan().context.test.has_verify() && !problem_.forward && checks_.ok()) {
      std::ranges::transform(outputs, outputs.begin(), CopyOf);
      launched.reset();
      ASSAY_RETURN_IF_ERROR(Verify(trial_, outputs, evidence_));
    }
    Dump(outputs);
    launched.reset();
    ASSAY_RETURN_IF_ERROR(ConfirmUnwritten(device, poisoned));
    const bool may_race = device.is_gpu() && checks_.ok() && options_.timing == nullptr;
    return may_race ? HuntRaces(device, fixed_bits) : absl::OkStatus();
  }

  // Atomics may rightly change the last bits, so each new result is judged and not just compared
  // with the first. `fixed_bits` is the first one's hash, if the test says that they may not
  // change.
  absl::Status HuntRaces(DeviceId device, std::optional<uint64_t> fixed_bits) {
    const int launches = RaceHuntOf(problem_).launches;
    if (launches == 0 || !oracle_->has_values()) return absl::OkStatus();
    Target target = TargetOn(device);
    target.timeout *= launches;
    Invocation invocation = trial_.MakeInvocation(target.code, device, setting_);
    invocation.launches.assign(launches, RngRun(invocation.launches.back()));
    if (trial_.judge().runners.detectors().contains(Detector::kDisturbance)) {
      invocation.detectors.insert(Detector::kDisturbance);
    }
    const double one_launch_seconds = evidence_.details.timings().kernel_seconds();
    ASSAY_ASSIGN_OR_RETURN(const auto launched, LaunchAndTrace(target, invocation));
    evidence_.details.mutable_timings()->set_kernel_seconds(one_launch_seconds);

    std::set<uint64_t> judged = {evidence_.details.output_hash()};
    for (int i = 0; launched && i < launches && checks_.ok(); ++i) {
      Tensors outputs;
      for (int output = 0; output < std::ssize(problem_.outputs); ++output) {
        outputs.push_back(launched->staged.OutputOfLaunch(output, i));
      }
      if (!judged.insert(HashOf(outputs)).second) continue;
      ASSAY_RETURN_IF_ERROR(CheckValues(trial_, *oracle_, outputs, evidence_));
      if (checks_.ok() && fixed_bits && HashOfJudged(outputs) != *fixed_bits) {
        checks_.Fail(CheckId::kDeterminism, "two calls on the same input gave different bits");
      }
      if (checks_.ok()) continue;
      evidence_.details.clear_dumps();
      Dump(outputs);
    }
    checks_.Attribute("right at first, but not when launched again, as with a race");
    return absl::OkStatus();
  }

  // `calls` must outlive the result.
  Draws DrawsOf(const Tensors& kept, std::vector<const std::byte*>& calls) const {
    std::ranges::transform(kept, std::back_inserter(calls), &ops::Input::held);
    return {problem_.op->law(problem_.call), problem_.call.outputs[0], trial_.inputs(), calls};
  }

  void CheckRepeats(const StagedCall& staged, const Tensors& outputs) {
    const bool deterministic = trial_.plan().context.test.deterministic();
    if (problem_.is_random()) {
      const Tensors kept = staged.KeptOutputs(0);
      std::vector<const std::byte*> calls;
      checks_.Add(CheckId::kDistribution, CheckDistribution(DrawsOf(kept, calls)));
      CheckSameBits(deterministic ? CheckId::kDeterminism : CheckId::kDistribution, kept[0],
                    outputs[0], problem_.outputs[0].name, "two calls with the same RNG state",
                    checks_);
      return;
    }
    for (int i = 0; deterministic && i < std::ssize(outputs); ++i) {
      if (IsIgnored(i)) continue;
      for (const ops::Input& earlier : staged.KeptOutputs(i)) {
        CheckSameBits(CheckId::kDeterminism, earlier, outputs[i], problem_.outputs[i].name,
                      "two calls on the same input", checks_);
      }
    }
  }

  bool IsIgnored(size_t output) const {
    return problem_.outputs[output].tolerance->preset() == v1::Tolerance::PRESET_IGNORE;
  }

  std::vector<Poisoned> FindAllPoison(const Tensors& outputs, bool confirming) const {
    const bool second = UsesSecondPoison(confirming);
    std::vector<Poisoned> poisoned(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (problem_.outputs[i].in_place_of || IsIgnored(i)) continue;
      poisoned[i] = FindPoison(outputs[i], PoisonOf(outputs[i].type().dtype, second));
    }
    return poisoned;
  }

  absl::Status ConfirmUnwritten(DeviceId device, const std::vector<Poisoned>& first) {
    std::vector<Poisoned> second(first.size());
    if (!std::ranges::all_of(first, &Poisoned::empty)) {
      ASSAY_ASSIGN_OR_RETURN(const std::optional<Launched> launched, LaunchOn(device, true));
      if (!launched) return absl::OkStatus();
      second = FindAllPoison(OutputsOf(*launched), true);
    }
    for (size_t i = 0; i < first.size(); ++i) {
      if (problem_.outputs[i].in_place_of) continue;
      CheckUnwritten(first[i], second[i], problem_.call.outputs[i], problem_.outputs[i].name,
                     checks_);
    }
    return absl::OkStatus();
  }

  absl::Status CompareTwo(DeviceId first_device, DeviceId second_device) {
    const auto results_of = [&](const Launched& launched) {
      return problem_.is_random() ? launched.staged.KeptOutputs(0) : OutputsOf(launched);
    };
    ASSAY_ASSIGN_OR_RETURN(std::optional<Launched> launched, LaunchOn(first_device, false));
    if (!launched) return absl::OkStatus();
    Tensors first;
    std::ranges::transform(results_of(*launched), std::back_inserter(first), CopyOf);
    launched.reset();
    ASSAY_ASSIGN_OR_RETURN(launched, LaunchOn(second_device, false));
    if (!launched) return absl::OkStatus();
    const Tensors second = results_of(*launched);
    evidence_.details.set_ran_on(BothDevices(*DeviceId::Parse(evidence_.details.ran_on())));
    if (problem_.is_random()) {
      std::vector<const std::byte*> first_calls;
      std::vector<const std::byte*> second_calls;
      checks_.Add(CheckId::kConsistency, CheckSameDistribution(DrawsOf(first, first_calls),
                                                               DrawsOf(second, second_calls)));
      return absl::OkStatus();
    }
    const GivenValues peer(first.begin(), first.end());
    ASSAY_RETURN_IF_ERROR(CheckConsistency(trial_, *oracle_, second, peer, evidence_));
    checks_.Attribute("cuda against cpu");
    Dump(second);
    return absl::OkStatus();
  }

  void Dump(const Tensors& outputs) {
    const bool wanted = options_.dumps == v1::RunOptions::DUMPS_ALL ||
                        (options_.dumps == v1::RunOptions::DUMPS_FAILED && !checks_.ok());
    if (wanted) DumpTensors(trial_, outputs, oracle_, evidence_.details);
  }

  Trial& trial_;
  const Problem& problem_;
  const Setting& setting_;
  const AttemptOptions& options_;
  Evidence& evidence_;
  Checks& checks_;
  // Null for a call that the kernel must refuse.
  Oracle* oracle_ = nullptr;
};

}  // namespace

absl::StatusOr<Evidence> Attempt(Trial& trial, const Setting& setting,
                                 const AttemptOptions& options) {
  const Stopwatch watch;
  Seconds making_inputs{};
  Evidence evidence;
  const auto judge = [&] {
    Activity::Step("making the inputs");
    ASSAY_RETURN_IF_ERROR(trial.MakeInputs());
    making_inputs = watch.Elapsed();
    if (!trial.fault()) return Judgement(trial, setting, options, evidence).Run();
    evidence = *trial.fault();
    return absl::OkStatus();
  };
  ASSAY_RETURN_IF_ERROR(RunStoppably(trial.judge().stop, judge));

  v1::Timings& timings = *evidence.details.mutable_timings();
  timings.set_stage_seconds(timings.stage_seconds() + making_inputs.count());
  const double others = timings.stage_seconds() + timings.wait_seconds() + timings.launch_seconds();
  timings.set_judge_seconds(std::max(watch.Elapsed().count() - others, 0.0));
  return evidence;
}

}  // namespace assay::kernel_tests
