#include "server/host/pool/pool.h"

#include <sched.h>

#include <algorithm>

#include "server/host/pool/gpus.h"

namespace assay::host {
namespace {

constexpr int64_t kSmallArenaBytes = 64 << 20;
// Over all idle arenas. The newest is kept whatever its size.
constexpr int64_t kMostIdleBytes = int64_t{2} << 30;

// One of a few words, for a metric's label.
std::string_view ReplacementCause(const absl::StatusOr<Observation>& observation) {
  if (!observation.ok()) return absl::IsCancelled(observation.status()) ? "cancelled" : "error";
  switch (observation->ending) {
    case Observation::kDied:
      return "crash";
    case Observation::kTimedOut:
      return "timeout";
    case Observation::kSanitizer:
      return "sanitizer";
    default:
      return observation->reply.device_error().empty() ? "state" : "device_error";
  }
}

}  // namespace

class Pool::Leased : public Runner {
 public:
  Leased(Pool& pool, const RunnerSetup& setup, std::unique_ptr<Devices::Claim> claim,
         std::unique_ptr<Warm> warm)
      : pool_(pool), setup_(setup), claim_(std::move(claim)), warm_(std::move(warm)) {}

  ~Leased() override {
    if (warm_->process->ended()) return;
    if (!retired_) {
      pool_.GiveBack(std::move(warm_));
    } else if (!may_end_) {
      pool_.events_.RunnerReplaced(warm_->device, "state");
    }
  }

  Arena& arena() override { return *warm_->arena; }
  DeviceId device() const override { return warm_->device; }
  void Retire() override { retired_ = true; }
  void ExpectFailure() override { may_end_ = true; }

  absl::StatusOr<Observation> Run(wire::Request& request, Seconds timeout,
                                  const std::stop_token& stop) override {
    if (claim_ == nullptr) return FailedPrecondition("this runner has failed already");
    absl::StatusOr<Observation> observation = LoadAndRun(request, timeout, stop);
    if (observation.ok() && setup_.reword) setup_.reword(*observation);
    if (warm_->process->ended() && !may_end_) {
      pool_.events_.RunnerReplaced(device(), ReplacementCause(observation));
    }
    if (!observation.ok() && !absl::IsCancelled(observation.status())) {
      // The probe waits for every claim to go, and this thread's next lease for the probe.
      claim_->Suspect();
      claim_.reset();
    }
    return observation;
  }

 private:
  absl::StatusOr<Observation> LoadAndRun(wire::Request& request, Seconds timeout,
                                         const std::stop_token& stop) {
    const auto start = Clock::now();
    request.set_most_kept_bytes(setup_.most_kept_bytes);
    if (warm_->process->ended()) ASSAY_RETURN_IF_ERROR(pool_.StartProcess(setup_, *warm_, stop));
    std::string load_output;
    if (!warm_->loaded) {
      ASSAY_ASSIGN_OR_RETURN(Observation load, Load(request, timeout, stop));
      if (load.ending != Observation::kReplied || !load.reply.load_error().empty() ||
          !load.reply.leaked_state().empty() || !load.reply.device_error().empty()) {
        retired_ = true;
        load.at_load = true;
        return load;
      }
      if (warm_->process->ended()) return LeftProcessBehind(std::move(load));
      warm_->loaded = true;
      load_output = std::move(load.output);
    }
    std::optional<absl::StatusOr<Observation>> result;
    Clock::time_point held_from;
    Clock::time_point held_to;
    const auto exchange = [&] {
      held_from = Clock::now();
      result = warm_->process->Exchange(request, timeout, setup_.sanitizer, stop);
      held_to = Clock::now();
    };
    if (!claim_->Hold(stop, std::ref(exchange))) return Cancelled("stopped");
    ASSAY_ASSIGN_OR_RETURN(Observation observation, *std::move(result));
    observation.output.insert(0, load_output);
    observation.waited = held_from - start;
    observation.held = held_to - held_from;
    if (observation.reply.started_threads() && !warm_->process->ended())
      EndIfSpinning(observation, stop);
    return observation;
  }

  void EndIfSpinning(Observation& observation, const std::stop_token& stop) {
    // An idle thread pool spins for a while too: LLVM's OpenMP for 0.2 s.
    const Seconds patience(*setup_.spins ? 0.002 : 1);
    if (warm_->process->Rests(patience, stop)) return;
    warm_->process->End();
    if (stop.stop_requested()) return;
    *setup_.spins = true;
    observation.left_behind = "left a thread spinning";
  }

  // Outside the case's timeout: a CUDA library may have to be compiled for the GPU as it loads.
  absl::StatusOr<Observation> Load(const wire::Request& request, Seconds timeout,
                                   const std::stop_token& stop) {
    wire::Request load = request;
    load.clear_launches();
    load.clear_timing();
    timeout = std::max({timeout, setup_.load_time, Seconds(warm_->gpu != nullptr ? 120 : 0)});
    ASSAY_ASSIGN_OR_RETURN(Observation observation,
                           warm_->process->Exchange(load, timeout, setup_.sanitizer, stop));
    if (!observation.cause.empty())
      observation.cause += request.has_python() ? ", while its file was being imported"
                                                : ", while its library was being loaded";
    return observation;
  }

  static Observation LeftProcessBehind(Observation load) {
    load.reply.set_leaked_state("loading the library left a process or some state behind");
    load.reply.set_retire(true);
    return load;
  }

  Pool& pool_;
  const RunnerSetup& setup_;
  // Before `warm_`, so that a process which is not kept is gone before its claim.
  std::unique_ptr<Devices::Claim> claim_;
  std::unique_ptr<Warm> warm_;
  bool retired_ = false;
  bool may_end_ = setup_.ends_on_purpose;
};

Pool::Pool(PoolOptions options, const Spawner& spawner, HostEvents& events)
    : options_([&] {
        options.devices.probe = std::bind_front(&Pool::Probe, this);
        return std::move(options);
      }()),
      spawner_(spawner),
      events_(events),
      devices_(options_.devices, events),
      tidier_(std::bind_front(&Pool::Tidy, this)) {}

absl::StatusOr<std::unique_ptr<Runner>> Pool::Lease(const RunnerSetup& setup, DeviceId device,
                                                    const std::stop_token& stop,
                                                    std::optional<int> preferred_gpu, bool fresh) {
  ASSAY_ASSIGN_OR_RETURN(std::unique_ptr<Devices::Claim> claim,
                         devices_.Take(device, stop, preferred_gpu));
  std::unique_ptr<Warm> warm;
  while (!fresh && (warm = TakeIdle(setup.key, claim->device())) != nullptr &&
         !warm->process->Quiet()) {
    events_.RunnerReplaced(claim->device(), "lost");
  }
  if (warm == nullptr) {
    MakeWayOn(claim->gpu());
    warm = std::make_unique<Warm>(Warm{setup.key, claim->device(), claim->gpu()});
    ASSAY_ASSIGN_OR_RETURN(warm->arena, Arena::Create());
    if (absl::Status status = StartProcess(setup, *warm, stop); !status.ok()) {
      if (!absl::IsCancelled(status) && !absl::IsInvalidArgument(status)) claim->Suspect();
      return status;
    }
  }
  return std::make_unique<Leased>(*this, setup, std::move(claim), std::move(warm));
}

absl::StatusOr<std::unique_ptr<Devices::Claim>> Pool::ClaimForProgram(
    DeviceId device, const std::stop_token& stop, std::optional<int> preferred_gpu) {
  ASSAY_ASSIGN_OR_RETURN(auto claim, devices_.Take(device, stop, preferred_gpu));
  MakeWayOn(claim->gpu());
  return claim;
}

void Pool::Forget(const std::string& key) {
  Evict([&](const Warm& idle) { return idle.key == key; });
}

void Pool::MakeWayOn(const GpuAccess* gpu) {
  if (gpu == nullptr || !gpu->exclusive_process) return;
  Evict([&](const Warm& idle) { return idle.gpu == gpu; });
}

absl::Status Pool::StartProcess(const RunnerSetup& setup, Warm& warm,
                                const std::stop_token& stop) const {
  SpawnRequest spawn{.command = {.argv = setup.wrapper, .env = setup.env},
                     .untrusted = setup.uploaded,
                     .gpu = warm.gpu,
                     .readable = {setup.path}};
  spawn.command.argv.insert(
      spawn.command.argv.end(),
      {options_.runner, "--device", warm.device.kind().Name(), "--library", setup.path});
  const auto start = [&] {
    if (!setup.start) return RunnerProcess::Start(spawner_, spawn, warm.arena->fd(), stop);
    const auto fork = [&](std::vector<int> fds) {
      return setup.start(warm.gpu, std::move(fds), stop);
    };
    return RunnerProcess::Start(fork, spawner_.limits(), warm.arena->fd(), stop);
  };
  auto process = start();
  if (absl::IsUnavailable(process.status())) process = start();  // It may have been killed.
  ASSAY_ASSIGN_OR_RETURN(warm.process, std::move(process));
  warm.loaded = false;
  return absl::OkStatus();
}

std::unique_ptr<Pool::Warm> Pool::TakeIdle(const std::string& key, DeviceId device) {
  const std::lock_guard lock(mutex_);
  const int core = sched_getcpu();
  auto best = idle_.end();
  for (auto at = idle_.begin(); at != idle_.end(); ++at) {
    if ((*at)->key != key || (*at)->device != device) continue;
    if (best == idle_.end() || (*at)->core == core || (*best)->core != core) best = at;
  }
  if (best == idle_.end()) return nullptr;
  std::unique_ptr<Warm> warm = std::move(*best);
  idle_.erase(best);
  return warm;
}

void Pool::GiveBack(std::unique_ptr<Warm> warm) {
  warm->idle_since = Clock::now();
  warm->core = sched_getcpu();
  const GpuAccess* gpu = warm->gpu;
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(warm));
  }
  int count = 0;
  int on_this_gpu = 0;
  int64_t bytes = 0;
  const auto past_a_bound = [&](const Warm& idle) {
    if (gpu != nullptr && idle.gpu == gpu && ++on_this_gpu > kMostIdlePerGpu) return true;
    const int64_t capacity = idle.arena->capacity();
    if (count > 0 && capacity > kSmallArenaBytes && bytes + capacity > kMostIdleBytes) return true;
    bytes += capacity;
    return ++count > options_.max_idle;
  };
  Evict(std::ref(past_a_bound));
}

void Pool::Evict(const std::function<bool(Warm&)>& unwanted) {
  WarmList evicted;  // Ended once the lock is released.
  const std::lock_guard lock(mutex_);
  for (size_t i = idle_.size(); i-- > 0;) {
    if (unwanted(*idle_[i])) evicted.push_back(std::move(idle_[i]));
  }
  std::erase(idle_, nullptr);
}

void Pool::Tidy(const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock(unshared);
  std::condition_variable_any timer;
  const Seconds period = std::min(options_.trim_after, options_.evict_after) / 3;
  while (!timer.wait_until(lock, stop, DeadlineIn(period), [&] { return stop.stop_requested(); })) {
    const auto now = Clock::now();
    Evict([&](Warm& idle) {
      const Seconds age = now - idle.idle_since;
      if (age < period) return false;
      if (!idle.process->Quiet()) {
        events_.RunnerReplaced(idle.device, "lost");
        return true;
      }
      // A thread that it had already may have begun to spin.
      if (!idle.process->Rests({}, stop)) {
        events_.RunnerReplaced(idle.device, "state");
        return true;
      }
      // The whole runner goes, which also frees the copy of its arena on a GPU.
      const bool large = idle.arena->capacity() > kSmallArenaBytes;
      return age > (large ? options_.trim_after : options_.evict_after);
    });
  }
}

absl::Status Pool::Probe(const GpuAccess& gpu, const std::stop_token& stop) {
  // Idle runners may hold all of its memory.
  Evict([&](const Warm& idle) { return idle.gpu == &gpu; });
  const RunnerSetup setup{.path = options_.probe_library};
  const auto attempt = [&]() -> absl::Status {
    Warm warm{"", DeviceId::AnyGpu(), &gpu};
    ASSAY_ASSIGN_OR_RETURN(warm.arena, Arena::Create());
    ASSAY_RETURN_IF_ERROR(StartProcess(setup, warm, stop));
    return RunProbe(*warm.process, *warm.arena, stop);
  };
  absl::Status status = attempt();
  for (int retry = 0; retry < 2 && !status.ok() && !stop.stop_requested(); ++retry) {
    status = attempt();
  }
  return status;
}

}  // namespace assay::host
