// A kernel behind `assay/kernel.h`.
#ifndef ASSAY_RUNNER_LIBRARY_KERNEL_H_
#define ASSAY_RUNNER_LIBRARY_KERNEL_H_

#include "runner/call_builder.h"
#include "runner/kernel.h"

namespace assay::runner {

// All but `run` may be null.
struct Entry {
  AssayKernelFn* run;
  AssayShapeFn* shape;
  AssayWorkspaceFn* workspace;
  AssayCudaErrorFn* cuda_error;
};

class LibraryKernel final : public Kernel {
 public:
  LibraryKernel(const Entry& entry, const wire::Request& request, Device& device,
                CallBuilder& calls)
      : Kernel(request), entry_(entry), device_(device), calls_(calls) {}

  absl::StatusOr<bool> CheckOutputTypes(wire::Reply& reply) override;
  absl::StatusOr<int64_t> WorkspaceBytes() override;
  absl::Status Call(void* stream) override;
  absl::Status Capture(const wire::Launch& next) override { return device_.Capture(*this, next); }
  int TakeCudaError() const override {
    return entry_.cuda_error == nullptr ? 0 : entry_.cuda_error();
  }

 private:
  absl::Status AskOutputType(int index, wire::TensorType& answer);

  Entry entry_;
  Device& device_;
  CallBuilder& calls_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_LIBRARY_KERNEL_H_
