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
#include "runner/library_kernel.h"

namespace assay::runner {

// The library is never unloaded, since its threads or destructors could still run afterwards.
class Library final : public Code {
 public:
  Library(std::string path, Device& device) : path_(std::move(path)), device_(device) {}

  absl::StatusOr<std::unique_ptr<Kernel>> Bind(const wire::Request& request,
                                               wire::Reply& reply) override;

 private:
  absl::StatusOr<Entry> Find(const std::string& name);
  absl::Status Load();
  void* OwnSymbol(const std::string& name) const;

  std::string path_;
  Device& device_;
  CallBuilder calls_;
  std::optional<absl::Status> loaded_;
  void* handle_ = nullptr;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_LIBRARY_H_
