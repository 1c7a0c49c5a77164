// A Python module as the code under test.
#ifndef ASSAY_RUNNER_PYTHON_MODULE_H_
#define ASSAY_RUNNER_PYTHON_MODULE_H_

#include <memory>
#include <optional>

#include "runner/heap/guarded_heap.h"
#include "runner/kernel.h"
#include "runner/python/bridge.h"

namespace assay::runner {

class Module final : public Code {
 public:
  Module(Device& device, std::unique_ptr<Blocks> blocks, Bridge::Callback* callback)
      : device_(device), heap_(std::move(blocks), device), bridge_(callback) {}

  absl::StatusOr<std::unique_ptr<Kernel>> Bind(const wire::Request& request,
                                               wire::Reply& reply) override;
  void EndRequest(wire::Reply& reply) override;

  // The rest is for Python, during a step.
  Device& device() { return device_; }
  GuardedHeap& heap() { return heap_; }
  Bridge& bridge() { return bridge_; }
  // A view of one of the request's inputs or, after those, outputs. The caller owns it.
  DLManagedTensor* View(int index) const;
  // Stops or restarts the request's timeout, and with it the heap's guards: an autotuner's timings
  // would include them.
  void SetCompiling(bool compiling);

 private:
  Device& device_;
  GuardedHeap heap_;
  Bridge bridge_;
  std::optional<absl::Status> loaded_;
  const wire::Request* request_ = nullptr;
  std::optional<uint8_t> paused_poison_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_PYTHON_MODULE_H_
