// Sets, for a scope, the RNG state that kernels read.
#ifndef ASSAY_RUNNER_GUARDS_RNG_GUARD_H_
#define ASSAY_RUNNER_GUARDS_RNG_GUARD_H_

#include <assay/kernel.h>

#include <utility>

#include "base/status.h"
#include "runner/guards/memory.h"

namespace assay::runner {

// The state stays at one address, because a captured graph keeps the pointer and not the values.
struct RngCell {
  Memory& memory;
  std::byte* address;
  // The state that the innermost guard wrote. A new guard can save it without reading the device.
  AssayRng state = {};
};

class RngGuard {
 public:
  static absl::StatusOr<RngGuard> Enter(RngCell& cell, AssayRng state);
  RngGuard(RngGuard&& other) noexcept
      : cell_(std::exchange(other.cell_, nullptr)), set_(other.set_), previous_(other.previous_) {}
  ~RngGuard();

  // Returns a kernel fault if the state is not as this guard set it.
  absl::Status CheckLeak() const;

 private:
  RngGuard(RngCell& cell, AssayRng set) : cell_(&cell), set_(set), previous_(cell.state) {}

  RngCell* cell_;
  AssayRng set_;
  AssayRng previous_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_GUARDS_RNG_GUARD_H_
