// The code under test, whatever its language.
#ifndef ASSAY_RUNNER_KERNEL_H_
#define ASSAY_RUNNER_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "assay/kernel.h"
#include "runner/device.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// An entry, bound to one request. Each launch is a `Prepare`, a `Call` and a `Collect`.
class Kernel {
 public:
  explicit Kernel(const wire::Request& request) : request_(request) {}
  virtual ~Kernel() = default;

  const wire::Request& request() const { return request_; }
  std::span<std::byte> workspace() const { return workspace_; }
  void set_workspace(std::span<std::byte> workspace) { workspace_ = workspace; }
  double last_call_seconds() const { return last_call_seconds_; }

  // Adds the types that it declares to the reply. False if they differ from the request's outputs.
  virtual absl::StatusOr<bool> CheckOutputTypes(wire::Reply& /*reply*/) { return true; }
  // What it asks for, if that is within the request's limit.
  virtual absl::StatusOr<int64_t> WorkspaceBytes() { return 0; }

  // Does what must not be timed.
  virtual absl::Status Prepare(AssayRng /*rng*/, bool /*timed*/) { return absl::OkStatus(); }
  virtual absl::Status Call(void* stream) = 0;
  // Puts results that it made elsewhere into the outputs, and their types into the reply. False if
  // those differ from the request's.
  virtual absl::StatusOr<bool> Collect(wire::Reply& /*reply*/) { return true; }
  // Makes the later launches replays. `next` is the first of them.
  virtual absl::Status Capture(const wire::Launch& next) = 0;
  // Takes the last error of the library's own CUDA runtime; 0 if it has none, or does not tell.
  virtual int TakeCudaError() const { return 0; }

 protected:
  // Runs the kernel's own code, timed and in the request's floating-point environment.
  absl::Status RunTimed(absl::FunctionRef<void()> code);

 private:
  const wire::Request& request_;
  std::span<std::byte> workspace_;
  double last_call_seconds_ = 0;
};

// The one library or Python module of this process.
class Code {
 public:
  virtual ~Code() = default;
  // Loads the code the first time. If that fails or leaks state, so does every later call, so that
  // a case's verdict does not depend on whether it came first.
  virtual absl::StatusOr<std::unique_ptr<Kernel>> Bind(const wire::Request& request,
                                                       wire::Reply& reply) = 0;
  // Called after every request, however it went, once the device is idle.
  virtual void EndRequest(wire::Reply& /*reply*/) {}
};

bool SameType(const wire::TensorType& a, const wire::TensorType& b);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_KERNEL_H_
