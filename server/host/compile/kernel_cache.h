// Compiled kernels on disk, a folder for each key. File locks let several daemons share it.
#ifndef ASSAY_SERVER_HOST_COMPILE_KERNEL_CACHE_H_
#define ASSAY_SERVER_HOST_COMPILE_KERNEL_CACHE_H_

#include <chrono>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>

#include "base/fd.h"

namespace assay::host {

struct CompilerOutput {
  Fd library;
  std::string warnings;
};

struct CachedKernel {
  std::filesystem::path library;
  std::string warnings;
  bool was_cached = false;
  // Keeps it from expiring.
  Fd pin;
};

// Safe to use from several threads.
class KernelCache {
 public:
  explicit KernelCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Calls `compile` unless the cache has the digest `key`. Other callers with that key wait
  // meanwhile.
  absl::StatusOr<CachedKernel> Get(const std::string& key,
                                   const std::function<absl::StatusOr<CompilerOutput>()>& compile,
                                   const std::stop_token& stop) const;

  // A folder that others fill. It does not expire while `pin` is open.
  absl::StatusOr<std::filesystem::path> Folder(const std::string& key, Fd& pin,
                                               const std::stop_token& stop) const;

  void Expire(std::chrono::seconds max_age, int64_t max_bytes) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_KERNEL_CACHE_H_
