#include "server/daemon/process/job_runners.h"

#include <atomic>
#include <set>

#include "base/no_room.h"
#include "base/parallel.h"
#include "proto/names.h"
#include "server/daemon/process/compile/elf.h"
#include "server/daemon/process/compile/kernel_code.h"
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
      built_in_cpu_(Describe(BuiltInLibrary(prefix, "cpu"), "cpu", false, false)),
      built_in_cuda_(Describe(BuiltInLibrary(prefix, "cuda"), "cuda", false, Sanitizes("cuda"))) {
  const harness::Selection selection(spec.options());
  for (KernelUse& use : KernelUses(spec)) {
    const v1::KernelCode& code = *use.code;
    if (!use.is_reference && selection.Devices(code.device()).empty()) continue;
    if (code.device() == "cuda" && !code.has_prebuilt() && compiler.toolchain().nvcc.path.empty()) {
      lacks_nvcc_ = true;
    } else {
      uses_.push_back(std::move(use));
    }
  }
}

bool JobRunners::Sanitizes(std::string_view device) const {
  const Toolchain& tools = compiler_.toolchain();
  return spec_.options().sanitize() &&
         !(device == "cuda" ? tools.compute_sanitizer : tools.asan_runtime).empty();
}

bool JobRunners::IsSanitized(const KernelUse& use) const {
  // compute-sanitizer needs no help from the compiler.
  const v1::KernelCode& code = *use.code;
  return !use.is_reference && Sanitizes(code.device()) &&
         (code.device() == "cuda" || !code.has_prebuilt());
}

Library JobRunners::Describe(std::filesystem::path path, std::string_view device, bool uploaded,
                             bool sanitized) const {
  std::string key = fmt::format("{}:{}{}{}", owner_.size(), owner_, sanitized, path.string());
  Library library{std::move(key), std::move(path), uploaded, sanitized};
  if (sanitized && device == "cuda") {
    library.wrapper = compiler_.toolchain().ComputeSanitizerCommand();
  } else if (sanitized) {
    const std::string common = fmt::format("color=never:strip_path_prefix={}", kSourceFolder);
    // A kernel may keep what it allocates, so leaks are no fault.
    library.env = {{"LD_PRELOAD", compiler_.toolchain().asan_runtime},
                   {"ASAN_OPTIONS", common + ":detect_leaks=0:print_legend=0"},
                   {"UBSAN_OPTIONS", common + ":print_stacktrace=1"}};
  }
  return library;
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
  for (size_t i = 0; i < kernels.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(kernels[i].status());
    if (distinct[i]->code->has_prebuilt()) continue;
    ++(kernels[i]->was_cached ? job.kernels_cached : job.kernels_compiled);
    if (!kernels[i]->warnings.empty()) job.notes.push_back(kernels[i]->warnings);
    pins_.push_back(std::move(kernels[i]->pin));
  }
  for (size_t i = 0; i < uses_.size(); ++i) {
    const KernelUse& use = uses_[i];
    const std::filesystem::path& path = kernels[index_of_use[i]]->library;
    ASSAY_RETURN_IF_ERROR(CheckEntries(use, path));
    Library& library = libraries_[use.code] =
        Describe(path, use.code->device(), true, IsSanitized(use));
    // A kernel must not find, in its own process, the answers that its reference gave.
    if (use.is_reference) library.key += ":reference";
  }
  return absl::OkStatus();
}

std::vector<std::string> JobRunners::SanitizerNotes() const {
  if (!spec_.options().sanitize()) return {};
  std::set<std::string> notes;
  const auto note_missing_tool = [&](std::string_view device) {
    if (Sanitizes(device)) return;
    notes.insert(device == "cuda"
                     ? "this host lacks compute-sanitizer, so CUDA kernels are not sanitized"
                     : "this host lacks AddressSanitizer, so CPU kernels are not sanitized");
  };
  for (const KernelUse& use : uses_) {
    if (use.is_reference) continue;
    note_missing_tool(use.code->device());
    if (!Sanitizes(use.code->device()) || IsSanitized(use)) continue;
    notes.insert(KernelName(*use.code) + " is prebuilt, so it is not sanitized");
  }
  for (const v1::Suite& suite : spec_.suites()) {
    for (const v1::Test& test : suite.tests()) {
      if (!test.has_kernel() || !test.kernel().kernels().empty()) continue;
      notes.insert("the built-in CPU kernels are prebuilt, so they are not sanitized");
      if (WhyMissing("cuda").empty()) note_missing_tool("cuda");
    }
  }
  return {notes.begin(), notes.end()};
}

std::string JobRunners::WhyMissing(std::string_view device) const {
  std::string why = pool_.devices().WhyMissing(device);
  if (device == "cpu" || !lacks_nvcc_) return why;
  return "this host has no nvcc to compile the CUDA kernel" + (why.empty() ? "" : "; " + why);
}

absl::StatusOr<std::unique_ptr<harness::Runner>> JobRunners::Lease(const v1::KernelCode* code,
                                                                   std::string_view device,
                                                                   const std::stop_token& stop) {
  if (code == nullptr) {
    return pool_.Lease(device == "cpu" ? built_in_cpu_ : built_in_cuda_, device, stop);
  }
  const auto library = libraries_.find(code);
  if (library == libraries_.end()) return Internal("{} was not compiled", KernelName(*code));
  return pool_.Lease(library->second, device, stop);
}

}  // namespace assay::daemon
