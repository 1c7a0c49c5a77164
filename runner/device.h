// What differs between the CPU and a GPU. Everything else about a request is the same code.
#ifndef ASSAY_RUNNER_DEVICE_H_
#define ASSAY_RUNNER_DEVICE_H_

#include <absl/functional/function_ref.h>
#include <assay/kernel.h>
#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/status.h"
#include "runner/guards/memory.h"
#include "runner/guards/rng_guard.h"
#include "wire/runner.pb.h"

namespace assay::runner {

class Kernel;

// A workspace, and around it the bytes that the kernel must leave alone.
struct Scratch {
  static constexpr int64_t kBandBytes = 4096;

  std::span<std::byte> before;
  std::span<std::byte> workspace;
  std::span<std::byte> after;
};

// An error from any method ends the request, and says whose fault it is: see fault.h.
class Device : public Memory {
 public:
  virtual DLDeviceType type() const = 0;
  virtual RngCell& rng() = 0;
  // The cudaStream_t on which its work runs in order; null on the CPU.
  virtual void* stream() const { return nullptr; }
  // As `CopyIn`, from the device's own memory.
  virtual absl::Status CopyWithin(std::byte* to, const std::byte* from, int64_t bytes) {
    return CopyIn(to, from, bytes);
  }

  // Runs code of the library that launches nothing, and checks that it leaked no device state.
  virtual absl::Status Guarded(absl::FunctionRef<absl::Status()> code) = 0;

  // Has a library that was just opened load its code for this device. `init` may be null.
  virtual absl::Status LoadCode(AssayCudaInitFn* init) = 0;

  // Puts the request's buffers where the kernel will see them. The request must outlive
  // `EndRequest`.
  virtual absl::Status Upload(const wire::Request& request, std::byte* arena) = 0;
  // The kernel's address for an arena offset inside a buffer.
  virtual std::byte* Address(int64_t offset) const = 0;
  virtual absl::StatusOr<Scratch> ReserveScratch(int64_t workspace_bytes) = 0;

  // Runs the kernel to its end, or replays it if it has been captured. Returns the seconds taken.
  virtual absl::StatusOr<double> Launch(Kernel& kernel) = 0;
  // The same, timed as exactly as the device can.
  virtual absl::StatusOr<double> Time(Kernel& kernel) = 0;
  // `next` is the first replay.
  virtual absl::Status Capture(Kernel& kernel, const wire::Launch& next) = 0;

  // Brings the arena up to date with the buffers.
  virtual absl::Status Download() = 0;
  // Called after every request, however it went. If it fails, this process cannot use the device
  // again.
  virtual absl::Status EndRequest() = 0;

  // Bytes read plus written, per second.
  virtual absl::StatusOr<double> MeasureCopyBandwidth() = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_DEVICE_H_
