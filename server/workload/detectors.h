// The means by which a host exposes faults on a GPU. docs/gpu.md describes each.
#ifndef ASSAY_SERVER_WORKLOAD_DETECTORS_H_
#define ASSAY_SERVER_WORKLOAD_DETECTORS_H_

#include <array>
#include <cstdint>
#include <set>
#include <string_view>

namespace assay {

enum class Detector : uint8_t {
  kSharedPoison,
  kDisturbance,
  kFence,
  kMemcheck,
  kRacecheck,
  kSynccheck,
  kInitcheck
};
using DetectorSet = std::set<Detector>;

struct DetectorInfo {
  Detector detector;
  // For a tool of compute-sanitizer, this is also its own name for it.
  std::string_view name;
  bool is_sanitizer_tool;
  // What may go unseen without it.
  std::string_view exposes;
};

// In the enum's order, which is also the order in which they are tried and run.
inline constexpr auto kDetectors = std::to_array<DetectorInfo>({
    {Detector::kSharedPoison, "shared_poison", false, "a read of uninitialized shared memory"},
    {Detector::kDisturbance, "disturbance", false, "a rare race"},
    {Detector::kFence, "fence", false, "a read past a tensor, or a write far past it"},
    {Detector::kMemcheck, "memcheck", true, "a vector load that ends past a tensor"},
    {Detector::kRacecheck, "racecheck", true, "a race in shared memory"},
    {Detector::kSynccheck, "synccheck", true, "a misused barrier"},
    {Detector::kInitcheck, "initcheck", true, "a read of uninitialized global memory"},
});

constexpr const DetectorInfo& InfoOf(Detector detector) {
  return kDetectors[static_cast<size_t>(detector)];
}

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_DETECTORS_H_
