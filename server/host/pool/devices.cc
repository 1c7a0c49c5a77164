#include "server/host/pool/devices.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace assay::host {

Devices::Claim::~Claim() {
  if (gpu_ == nullptr) return;
  const std::lock_guard lock(devices_.mutex_);
  --gpu_->claims;
  devices_.changed_.notify_all();
  if (gpu_->suspect) devices_.probe_due_.notify_all();
}

DeviceId Devices::Claim::device() const { return gpu_ == nullptr ? DeviceId::Cpu() : gpu_->id; }

const GpuAccess* Devices::Claim::gpu() const { return gpu_ == nullptr ? nullptr : &gpu_->access; }

bool Devices::Claim::Hold(const std::stop_token& stop, const std::function<void()>& work) {
  bool first = true;
  if (gpu_ != nullptr) {
    std::unique_lock lock(devices_.mutex_);
    gpu_->line.push_back(this);
    first = devices_.changed_.wait(lock, stop, [this] { return gpu_->line.front() == this; });
  }
  if (first) {
    const auto start = Clock::now();
    work();
    devices_.events_.DeviceBusy(device(), Clock::now() - start);
  }
  if (gpu_ != nullptr) {
    const std::lock_guard lock(devices_.mutex_);
    std::erase(gpu_->line, this);
    devices_.changed_.notify_all();
  }
  return first;
}

bool Devices::Claim::KeepsOthersWaiting() const {
  if (gpu_ == nullptr) return false;
  const std::lock_guard lock(devices_.mutex_);
  return gpu_->line.size() > 1 || gpu_->takers > 0;
}

void Devices::Claim::Suspect() {
  if (gpu_ == nullptr) return;
  const std::lock_guard lock(devices_.mutex_);
  gpu_->suspect = true;
}

Devices::Devices(DevicesOptions options, HostEvents& events)
    : options_(std::move(options)), events_(events) {
  for (const GpuAccess& access : options_.gpus) {
    Gpu& gpu = gpus_.emplace_back(Gpu{DeviceId::Gpu(static_cast<int>(gpus_.size())), access});
    gpu.prober =
        std::jthread([this, &gpu](const std::stop_token& stop) { ProbeWhenSuspect(gpu, stop); });
  }
}

std::string Devices::WhyMissing(DeviceId device) const {
  if (device.is_cpu()) return "";
  if (gpus_.empty()) return options_.why_no_gpu;
  if (device.number().value_or(0) < std::ssize(gpus_)) return "";
  return fmt::format("there is no {}: this host has {}", device.Name(),
                     Counted(std::ssize(gpus_), "GPU"));
}

std::vector<DeviceHealth> Devices::Health() const {
  std::vector<DeviceHealth> health = {{DeviceId::Cpu(), ""}};
  if (gpus_.empty()) health.push_back({DeviceId::AnyGpu(), options_.why_no_gpu});
  const std::lock_guard lock(mutex_);
  for (const Gpu& gpu : gpus_) health.push_back({gpu.id, gpu.problem});
  return health;
}

GpuSet Devices::InService() const {
  GpuSet in_service;
  if (gpus_.empty()) return in_service;
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < gpus_.size(); ++i) in_service[i] = gpus_[i].problem.empty();
  return in_service;
}

std::vector<int> Devices::LeastBusyFirst() const {
  std::vector<int> numbers(gpus_.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::lock_guard lock(mutex_);
  std::ranges::stable_sort(numbers, {}, [this](int number) { return gpus_[number].claims; });
  return numbers;
}

absl::StatusOr<std::unique_ptr<Devices::Claim>> Devices::Take(DeviceId device,
                                                              const std::stop_token& stop,
                                                              std::optional<int> preferred) {
  if (device.is_cpu()) return std::make_unique<Claim>(*this, nullptr);
  if (const std::string why = WhyMissing(device); !why.empty()) return Unavailable("{}", why);
  Gpu* best = nullptr;
  const Gpu* broken = nullptr;
  const auto settled = [&] {
    bool any_in_service = false;
    const bool has_preferred = !device.number() && preferred && gpus_[*preferred].problem.empty();
    const DeviceId wanted = has_preferred ? DeviceId::Gpu(*preferred) : device;
    for (Gpu& gpu : gpus_) {
      if (!wanted.Covers(gpu.id)) continue;
      if (!gpu.problem.empty()) {
        broken = &gpu;
        continue;
      }
      any_in_service = true;
      if (gpu.suspect || gpu.claims >= (gpu.access.exclusive_process ? 1 : kClaimsPerGpu)) continue;
      if (best == nullptr || gpu.claims < best->claims) best = &gpu;
    }
    return best != nullptr || !any_in_service;
  };
  std::unique_lock lock(mutex_);
  const auto named = std::ranges::find(gpus_, device, &Gpu::id);
  if (named != gpus_.end()) ++named->takers;
  const bool in_time = changed_.wait(lock, stop, settled);
  if (named != gpus_.end()) --named->takers;
  if (!in_time) return Cancelled("stopped");
  if (best == nullptr)
    return Unavailable("{} is out of service: {}", broken->id.Name(), broken->problem);
  ++best->claims;
  return std::make_unique<Claim>(*this, best);
}

void Devices::ProbeWhenSuspect(Gpu& gpu, const std::stop_token& stop) {
  // With no claim left, no user's kernel can be what makes the probe fail.
  const auto due = [&] { return gpu.suspect && gpu.claims == 0; };
  std::unique_lock lock(mutex_);
  while (probe_due_.wait(lock, stop, due) && !stop.stop_requested()) {
    lock.unlock();
    const absl::Status status = options_.probe(gpu.access, stop);
    lock.lock();
    gpu.suspect = !status.ok();
    gpu.problem = status.ok() ? "" : "it failed a probe: " + Message(status);
    changed_.notify_all();
    if (gpu.suspect) {
      probe_due_.wait_until(lock, stop, DeadlineIn(options_.probe_interval), [] { return false; });
    }
  }
}

}  // namespace assay::host
