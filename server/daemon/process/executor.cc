#include "server/daemon/process/executor.h"

#include <future>

#include "base/no_room.h"
#include "server/daemon/gtest/gtest_workload.h"
#include "server/daemon/process/compile/kernel_code.h"
#include "server/daemon/process/host.h"
#include "server/daemon/process/host_detectors.h"
#include "server/daemon/process/job_runners.h"
#include "server/daemon/process/job_workload.h"
#include "server/daemon/process/spawn/scratch.h"
#include "server/harness/kernel_workload.h"
#include "server/harness/work/selection.h"

namespace assay::daemon {
namespace {

namespace fs = std::filesystem;

fs::path RunnerProgram(const ExecutorOptions& options) {
  return options.prefix / "bin" / "assay-runner";
}

Launcher MakeLauncher(const ExecutorOptions& options, const Toolchain& toolchain) {
  LauncherOptions launcher{options.sandbox, toolchain.Folders(), options.hidden_paths,
                           options.process_limits};
  launcher.system.insert(launcher.system.end(), {RunnerProgram(options), options.prefix / "lib",
                                                 options.prefix / "include"});
  launcher.hidden.insert(launcher.hidden.end(), {options.cache_dir, options.scratch_dir});
  return Launcher(std::move(launcher));
}

PoolOptions PoolOptionsFor(const ExecutorOptions& options, const GpuInventory& gpus) {
  // Each worker may go back and forth between a kernel and its reference.
  const int gpu_runners = Pool::kMostIdlePerGpu * static_cast<int>(gpus.access.size());
  return {.runner = RunnerProgram(options),
          .probe_library = BuiltInLibrary(options.prefix, "cuda"),
          .devices = {gpus.access, gpus.why_none},
          .max_idle = 2 * options.workers + 2 + gpu_runners};
}

CompilerOptions CompilerOptionsFor(const ExecutorOptions& options, const Toolchain& toolchain,
                                   const GpuInventory& gpus, const std::string& cpu) {
  std::set<int> cards;
  for (const wire::Hello::Gpu& gpu : gpus.found.gpus()) cards.insert(gpu.compute_capability());
  CompileTarget target{toolchain, options.prefix / "include",
                       ChooseGpuTargets(cards, toolchain.cuda_architectures)};
  return {std::move(target), cpu, options.cache_dir, options.scratch_dir,
          std::max(options.workers, 1)};
}

// In the sandbox if there is one, since that is where the detectors must work.
Library TrialKernels(const ExecutorOptions& options, const Launcher& launcher) {
  return {.key = "detectors",
          .path = options.prefix / "lib/assay/libassay_detectors.so",
          .uploaded = launcher.sandboxed(),
          .fails_on_purpose = true};
}

std::vector<std::string> ModelsOf(const GpuInventory& gpus) {
  std::vector<std::string> models;
  for (const wire::Hello::Gpu& gpu : gpus.found.gpus()) models.push_back(gpu.name());
  return models;
}

bool MayRunOnGpu(const v1::Test& test, const harness::Selection& selection) {
  const auto is_selected_gpu = [&](const std::string& device) {
    return device != "cpu" && !selection.Devices(device).empty();
  };
  const auto& kernels = test.kernel().kernels();
  if (!kernels.empty() && std::ranges::count(kernels, "cuda", &v1::KernelCode::device) == 0)
    return false;
  return test.devices().empty() ? is_selected_gpu("cuda")
                                : std::ranges::any_of(test.devices(), is_selected_gpu);
}

harness::DetectorSet DetectorsWantedBy(const v1::JobSpec& spec) {
  const harness::Selection selection(spec.options());
  harness::DetectorSet wanted;
  for (const v1::Suite& suite : spec.suites()) {
    for (const v1::Test& test : suite.tests()) {
      if (!MayRunOnGpu(test, selection)) continue;
      for (const harness::DetectorInfo& info : harness::kDetectors) {
        // A program allocates and launches for itself, so only memcheck applies to it.
        const bool applies = test.has_kernel() || info.detector == harness::Detector::kMemcheck;
        if (applies && (spec.options().sanitize() || !info.is_sanitizer_tool))
          wanted.insert(info.detector);
      }
    }
  }
  return wanted;
}

// Gives those that work, and notes the others.
harness::DetectorSet KeepWorking(const DetectorFindings& findings,
                                 std::vector<std::string>& notes) {
  harness::DetectorSet working;
  for (const auto& [detector, flaw] : findings) {
    if (flaw.empty()) {
      working.insert(detector);
    } else {
      notes.push_back(fmt::format("this host does without `{}`, so {} may go unseen: {}",
                                  InfoOf(detector).name, InfoOf(detector).exposes, flaw));
    }
  }
  return working;
}

class HostExecutor : public Executor {
 public:
  HostExecutor(ExecutorOptions options, Launcher launcher, const Toolchain& toolchain,
               const GpuInventory& gpus, ExecutorEvents& events)
      : options_(std::move(options)),
        events_(events),
        environment_(DescribeEnvironment(toolchain, gpus)),
        launcher_(std::move(launcher)),
        compiler_(CompilerOptionsFor(options_, toolchain, gpus, environment_.cpu()), launcher_),
        pool_(std::make_unique<Pool>(PoolOptionsFor(options_, gpus), launcher_, events)),
        detectors_(TrialKernels(options_, launcher_), ModelsOf(gpus), compiler_.toolchain(),
                   *pool_) {}

  v1::Host DescribeHost() const override {
    v1::Host host;
    *host.mutable_environment() = environment_;
    for (const DeviceHealth& health : pool_->devices().Health()) {
      v1::DeviceStatus& device = *host.add_devices();
      device.set_name(health.name);
      device.set_healthy(health.problem.empty());
      device.set_reason(health.problem);
    }
    host.set_sandboxed(launcher_.sandboxed());
    host.set_uploaded_code_refusal(launcher_.refusal());
    host.set_sandbox_weakness(launcher_.weakness());
    return host;
  }

  harness::GpuSet GpusInService() const override { return pool_->devices().InService(); }

  std::vector<v1::Detector> TryDetectors(const std::stop_token& stop) override {
    if (environment_.gpus().empty()) return {};
    harness::DetectorSet all;
    for (const harness::DetectorInfo& info : harness::kDetectors) all.insert(info.detector);
    std::vector<v1::Detector> described;
    for (const auto& [detector, flaw] : detectors_.Try(all, stop)) {
      v1::Detector& added = described.emplace_back();
      added.set_name(std::string(InfoOf(detector).name));
      added.set_works(flaw.empty());
      added.set_reason(flaw);
    }
    return described;
  }

  absl::StatusOr<bool> Validate(const v1::JobSpec& spec, harness::Files& files) override {
    JobRunners runners("", spec, options_.prefix, *pool_, compiler_);
    ASSAY_RETURN_IF_ERROR(
        harness::MakeKernelWorkload(options_.limits, spec, files, runners).status());
    ASSAY_ASSIGN_OR_RETURN(const bool has_uploads, ValidateUploads(spec, files));
    return has_uploads || !detectors_.AreTried(DetectorsFor(spec));
  }

  absl::StatusOr<PreparedJob> Prepare(const std::string& owner, const v1::JobSpec& spec,
                                      harness::Files& files, bool list_only,
                                      const std::stop_token& stop) override {
    auto runners = std::make_unique<JobRunners>(owner, spec, options_.prefix, *pool_, compiler_);
    ASSAY_ASSIGN_OR_RETURN(auto kernels,
                           harness::MakeKernelWorkload(options_.limits, spec, files, *runners));
    ASSAY_RETURN_IF_ERROR(ValidateUploads(spec, files).status());
    PreparedJob job;
    if (!list_only) {
      // The trials need a GPU and the compilers a core, so they overlap.
      const harness::DetectorSet wanted = DetectorsFor(spec);
      const auto when = detectors_.AreTried(wanted) ? std::launch::deferred : std::launch::async;
      auto findings = std::async(when, [&] { return detectors_.Try(wanted, stop); });
      ASSAY_RETURN_IF_ERROR(runners->Build(files, job, stop));
      runners->UseDetectors(KeepWorking(findings.get(), job.notes));
      if (stop.stop_requested()) return Cancelled("stopped");
    }
    for (int i = 0; i < job.kernels_compiled; ++i) events_.KernelBuilt(false);
    for (int i = 0; i < job.kernels_cached; ++i) events_.KernelBuilt(true);

    const GtestHost host{launcher_,
                         *pool_,
                         compiler_.toolchain(),
                         options_.scratch_dir,
                         options_.limits,
                         runners->detectors().contains(harness::Detector::kMemcheck)};
    ASSAY_ASSIGN_OR_RETURN(auto programs, MakeGtestWorkload(host, spec, kernels->case_count(),
                                                            files, job.notes, stop));
    job.workload = JoinWorkloads(std::move(runners), std::move(kernels), std::move(programs));
    return job;
  }

  void ExpireKernels(std::chrono::seconds max_age, int64_t max_bytes) override {
    compiler_.cache().Expire(max_age, max_bytes);
  }

 private:
  harness::DetectorSet DetectorsFor(const v1::JobSpec& spec) const {
    return environment_.gpus().empty() ? harness::DetectorSet() : DetectorsWantedBy(spec);
  }

  // Says whether the job has any uploaded code.
  absl::StatusOr<bool> ValidateUploads(const v1::JobSpec& spec, harness::Files& files) const {
    ASSAY_ASSIGN_OR_RETURN(bool any, ValidatePrograms(spec, files));
    for (const KernelUse& use : KernelUses(spec)) {
      any = true;
      if (const absl::Status status = ValidateKernelCode(*use.code, files); !status.ok()) {
        return Reworded(status, use.field + "." + Message(status));
      }
    }
    if (any && !launcher_.refusal().empty()) return FailedPrecondition("{}", launcher_.refusal());
    return any;
  }

  const ExecutorOptions options_;
  ExecutorEvents& events_;
  const v1::Environment environment_;
  const Launcher launcher_;
  Compiler compiler_;
  const std::unique_ptr<Pool> pool_;
  HostDetectors detectors_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> MakeExecutor(ExecutorOptions options,
                                                       ExecutorEvents& events) {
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
  Launcher launcher = MakeLauncher(options, found);
  return std::make_unique<HostExecutor>(std::move(options), std::move(launcher), toolchain.get(),
                                        gpus.get(), events);
}

}  // namespace assay::daemon
