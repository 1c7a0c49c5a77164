#include "server/host/host.h"

#include <future>

#include "server/host/environment_record.h"
#include "server/host/spawn/scratch.h"

namespace assay::host {
namespace {

namespace fs = std::filesystem;

fs::path KernelLibrary(const HostOptions& options, DeviceId device) {
  return options.prefix / "lib/assay" / fmt::format("libassay_kernels_{}.so", device.kind().Name());
}

fs::path RunnerProgram(const HostOptions& options) {
  return options.prefix / "bin" / "assay-runner";
}

Spawner MakeSpawner(const HostOptions& options, const Toolchain& toolchain) {
  SpawnerOptions spawner{options.sandbox, toolchain.Folders(), options.hidden_paths,
                         options.process_limits, options.prefix / "lib/assay/hosts"};
  spawner.system.insert(spawner.system.end(), {RunnerProgram(options), options.prefix / "lib",
                                               options.prefix / "include"});
  spawner.hidden.insert(spawner.hidden.end(), {options.cache_dir, options.scratch_dir});
  return Spawner(std::move(spawner));
}

PoolOptions PoolOptionsFor(const HostOptions& options, const GpuInventory& gpus) {
  // Each worker may go back and forth between a kernel and its reference.
  const int gpu_runners = Pool::kMostIdlePerGpu * static_cast<int>(gpus.access.size());
  return {.runner = RunnerProgram(options),
          .probe_library = KernelLibrary(options, DeviceId::AnyGpu()),
          .devices = {gpus.access, gpus.why_none},
          .max_idle = 2 * options.workers + 2 + gpu_runners};
}

CompilerOptions CompilerOptionsFor(const HostOptions& options, const Toolchain& toolchain,
                                   const GpuInventory& gpus, const std::string& cpu) {
  std::set<int> cards;
  for (const wire::Hello::Gpu& gpu : gpus.found.gpus()) cards.insert(gpu.compute_capability());
  CompileTarget target{toolchain, options.prefix / "include",
                       ChooseGpuTargets(cards, toolchain.cuda_architectures)};
  return {std::move(target), cpu, options.cache_dir, options.scratch_dir, options.compilers};
}

// In the sandbox if there is one, since that is where the detectors must work.
RunnerSetup TrialKernels(const HostOptions& options, const Spawner& spawner) {
  return {.key = "detectors",
          .path = options.prefix / "lib/assay/libassay_detectors.so",
          .uploaded = spawner.sandboxed(),
          .ends_on_purpose = true};
}

std::vector<std::string> ModelsOf(const GpuInventory& gpus) {
  std::vector<std::string> models;
  for (const wire::Hello::Gpu& gpu : gpus.found.gpus()) models.push_back(gpu.name());
  return models;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Host>> Host::Open(HostOptions options, DetectorTrial trial,
                                                 HostEvents& events) {
  std::error_code error;
  for (const auto& old : fs::directory_iterator(options.scratch_dir, error)) {
    fs::remove_all(old.path(), error);
  }
  ASSAY_RETURN_IF_ERROR(MakeFolders(options.scratch_dir));
  // The sandbox shows these at their own paths, which must not lead through a link.
  for (fs::path* path : {&options.prefix, &options.cache_dir, &options.scratch_dir}) {
    *path = fs::weakly_canonical(fs::absolute(*path, error), error);
  }

  const Toolchain found = FindToolchain();
  auto gpus = std::async(std::launch::async, FindGpus, RunnerProgram(options));
  auto toolchain = std::async(std::launch::async, AskToolchain, found);
  Spawner spawner = MakeSpawner(options, found);
  return std::unique_ptr<Host>(new Host(std::move(options), std::move(spawner), toolchain.get(),
                                        gpus.get(), std::move(trial), events));
}

Host::Host(HostOptions options, Spawner spawner, const Toolchain& toolchain,
           const GpuInventory& gpus, DetectorTrial trial, HostEvents& events)
    : options_(std::move(options)),
      events_(events),
      environment_(DescribeEnvironment(toolchain, gpus)),
      spawner_(std::move(spawner)),
      compiler_(CompilerOptionsFor(options_, toolchain, gpus, environment_.cpu()), spawner_),
      pool_(PoolOptionsFor(options_, gpus), spawner_, events),
      detectors_(std::move(trial), TrialKernels(options_, spawner_), ModelsOf(gpus),
                 compiler_.toolchain(), pool_) {}

v1::Host Host::Describe() const {
  v1::Host host;
  *host.mutable_environment() = environment_;
  for (const DeviceHealth& health : pool_.devices().Health()) {
    v1::DeviceStatus& device = *host.add_devices();
    device.set_name(health.device.Name());
    device.set_healthy(health.problem.empty());
    device.set_reason(health.problem);
  }
  host.set_sandboxed(spawner_.sandboxed());
  host.set_uploaded_code_refusal(spawner_.refusal());
  host.set_sandbox_weakness(spawner_.weakness());
  for (const NamedPython& python : options_.pythons) host.add_python_environments(python.name);
  return host;
}

std::vector<v1::Detector> Host::DescribeDetectors(const std::stop_token& stop) {
  DetectorSet all;
  for (const DetectorInfo& info : kDetectors) all.insert(info.detector);
  std::vector<v1::Detector> described;
  for (const auto& [detector, flaw] : detectors_.Try(all, stop)) {
    v1::Detector& added = described.emplace_back();
    added.set_name(std::string(InfoOf(detector).name));
    added.set_works(flaw.empty());
    added.set_reason(flaw);
  }
  return described;
}

absl::Status Host::CheckTakesUploads() const {
  return spawner_.refusal().empty() ? absl::OkStatus()
                                    : FailedPrecondition("{}", spawner_.refusal());
}

fs::path Host::BuiltInLibrary(DeviceId device) const { return KernelLibrary(options_, device); }

}  // namespace assay::host
