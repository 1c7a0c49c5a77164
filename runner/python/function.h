// A Python function, bound to one request.
#ifndef ASSAY_RUNNER_PYTHON_FUNCTION_H_
#define ASSAY_RUNNER_PYTHON_FUNCTION_H_

#include "runner/heap/guarded_heap.h"
#include "runner/kernel.h"
#include "runner/python/bridge.h"

namespace assay::runner {

class Function final : public Kernel {
 public:
  Function(const wire::Request& request, Device& device, GuardedHeap& heap, Bridge& bridge)
      : Kernel(request), device_(device), heap_(heap), bridge_(bridge) {}

  absl::Status Prepare(AssayRng rng, bool timed) override;
  absl::Status Call(void* stream) override;
  absl::StatusOr<bool> Collect(wire::Reply& reply) override;
  // The framework captures, because its allocator and its generators must take part.
  absl::Status Capture(const wire::Launch& next) override;

 private:
  absl::Status StoreResult(const nlohmann::json& result, const wire::Tensor& output);

  Device& device_;
  GuardedHeap& heap_;
  Bridge& bridge_;
  bool timed_ = false;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_PYTHON_FUNCTION_H_
