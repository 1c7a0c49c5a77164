#include "runner/launcher.h"

#include "runner/guards/rng_guard.h"

namespace assay::runner {
namespace {

constexpr uint64_t kCountersPerCall = uint64_t{1} << 40;

}  // namespace

absl::Status Launcher::Run(const wire::Request& request, wire::Reply& reply) {
  for (int i = 0; i < request.launches_size(); ++i) {
    const wire::Launch& launch = request.launches(i);
    if (request.graph() && i == 1) ASSAY_RETURN_IF_ERROR(kernel_.Capture(launch));
    for (int64_t repeat = 0; repeat <= launch.repeats(); ++repeat) {
      ASSAY_ASSIGN_OR_RETURN(const double seconds, LaunchOnce(launch, repeat, /*timed=*/false));
      reply.set_kernel_seconds(reply.kernel_seconds() + seconds);
      ASSAY_ASSIGN_OR_RETURN(const bool fits, kernel_.Collect(reply));
      if (!fits) return absl::OkStatus();
      ASSAY_RETURN_IF_ERROR(Store(launch, repeat));
    }
  }
  if (request.timing().warm_ups() <= 0 && request.timing().samples() <= 0) return absl::OkStatus();
  return TakeSamples(*request.launches().rbegin(), request.timing(), reply);
}

absl::Status Launcher::TakeSamples(const wire::Launch& launch, const wire::Timing& timing,
                                   wire::Reply& reply) {
  for (int64_t i = -int64_t{timing.warm_ups()}; i < timing.samples(); ++i) {
    ASSAY_ASSIGN_OR_RETURN(const double seconds,
                           LaunchOnce(launch, launch.repeats(), /*timed=*/true));
    if (i >= 0) reply.add_sample_seconds(seconds);
    ASSAY_ASSIGN_OR_RETURN(const bool fits, kernel_.Collect(reply));
    if (!fits) return absl::OkStatus();
  }
  // Stores the outputs again, so that the daemon judges those of the last timed call.
  return Store(launch, launch.repeats());
}

absl::StatusOr<double> Launcher::LaunchOnce(const wire::Launch& launch, int64_t repeat,
                                            bool timed) {
  ASSAY_RETURN_IF_ERROR(Prepare(launch));
  const AssayRng state = {launch.rng_seed(), launch.rng_offset() + repeat * kCountersPerCall};
  ASSAY_ASSIGN_OR_RETURN(const RngGuard rng, RngGuard::Enter(device_.rng(), state));
  ASSAY_RETURN_IF_ERROR(kernel_.Prepare(state, timed));
  ASSAY_ASSIGN_OR_RETURN(const double seconds,
                         timed ? device_.Time(kernel_) : device_.Launch(kernel_));
  ASSAY_RETURN_IF_ERROR(rng.CheckLeak());
  return seconds;
}

absl::Status Launcher::Prepare(const wire::Launch& launch) {
  for (const wire::Copy& load : launch.loads()) {
    if (load.bytes() == 0) continue;
    ASSAY_RETURN_IF_ERROR(
        device_.CopyIn(device_.Address(load.to()), arena_ + load.from(), load.bytes()));
  }
  for (const wire::Fill& fill : launch.fills()) {
    if (fill.span().bytes() == 0) continue;
    ASSAY_RETURN_IF_ERROR(
        device_.Fill(device_.Address(fill.span().offset()), fill.byte(), fill.span().bytes()));
  }
  if (kernel_.request().gpu_memory() == wire::Request::GPU_MEMORY_UNINITIALIZED)
    return absl::OkStatus();
  return workspace_.Poison(launched_++);
}

absl::Status Launcher::Store(const wire::Launch& launch, int64_t repeat) {
  for (const wire::Copy& store : launch.stores()) {
    if (store.bytes() == 0) continue;
    ASSAY_RETURN_IF_ERROR(device_.CopyOut(arena_ + store.to() + repeat * store.bytes(),
                                          device_.Address(store.from()), store.bytes()));
  }
  return absl::OkStatus();
}

}  // namespace assay::runner
