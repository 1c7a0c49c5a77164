// A library's entry, bound to one request.
#ifndef ASSAY_RUNNER_KERNEL_H_
#define ASSAY_RUNNER_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/status.h"
#include "runner/call_builder.h"
#include "runner/device.h"
#include "runner/library.h"
#include "wire/runner.pb.h"

namespace assay::runner {

class Kernel {
 public:
  Kernel(const Entry& entry, const wire::Request& request, Device& device, CallBuilder& calls)
      : entry_(entry), request_(request), device_(device), calls_(calls) {}

  // Adds what `_shape` says to the reply. False if that differs from the request's outputs.
  absl::StatusOr<bool> CheckOutputTypes(wire::Reply& reply);
  // What `_workspace` asks for, if that is within the request's limit.
  absl::StatusOr<int64_t> WorkspaceBytes();

  const wire::Request& request() const { return request_; }
  std::span<std::byte> workspace() const { return workspace_; }
  void set_workspace(std::span<std::byte> workspace) { workspace_ = workspace; }

  absl::Status Call(void* stream);
  double last_call_seconds() const { return last_call_seconds_; }

  // Takes the last error of the library's own CUDA runtime; 0 if it has none, or does not tell.
  int TakeCudaError() const { return entry_.cuda_error == nullptr ? 0 : entry_.cuda_error(); }

 private:
  absl::Status AskOutputType(int index, wire::TensorType& answer);

  Entry entry_;
  const wire::Request& request_;
  Device& device_;
  CallBuilder& calls_;
  std::span<std::byte> workspace_;
  double last_call_seconds_ = 0;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_KERNEL_H_
