#include "server/host/job_runners.h"

#include <sys/stat.h>

#include <atomic>
#include <future>
#include <set>

#include "base/fd.h"
#include "base/no_room.h"
#include "base/parallel.h"
#include "proto/names.h"
#include "server/host/compile/binary_check.h"
#include "server/host/compile/kernel_code.h"
#include "server/workload/selection.h"

namespace assay::host {
namespace {

absl::Status CheckEntries(const KernelUse& use, const std::string& library) {
  const std::string entry = EntryOf(*use.code);
  absl::Status status = CheckExports(library, entry);
  if (status.ok() && use.needs_grad && !CheckExports(library, entry + "_grad").ok()) {
    status = InvalidArgument("does not export `{}_grad`, which the test's `grad` needs", entry);
  }
  if (status.ok()) return status;
  return Reworded(status, fmt::format("{} {}", KernelName(*use.code), Message(status)));
}

// Code that uses Hopper's tensor memory accelerator must ask the driver for this by its name.
bool UsesTensorMaps(const std::string& library) {
  return ReadFile(library, int64_t{1} << 30).value_or("").find("cuTensorMapEncode") !=
         std::string::npos;
}

bool IsCudaSource(const v1::KernelCode& code) {
  return DeviceOf(code).is_gpu() && !code.has_prebuilt();
}

bool MayLaunchOnGpu(const v1::Test& test, const Selection& selection) {
  const auto& kernels = test.kernel().kernels();
  const auto runs_on_gpu = [](const v1::KernelCode& code) {
    return RunsOn(code, DeviceId::AnyGpu());
  };
  if (!test.has_kernel() || (!kernels.empty() && std::ranges::none_of(kernels, runs_on_gpu)))
    return false;
  std::vector<DeviceId> devices = DevicesIn(test.devices());
  if (devices.empty()) devices = {DeviceId::AnyGpu()};
  return std::ranges::any_of(devices, [&](DeviceId device) {
    return device.is_gpu() && !selection.Devices(device).empty();
  });
}

}  // namespace

JobRunners::JobRunners(JobContext job, Host& host)
    : job_(std::move(job)),
      host_(host),
      built_in_cpu_(Describe(host.BuiltInLibrary(DeviceId::Cpu()), /*uploaded=*/false)),
      built_in_cuda_(Describe(host.BuiltInLibrary(DeviceId::AnyGpu()), /*uploaded=*/false)) {
  const Selection selection(job_.spec.options());
  const std::string no_compiler = compiler_.toolchain().nvcc.path.empty()
                                      ? "this host has no nvcc to compile the CUDA kernel"
                                      : compiler_.gpu_targets().refusal;
  for (KernelUse& use : KernelUses(job_.spec)) {
    if (IsPython(*use.code)) {
      python_uses_.push_back(std::move(use));
      continue;
    }
    if (!use.is_judge && selection.Devices(DeviceOf(*use.code)).empty()) continue;
    if (IsCudaSource(*use.code) && !no_compiler.empty()) {
      why_uncompiled_ = no_compiler;
    } else {
      uses_.push_back(std::move(use));
    }
  }
}

absl::Status JobRunners::Validate() const {
  const std::vector<KernelUse> uses = KernelUses(job_.spec);
  // Shared headers let a small request stand for any amount of checking.
  constexpr int64_t kMostHeaders = 10'000'000;
  int64_t headers = 0;
  std::set<std::string> valid;
  for (const KernelUse& use : uses) {
    if (!valid.insert(use.code->SerializeAsString()).second) continue;
    const absl::StatusOr<v1::KernelCode> code = WithSharedHeaders(*use.code, job_.spec);
    const absl::Status status = code.ok() ? ValidateKernelCode(*code, job_.files) : code.status();
    if (!status.ok()) return Reworded(status, use.field + "." + Message(status));
    headers += code->headers_size();
    if (headers > kMostHeaders) {
      return ResourceExhausted("the job's kernels have more than {} headers in all",
                               Grouped(kMostHeaders));
    }
  }
  if (!python_uses_.empty())
    ASSAY_RETURN_IF_ERROR(host_.pythons().Choose(job_.spec.options().python()).status());
  return uses.empty() ? absl::OkStatus() : host_.CheckTakesUploads();
}

bool JobRunners::IsSlowToPrepare() const {
  return !uses_.empty() || !python_uses_.empty() || !host_.detectors().AreTried(WantedDetectors());
}

absl::Status JobRunners::PreparePython(Preparation& preparation) {
  if (python_uses_.empty()) return absl::OkStatus();
  ASSAY_ASSIGN_OR_RETURN(const NamedPython chosen,
                         host_.pythons().Choose(job_.spec.options().python()));
  ASSAY_ASSIGN_OR_RETURN(auto environment, host_.pythons().Describe(chosen, preparation.stop));
  environment->Record(preparation.environment);
  python_.emplace(job_, std::move(environment), host_.fork_servers(), host_.pool(),
                  host_.spawner().limits());
  for (const KernelUse& use : python_uses_) {
    ASSAY_ASSIGN_OR_RETURN(python_setups_[use.code], python_->Add(*use.code, use.is_judge));
  }
  return absl::OkStatus();
}

absl::Status JobRunners::Prepare(Preparation& preparation) {
  ASSAY_RETURN_IF_ERROR(PreparePython(preparation));
  if (preparation.list_only) return absl::OkStatus();
  // The trials need a GPU and the compilers a core, so they overlap.
  const DetectorSet wanted = WantedDetectors();
  const auto when = host_.detectors().AreTried(wanted) ? std::launch::deferred : std::launch::async;
  auto findings = std::async(when, [&] { return host_.detectors().Try(wanted, preparation.stop); });
  ASSAY_RETURN_IF_ERROR(Build(preparation));
  DetectorSet working = KeepWorking(findings.get(), preparation.notes);
  for (const auto& [code, setup] : setups_) {
    if (!working.contains(Detector::kInitcheck) || !UsesTensorMaps(setup.path)) continue;
    working.erase(Detector::kInitcheck);
    preparation.notes.push_back(fmt::format(
        "this job does without `initcheck`: {} uses tensor maps, whose writes it does not see",
        KernelName(*code)));
  }
  UseDetectors(std::move(working));
  return preparation.stop.stop_requested() ? Cancelled("stopped") : absl::OkStatus();
}

DetectorSet JobRunners::WantedDetectors() const {
  const Selection selection(job_.spec.options());
  const auto may_use_gpu = [&](const v1::Suite& suite) {
    return std::ranges::any_of(
        suite.tests(), [&](const v1::Test& test) { return MayLaunchOnGpu(test, selection); });
  };
  DetectorSet wanted;
  if (std::ranges::none_of(job_.spec.suites(), may_use_gpu)) return wanted;
  for (const DetectorInfo& info : kDetectors) {
    if (job_.spec.options().sanitize() || !info.is_sanitizer_tool) wanted.insert(info.detector);
  }
  return wanted;
}

bool JobRunners::IsSanitized(const KernelUse& use) const {
  const v1::KernelCode& code = *use.code;
  return job_.spec.options().sanitize() && !use.is_judge && !code.has_prebuilt() &&
         (DeviceOf(code).is_gpu() || !compiler_.toolchain().asan_runtime.empty());
}

RunnerSetup JobRunners::Describe(std::filesystem::path path, bool uploaded) const {
  std::string key = fmt::format("{}:{}{}", job_.owner.size(), job_.owner, path.string());
  // CUDA would otherwise load each kernel at its first launch, within a case's timeout.
  return {.key = std::move(key),
          .path = std::move(path),
          .uploaded = uploaded,
          .env = {{"CUDA_MODULE_LOADING", "EAGER"}}};
}

RunnerSetup JobRunners::DescribeUpload(std::filesystem::path path, const KernelUse& use) const {
  const v1::KernelCode& code = *use.code;
  RunnerSetup setup = Describe(std::move(path), /*uploaded=*/true);
  // A warm runner may have mapped a damaged file that has been replaced since.
  struct stat file = {};
  if (stat(setup.path.c_str(), &file) == 0) setup.key += fmt::format(":{}", file.st_ino);
  // A sanitizer holds freed memory back, and CUDA's libraries load their code bit by bit.
  constexpr int64_t kMostKeptOnCpu = 64 << 20;
  setup.most_kept_bytes =
      std::max<int64_t>(host_.spawner().limits().max_process_memory_bytes / 8, 1);
  if (DeviceOf(code).is_cpu() && !IsSanitized(use))
    setup.most_kept_bytes = std::min(setup.most_kept_bytes, kMostKeptOnCpu);
  // A kernel must not find, in its own process, the answers that its reference gave.
  if (use.is_judge) setup.key += ":reference";
  // Loading all of cuBLAS takes seconds and much memory, which only compiling PTX is worth. A
  // prebuilt library may link anything.
  if (code.has_prebuilt() ||
      (!code.libraries().empty() && compiler_.gpu_targets().ptx_note.empty())) {
    setup.env.clear();
  }
  if (DeviceOf(code).is_cpu() && IsSanitized(use)) {
    const std::string common = fmt::format("color=never:strip_path_prefix={}", kSourceFolder);
    setup.sanitizer = Sanitizer::kReportsBeforeReply;
    // A kernel may keep what it allocates, so leaks are no fault.
    setup.env = {{"LD_PRELOAD", compiler_.toolchain().asan_runtime},
                 {"ASAN_OPTIONS", common + ":detect_leaks=0:print_legend=0"},
                 {"UBSAN_OPTIONS", common + ":print_stacktrace=1"}};
  }
  return setup;
}

void JobRunners::UseDetectors(DetectorSet detectors) {
  detectors_ = std::move(detectors);
  for (const Detector tool : detectors_) {
    if (!InfoOf(tool).is_sanitizer_tool) continue;
    under_tools_[{nullptr, tool}] = host_.detectors().UnderTool(built_in_cuda_, tool);
    for (const auto& [code, setup] : setups_) {
      under_tools_[{code, tool}] = host_.detectors().UnderTool(setup, tool);
    }
  }
}

absl::StatusOr<CachedKernel> JobRunners::Obtain(const KernelUse& use, const std::stop_token& stop) {
  if (!use.code->has_prebuilt()) {
    ASSAY_ASSIGN_OR_RETURN(const v1::KernelCode code, WithSharedHeaders(*use.code, job_.spec));
    return compiler_.Compile(job_.owner, code, IsSanitized(use), job_.files, stop);
  }
  CachedKernel kernel;
  ASSAY_ASSIGN_OR_RETURN(const std::string stored, job_.files.Path(use.code->prebuilt().digest()));
  kernel.library = std::filesystem::absolute(stored);
  return kernel;
}

absl::Status JobRunners::Build(Preparation& preparation) {
  // Tests often share their code, and differ only in the entry.
  std::map<std::string, size_t> index_by_code;
  std::vector<const KernelUse*> distinct;
  std::vector<size_t> index_of_use;
  for (const KernelUse& use : uses_) {
    v1::KernelCode code = *use.code;
    code.set_entry(IsSanitized(use) ? "sanitized" : "");
    const auto [at, is_new] = index_by_code.emplace(code.SerializeAsString(), distinct.size());
    if (is_new) distinct.push_back(&use);
    index_of_use.push_back(at->second);
  }

  // Threads of its own, because these wait for compilers, and the shared ones are for cases.
  std::vector<absl::StatusOr<CachedKernel>> kernels(distinct.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < distinct.size(); i = next++) {
      kernels[i] = Obtain(*distinct[i], preparation.stop);
      if (!kernels[i].ok() && !GoesOnAfter(kernels[i].status())) next = distinct.size();
    }
  };
  std::vector<std::jthread> threads;
  while (std::ssize(threads) + 1 < std::min<int64_t>(std::ssize(distinct), CoreCount())) {
    threads.emplace_back(work);
  }
  work();
  threads.clear();

  std::vector<std::string>& notes = preparation.notes;
  std::ranges::move(SanitizerNotes(), std::back_inserter(notes));
  const auto compiles_cuda = [](const KernelUse& use) { return IsCudaSource(*use.code); };
  const std::string& ptx_note = compiler_.gpu_targets().ptx_note;
  const bool gets_ptx = !ptx_note.empty() && std::ranges::any_of(uses_, compiles_cuda);
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (const absl::Status status = kernels[i].status(); !status.ok() && gets_ptx) {
      kernels[i] = Reworded(status, fmt::format("{}\nNote that {}.", Message(status), ptx_note));
    }
    if (GoesOnAfter(kernels[i].status())) continue;
    ASSAY_RETURN_IF_ERROR(kernels[i].status());
    if (distinct[i]->code->has_prebuilt()) continue;
    ++(kernels[i]->was_cached ? preparation.kernels_cached : preparation.kernels_compiled);
    host_.events().KernelBuilt(kernels[i]->was_cached);
    if (!kernels[i]->warnings.empty()) notes.push_back(kernels[i]->warnings);
    pins_.push_back(std::move(kernels[i]->pin));
  }
  if (gets_ptx) notes.push_back(ptx_note);
  for (size_t i = 0; i < uses_.size(); ++i) {
    const KernelUse& use = uses_[i];
    const absl::StatusOr<CachedKernel>& kernel = kernels[index_of_use[i]];
    const absl::Status status = kernel.ok() ? CheckEntries(use, kernel->library) : kernel.status();
    if (status.ok()) {
      setups_[use.code] = DescribeUpload(kernel->library, use);
      continue;
    }
    if (!GoesOnAfter(status)) return status;
    not_built_[use.code] = status;
    preparation.NoteFailureToBuild(Message(status));
  }
  return absl::OkStatus();
}

bool JobRunners::GoesOnAfter(const absl::Status& status) const {
  return job_.spec.options().keep_going() &&
         (absl::IsInvalidArgument(status) || IsTooLarge(status));
}

std::string_view JobRunners::WhyNotBuilt(const v1::KernelCode* code) const {
  const auto found = not_built_.find(code);
  if (found == not_built_.end()) return {};
  return {found->second.message().data(), found->second.message().size()};
}

// Those on compute-sanitizer come with the job's detectors.
std::vector<std::string> JobRunners::SanitizerNotes() const {
  if (!job_.spec.options().sanitize()) return {};
  std::set<std::string> notes;
  for (const KernelUse& use : uses_) {
    if (use.is_judge || DeviceOf(*use.code).is_gpu() || IsSanitized(use)) continue;
    notes.insert(use.code->has_prebuilt()
                     ? KernelName(*use.code) + " is prebuilt, so it is not sanitized"
                     : "this host lacks AddressSanitizer, so CPU kernels are not sanitized");
  }
  if (!std::ranges::all_of(python_uses_, &KernelUse::is_judge))
    notes.insert("Python kernels are not sanitized");
  for (const v1::Suite& suite : job_.spec.suites()) {
    for (const v1::Test& test : suite.tests()) {
      if (!test.has_kernel() || !test.kernel().kernels().empty()) continue;
      notes.insert("the built-in CPU kernels are prebuilt, so they are not sanitized");
    }
  }
  return {notes.begin(), notes.end()};
}

std::string JobRunners::WhyMissing(DeviceId device, const v1::KernelCode* code) const {
  std::string why = host_.pool().devices().WhyMissing(device);
  if (code != nullptr && IsPython(*code)) {
    if (device.is_gpu() && why.empty() && python_) why = python_->WhyNoCuda(*code);
    if (!why.empty() && code->uses_triton()) why += "; `--device cpu` uses Triton's interpreter";
    return why;
  }
  if (device.is_cpu() || why_uncompiled_.empty()) return why;
  return why_uncompiled_ + (why.empty() ? "" : "; " + why);
}

absl::StatusOr<std::unique_ptr<Runner>> JobRunners::Lease(const LeaseRequest& request,
                                                          const std::stop_token& stop) {
  const RunnerSetup* setup = request.device.is_cpu() ? &built_in_cpu_ : &built_in_cuda_;
  if (request.code != nullptr) {
    const auto& setups = IsPython(*request.code) ? python_setups_ : setups_;
    const auto found = setups.find(request.code);
    if (found == setups.end()) return Internal("{} was not compiled", KernelName(*request.code));
    setup = &found->second;
  }
  if (request.tool) setup = &under_tools_.at({request.code, *request.tool});
  return host_.pool().Lease(*setup, request.device, stop, request.gpu, request.fresh);
}

}  // namespace assay::host
