#include "runner/cpu_device.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/clock.h"
#include "runner/copy_rate.h"
#include "runner/crash_handler.h"
#include "runner/kernel.h"
#include "runner/mapping.h"

namespace assay::runner {
namespace {

constexpr int64_t kCpuAlignment = 64;
// A workspace larger than this is freed after its request.
constexpr int64_t kKeptScratchBytes = 64 << 20;

class CpuDevice final : public Device {
 public:
  DLDeviceType type() const override { return kDLCPU; }
  RngCell& rng() override { return rng_; }

  absl::Status CopyIn(std::byte* to, const void* host, int64_t bytes) override {
    std::memmove(to, host, bytes);
    return absl::OkStatus();
  }
  absl::Status CopyOut(void* host, const std::byte* from, int64_t bytes) override {
    return CopyIn(static_cast<std::byte*>(host), from, bytes);
  }
  absl::Status Fill(std::byte* to, uint8_t byte, int64_t bytes) override {
    std::memset(to, byte, bytes);
    return absl::OkStatus();
  }

  absl::Status Guarded(absl::FunctionRef<absl::Status()> code) override { return code(); }
  absl::Status LoadCode(AssayCudaInitFn* /*init*/) override { return absl::OkStatus(); }

  absl::Status Upload(const wire::Request& /*request*/, std::byte* arena) override {
    arena_ = arena;
    return absl::OkStatus();
  }
  std::byte* Address(int64_t offset) const override { return arena_ + offset; }

  // The workspace ends as near to the mapping's margin as its alignment allows.
  absl::StatusOr<Scratch> ReserveScratch(int64_t workspace_bytes) override {
    const int64_t padded = RoundUp(workspace_bytes, kCpuAlignment);
    const int64_t needed = Scratch::kBandBytes + padded;
    if (needed > scratch_.size()) {
      const int64_t roomy = needed < kKeptScratchBytes ? std::bit_ceil<uint64_t>(needed) : needed;
      ASSAY_ASSIGN_OR_RETURN(scratch_, Mapping::Create(roomy));
    }
    std::byte* const end = scratch_.data() + scratch_.size();
    std::byte* const first = end - padded;
    const Scratch scratch = {{first - Scratch::kBandBytes, first},
                             {first, first + workspace_bytes},
                             {first + workspace_bytes, end}};
    WatchWorkspace(scratch_, scratch.workspace);
    return scratch;
  }

  absl::StatusOr<double> Launch(Kernel& kernel) override {
    ASSAY_RETURN_IF_ERROR(kernel.Call(nullptr));
    return kernel.last_call_seconds();
  }
  absl::StatusOr<double> Time(Kernel& kernel) override { return Launch(kernel); }

  // The buffers stay bound, so a replay is another call.
  absl::Status Capture(Kernel& /*kernel*/, const wire::Launch& /*next*/) override {
    return absl::OkStatus();
  }

  absl::Status Download() override { return absl::OkStatus(); }
  absl::Status EndRequest() override {
    if (scratch_.size() > kKeptScratchBytes) scratch_ = Mapping();
    return absl::OkStatus();
  }

  absl::StatusOr<double> MeasureCopyBandwidth() override {
    const int64_t bytes =
        std::clamp<int64_t>(4 * sysconf(_SC_LEVEL3_CACHE_SIZE), 128 << 20, 512 << 20);
    ASSAY_ASSIGN_OR_RETURN(const Mapping memory, Mapping::Create(2 * bytes));
    // Untouched pages would all read from one page of zeros.
    std::memset(memory.data(), 1, memory.size());
    return BestCopyRate(bytes, [&]() -> absl::StatusOr<double> {
      const Stopwatch watch;
      std::memcpy(memory.data() + bytes, memory.data(), bytes);
      asm volatile("" : : "r"(memory.data()) : "memory");
      return watch.Elapsed().count();
    });
  }

 private:
  std::byte* arena_ = nullptr;
  Mapping scratch_;
  AssayRng rng_state_ = {};
  RngCell rng_ = {*this, reinterpret_cast<std::byte*>(&rng_state_)};
};

}  // namespace

std::unique_ptr<Device> MakeCpuDevice() { return std::make_unique<CpuDevice>(); }

}  // namespace assay::runner
