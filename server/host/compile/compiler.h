// Compiles uploaded kernels in the sandbox, once each.
#ifndef ASSAY_SERVER_HOST_COMPILE_COMPILER_H_
#define ASSAY_SERVER_HOST_COMPILE_COMPILER_H_

#include <stop_token>
#include <string>

#include "server/host/compile/compiler_slots.h"
#include "server/host/compile/kernel_cache.h"
#include "server/host/compile/recipe.h"
#include "server/host/spawn/spawner.h"
#include "server/workload/files.h"

namespace assay::host {

struct CompilerOptions {
  CompileTarget target;
  // The processor's model. It is part of the cache key, because hosts may share a cache and a
  // kernel may use -march=native.
  std::string cpu;
  std::filesystem::path cache_dir;
  std::filesystem::path scratch_dir;
  // How many compilers may run at once.
  int max_running = 1;
};

// Safe to use from several threads.
class Compiler {
 public:
  Compiler(CompilerOptions options, const Spawner& spawner);

  const Toolchain& toolchain() const { return options_.target.toolchain; }
  const GpuTargets& gpu_targets() const { return options_.target.gpus; }
  const KernelCache& cache() const { return cache_; }

  // For valid code with sources. INVALID_ARGUMENT carries the diagnostics; they and the warnings
  // use the user's own paths. UNAVAILABLE is the service's fault.
  absl::StatusOr<CachedKernel> Compile(const std::string& owner, const v1::KernelCode& code,
                                       bool sanitize, Files& files, const std::stop_token& stop);

 private:
  std::string Key(const std::string& owner, const v1::KernelCode& code, const Recipe& recipe) const;
  absl::StatusOr<CompilerOutput> Follow(const Recipe& recipe, const v1::KernelCode& code,
                                        Files& files, const std::stop_token& stop);
  // Gives what the command printed.
  absl::StatusOr<std::string> RunCommand(const std::vector<std::string>& argv,
                                         const std::filesystem::path& folder, Seconds& time_left,
                                         const std::stop_token& stop);

  const CompilerOptions options_;
  const Spawner& spawner_;
  const KernelCache cache_;
  // A digest of the compilers' versions and of the headers that assay supplies.
  const std::string identity_;
  CompilerSlots slots_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_COMPILER_H_
