#include "server/daemon/scheduling/gpu_ledger.h"

#include <algorithm>
#include <ranges>
#include <tuple>

namespace assay::daemon {

int64_t GpuLedger::Gpu::ShareOf(const GpuNeed& need) const { return std::min(need.bytes, budget); }

bool GpuLedger::Gpu::HasRoom(const GpuNeed& need) const {
  return exclusive_batches == 0 && batches < (need.exclusive ? 1 : most_batches) &&
         used + ShareOf(need) <= budget;
}

GpuLedger::GpuLedger(const Budget& budget) {
  for (const int64_t bytes : budget.gpu_bytes) gpus_.push_back({bytes, budget.batches_per_gpu});
}

std::optional<int> GpuLedger::Choose(const GpuNeed& need, GpuSet in_service) const {
  if (!need.any || gpus_.empty()) return std::nullopt;
  // Ties go to the first, so that a light load keeps to the GPUs whose runners are warm.
  return std::ranges::min(std::views::iota(0, static_cast<int>(gpus_.size())), {}, [&](int i) {
    const Gpu& gpu = gpus_[i];
    return std::tuple(!in_service[i], -gpu.ShareOf(need), !gpu.HasRoom(need), gpu.batches);
  });
}

bool GpuLedger::HasRoom(const GpuNeed& need, std::optional<int> chosen) const {
  for (int i = 0; i < std::ssize(gpus_); ++i) {
    if ((need.named[i] || chosen == i) && !gpus_[i].HasRoom(need)) return false;
  }
  return true;
}

void GpuLedger::Account(const GpuNeed& need, std::optional<int> chosen, int sign) {
  for (int i = 0; i < std::ssize(gpus_); ++i) {
    if (!need.named[i] && chosen != i) continue;
    Gpu& gpu = gpus_[i];
    gpu.used += sign * gpu.ShareOf(need);
    gpu.batches += sign;
    if (need.exclusive) gpu.exclusive_batches += sign;
  }
}

}  // namespace assay::daemon
