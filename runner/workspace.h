// A kernel's scratch memory, between two guard bands.
#ifndef ASSAY_RUNNER_WORKSPACE_H_
#define ASSAY_RUNNER_WORKSPACE_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/status.h"
#include "runner/device.h"

namespace assay::runner {

// Launches alternate between two poisons, because either can go unseen. 0xff is NaN in every float
// type, which a maximum may ignore. 0x7f is huge in all but float16, and vanishes in a product with
// 0.
constexpr uint8_t ScratchPoison(int64_t launch) { return launch % 2 == 0 ? 0xff : 0x7f; }

class Workspace {
 public:
  // With 0 bytes, its address is null.
  static absl::StatusOr<Workspace> Reserve(Device& device, int64_t bytes);

  std::span<std::byte> bytes() const { return scratch_.workspace; }

  absl::Status Poison(int64_t launch) const;
  absl::Status CheckBands() const;

 private:
  Workspace(Device& device, const Scratch& scratch) : device_(&device), scratch_(scratch) {}

  Device* device_;
  Scratch scratch_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_WORKSPACE_H_
