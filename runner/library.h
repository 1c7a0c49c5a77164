// The one kernel library of this process.
#ifndef ASSAY_RUNNER_LIBRARY_H_
#define ASSAY_RUNNER_LIBRARY_H_

#include <assay/kernel.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/status.h"
#include "runner/device.h"

namespace assay::runner {

// All but `run` may be null.
struct Entry {
  AssayKernelFn* run;
  AssayShapeFn* shape;
  AssayWorkspaceFn* workspace;
  AssayCudaErrorFn* cuda_error;
};

// The library is never unloaded, since its threads or destructors could still run afterwards.
class Library {
 public:
  explicit Library(std::string path) : path_(std::move(path)) {}

  // Loads the library the first time. If that fails or leaks state, so does every later call, so
  // that a case's verdict does not depend on whether it came first.
  absl::StatusOr<Entry> Find(const std::string& name, Device& device);

 private:
  absl::Status Load();
  void* OwnSymbol(const std::string& name) const;

  std::string path_;
  std::optional<absl::Status> loaded_;
  void* handle_ = nullptr;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_LIBRARY_H_
