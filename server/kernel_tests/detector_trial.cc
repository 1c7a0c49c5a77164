#include "server/kernel_tests/detector_trial.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/text.h"
#include "server/kernel_tests/stage/staged_call.h"

namespace assay::kernel_tests {
namespace {

constexpr std::chrono::seconds kTrialTimeout(60);

struct FaultyCall {
  const char* entry;
  int64_t elements;
  int launches = 1;
};

FaultyCall FaultyCallFor(Detector detector) {
  switch (detector) {
    case Detector::kSharedPoison:  // Enough blocks to reach every multiprocessor.
      return {"reads_shared_memory", 1 << 20};
    case Detector::kDisturbance:
      return {"races", 1 << 17, 32};
    case Detector::kFence:
      return {"reads_past_end", 4096};
    case Detector::kMemcheck:  // The element after the last lies in the same 16 bytes.
      return {"reads_past_end", 4095};
    case Detector::kRacecheck:
      return {"races", 4096};
    case Detector::kSynccheck:
      return {"misuses_barrier", 4096};
    case Detector::kInitcheck:
      return {"reads_output", 4096};
  }
  __builtin_unreachable();
}

struct Sighting {
  Observation seen;
  int wrong_launches = 0;
  bool mostly_poison = false;

  // Empty if the kernel ran to its end and was right each time.
  std::string Trouble() const {
    const std::string said = seen.cause + seen.reply.load_error() + seen.reply.device_error();
    return said.empty() && wrong_launches > 0 ? "its output was wrong" : Printable(said);
  }
};

class FlawSearch {
 public:
  FlawSearch(Detector detector, TrialRunners runners, const std::stop_token& stop)
      : detector_(detector), runners_(runners), stop_(stop) {}

  absl::StatusOr<std::string> Run() {
    ASSAY_ASSIGN_OR_RETURN(const Sighting plain, Copy("correct", /*with_detector=*/false));
    if (!plain.Trouble().empty()) return "its trial kernels do not run here: " + plain.Trouble();
    absl::StatusOr<std::string> flaw = FindFlaw();
    if (absl::IsUnavailable(flaw.status())) flaw = FindFlaw();  // A runner may have been killed.
    if (flaw.ok() || absl::IsCancelled(flaw.status())) return flaw;
    // The detector is to blame only if the GPU still works without it.
    ASSAY_RETURN_IF_ERROR(Copy("correct", /*with_detector=*/false).status());
    return Printable(Message(flaw.status()));
  }

 private:
  absl::StatusOr<std::string> FindFlaw() {
    ASSAY_ASSIGN_OR_RETURN(const Sighting correct, Copy("correct", /*with_detector=*/true));
    if (!correct.Trouble().empty()) return "it failed a correct kernel: " + correct.Trouble();
    ASSAY_ASSIGN_OR_RETURN(const Sighting faulty, Copy(call_.entry, /*with_detector=*/true));
    if (detector_ == Detector::kDisturbance) {
      ASSAY_ASSIGN_OR_RETURN(const Sighting alone, Copy(call_.entry, /*with_detector=*/false));
      if (faulty.wrong_launches > alone.wrong_launches) return "";
      return fmt::format("a race showed in {} of {} launches with it, and in {} without",
                         faulty.wrong_launches, call_.launches, alone.wrong_launches);
    }
    bool exposed = faulty.seen.ending == Observation::kSanitizer;
    if (detector_ == Detector::kFence) exposed = faulty.seen.reply.illegal_address();
    if (detector_ == Detector::kSharedPoison) exposed = faulty.mostly_poison;
    return exposed ? "" : "it missed a kernel with that fault";
  }

  absl::StatusOr<Sighting> Copy(const char* entry, bool with_detector) {
    const bool under_tool = with_detector && InfoOf(detector_).is_sanitizer_tool;
    ASSAY_ASSIGN_OR_RETURN(const std::unique_ptr<Runner> runner,
                           runners_(under_tool ? std::optional(detector_) : std::nullopt));
    const ops::Attrs no_attrs;
    // The output gets the second poison, so that it cannot be mistaken for the first poison, which
    // fills shared memory.
    const Invocation invocation = {
        .entry = entry,
        .attrs = &no_attrs,
        .inputs = {x_},
        .outputs = {{x_.type(), std::nullopt}},
        .arrangement = {v1::LAYOUT_CONTIGUOUS, false, true},
        .launches = std::vector<RngRun>(call_.launches),
        .second_poison = true,
        .detectors = with_detector ? DetectorSet{detector_} : DetectorSet{}};
    ASSAY_ASSIGN_OR_RETURN(StagedCall staged, StagedCall::Make(runner->arena(), invocation));
    Sighting sighting;
    ASSAY_ASSIGN_OR_RETURN(sighting.seen, runner->Run(staged.request(), kTrialTimeout, stop_));
    const int64_t bytes = x_.type().bytes();
    for (int i = 0; i < call_.launches; ++i) {
      if (std::memcmp(staged.OutputOfLaunch(0, i).held(), x_.held(), bytes) != 0)
        ++sighting.wrong_launches;
    }
    const std::byte* const out = staged.Output(0).held();
    sighting.mostly_poison = std::count(out, out + bytes, std::byte{0xff}) > bytes / 2;
    return sighting;
  }

  const Detector detector_;
  const TrialRunners runners_;
  const std::stop_token& stop_;
  const FaultyCall call_ = FaultyCallFor(detector_);
  const ops::Input x_ = ops::Input::Held(
      {DType::kFloat32, {call_.elements}}, [](int64_t begin, int64_t count, void* out) {
        std::iota(static_cast<float*>(out), static_cast<float*>(out) + count,
                  static_cast<float>(begin));
      });
};

}  // namespace

absl::StatusOr<std::string> TryDetector(Detector detector, TrialRunners runners,
                                        const std::stop_token& stop) {
  return FlawSearch(detector, runners, stop).Run();
}

}  // namespace assay::kernel_tests
