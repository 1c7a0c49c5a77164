#include "server/daemon/process/job_runners.h"

#include <atomic>
#include <set>

#include "base/no_room.h"
#include "base/parallel.h"
#include "proto/names.h"
#include "server/daemon/process/compile/elf.h"
#include "server/daemon/process/compile/kernel_code.h"
#include "server/daemon/process/host_detectors.h"
#include "server/harness/work/selection.h"

namespace assay::daemon {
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

}  // namespace

std::filesystem::path BuiltInLibrary(const std::filesystem::path& prefix, std::string_view device) {
  return prefix / "lib" / "assay" / fmt::format("libassay_kernels_{}.so", device);
}

JobRunners::JobRunners(std::string owner, const v1::JobSpec& spec,
                       const std::filesystem::path& prefix, Pool& pool, Compiler& compiler)
    : owner_(std::move(owner)),
      spec_(spec),
      pool_(pool),
      compiler_(compiler),
      built_in_cpu_(Describe(BuiltInLibrary(prefix, "cpu"), /*uploaded=*/false)),
      built_in_cuda_(Describe(BuiltInLibrary(prefix, "cuda"), /*uploaded=*/false)) {
  const harness::Selection selection(spec.options());
  const std::string no_compiler = compiler.toolchain().nvcc.path.empty()
                                      ? "this host has no nvcc to compile the CUDA kernel"
                                      : compiler.gpu_targets().refusal;
  for (KernelUse& use : KernelUses(spec)) {
    const v1::KernelCode& code = *use.code;
    if (!use.is_reference && selection.Devices(code.device()).empty()) continue;
    if (code.device() == "cuda" && !code.has_prebuilt() && !no_compiler.empty()) {
      why_uncompiled_ = no_compiler;
    } else {
      uses_.push_back(std::move(use));
    }
  }
}

bool JobRunners::IsSanitized(const KernelUse& use) const {
  const v1::KernelCode& code = *use.code;
  return spec_.options().sanitize() && !use.is_reference && !code.has_prebuilt() &&
         (code.device() == "cuda" || !compiler_.toolchain().asan_runtime.empty());
}

Library JobRunners::Describe(std::filesystem::path path, bool uploaded) const {
  std::string key = fmt::format("{}:{}{}", owner_.size(), owner_, path.string());
  // CUDA would otherwise load each kernel at its first launch, within a case's timeout.
  return {.key = std::move(key),
          .path = std::move(path),
          .uploaded = uploaded,
          .env = {{"CUDA_MODULE_LOADING", "EAGER"}}};
}

Library JobRunners::DescribeUpload(std::filesystem::path path, const KernelUse& use) const {
  const v1::KernelCode& code = *use.code;
  Library library = Describe(std::move(path), /*uploaded=*/true);
  // A kernel must not find, in its own process, the answers that its reference gave.
  if (use.is_reference) library.key += ":reference";
  // Loading all of cuBLAS takes seconds and much memory, which only compiling PTX is worth.
  if (!code.libraries().empty() && compiler_.gpu_targets().ptx_note.empty()) library.env.clear();
  if (code.device() == "cpu" && IsSanitized(use)) {
    const std::string common = fmt::format("color=never:strip_path_prefix={}", kSourceFolder);
    library.sanitized = true;
    // A kernel may keep what it allocates, so leaks are no fault.
    library.env = {{"LD_PRELOAD", compiler_.toolchain().asan_runtime},
                   {"ASAN_OPTIONS", common + ":detect_leaks=0:print_legend=0"},
                   {"UBSAN_OPTIONS", common + ":print_stacktrace=1"}};
  }
  return library;
}

void JobRunners::UseDetectors(harness::DetectorSet detectors) {
  detectors_ = std::move(detectors);
  for (const harness::Detector tool : detectors_) {
    if (!InfoOf(tool).is_sanitizer_tool) continue;
    under_tools_[{nullptr, tool}] = UnderTool(built_in_cuda_, tool, compiler_.toolchain());
    for (const auto& [code, library] : libraries_) {
      under_tools_[{code, tool}] = UnderTool(library, tool, compiler_.toolchain());
    }
  }
}

absl::StatusOr<CachedKernel> JobRunners::Obtain(const KernelUse& use, harness::Files& files,
                                                const std::stop_token& stop) {
  if (!use.code->has_prebuilt()) {
    return compiler_.Compile(owner_, *use.code, IsSanitized(use), files, stop);
  }
  CachedKernel kernel;
  ASSAY_ASSIGN_OR_RETURN(const std::string stored, files.Path(use.code->prebuilt().digest()));
  kernel.library = std::filesystem::absolute(stored);
  return kernel;
}

absl::Status JobRunners::Build(harness::Files& files, PreparedJob& job,
                               const std::stop_token& stop) {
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
      kernels[i] = Obtain(*distinct[i], files, stop);
      if (!kernels[i].ok()) next = distinct.size();
    }
  };
  std::vector<std::jthread> threads;
  while (std::ssize(threads) + 1 < std::min<int64_t>(std::ssize(distinct), CoreCount())) {
    threads.emplace_back(work);
  }
  work();
  threads.clear();

  job.notes = SanitizerNotes();
  const auto compiles_cuda = [](const KernelUse& use) {
    return use.code->device() == "cuda" && !use.code->has_prebuilt();
  };
  const std::string& ptx_note = compiler_.gpu_targets().ptx_note;
  const bool gets_ptx = !ptx_note.empty() && std::ranges::any_of(uses_, compiles_cuda);
  for (size_t i = 0; i < kernels.size(); ++i) {
    const absl::Status& status = kernels[i].status();
    if (!status.ok())
      return gets_ptx ? Reworded(status, Message(status) + "\nNote that " + ptx_note + ".")
                      : status;
    if (distinct[i]->code->has_prebuilt()) continue;
    ++(kernels[i]->was_cached ? job.kernels_cached : job.kernels_compiled);
    if (!kernels[i]->warnings.empty()) job.notes.push_back(kernels[i]->warnings);
    pins_.push_back(std::move(kernels[i]->pin));
  }
  if (gets_ptx) job.notes.push_back(ptx_note);
  for (size_t i = 0; i < uses_.size(); ++i) {
    const KernelUse& use = uses_[i];
    const std::filesystem::path& path = kernels[index_of_use[i]]->library;
    ASSAY_RETURN_IF_ERROR(CheckEntries(use, path));
    libraries_[use.code] = DescribeUpload(path, use);
  }
  return absl::OkStatus();
}

// Those on compute-sanitizer come with the job's detectors.
std::vector<std::string> JobRunners::SanitizerNotes() const {
  if (!spec_.options().sanitize()) return {};
  std::set<std::string> notes;
  for (const KernelUse& use : uses_) {
    if (use.is_reference || use.code->device() != "cpu" || IsSanitized(use)) continue;
    notes.insert(use.code->has_prebuilt()
                     ? KernelName(*use.code) + " is prebuilt, so it is not sanitized"
                     : "this host lacks AddressSanitizer, so CPU kernels are not sanitized");
  }
  for (const v1::Suite& suite : spec_.suites()) {
    for (const v1::Test& test : suite.tests()) {
      if (!test.has_kernel() || !test.kernel().kernels().empty()) continue;
      notes.insert("the built-in CPU kernels are prebuilt, so they are not sanitized");
    }
  }
  return {notes.begin(), notes.end()};
}

std::string JobRunners::WhyMissing(std::string_view device) const {
  std::string why = pool_.devices().WhyMissing(device);
  if (device == "cpu" || why_uncompiled_.empty()) return why;
  return why_uncompiled_ + (why.empty() ? "" : "; " + why);
}

absl::StatusOr<std::unique_ptr<harness::Runner>> JobRunners::Lease(
    const harness::RunnerRequest& request, const std::stop_token& stop) {
  const Library* library = request.device == "cpu" ? &built_in_cpu_ : &built_in_cuda_;
  if (request.code != nullptr) {
    const auto found = libraries_.find(request.code);
    if (found == libraries_.end())
      return Internal("{} was not compiled", KernelName(*request.code));
    library = &found->second;
  }
  if (request.tool) library = &under_tools_.at({request.code, *request.tool});
  return pool_.Lease(*library, request.device, stop, request.gpu);
}

}  // namespace assay::daemon
