// Turns a request into the AssayCall that a kernel gets.
#ifndef ASSAY_RUNNER_CALL_BUILDER_H_
#define ASSAY_RUNNER_CALL_BUILDER_H_

#include <assay/kernel.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runner/device.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// A kernel can cast away const, so each call gets a fresh copy of everything, and nothing is read
// back but the message. The storage is reused. A call lasts until the next is built.
class CallBuilder {
 public:
  // For `_shape` and `_workspace`: with no pointer into the device's memory.
  const AssayCall* TypesOnly(const wire::Request& request, DLDeviceType device);
  const AssayCall* ForLaunch(const wire::Request& request, Device& device,
                             std::span<std::byte> workspace, void* stream);

  std::string_view message() const;

 private:
  struct Axes {
    std::array<int64_t, ASSAY_MAX_RANK> shape;
    std::array<int64_t, ASSAY_MAX_RANK> strides;
  };

  void BuildAttrs(const wire::Request& request);

  AssayCall call_ = {};
  std::vector<DLTensor> tensors_;
  std::vector<Axes> axes_;
  std::vector<AssayAttr> attrs_;
  google::protobuf::RepeatedPtrField<wire::Attr> attr_values_;
  std::array<char, 1024> message_ = {};
};

// Counts the inputs, and then the outputs.
const wire::Tensor& TensorAt(const wire::Request& request, int index);
bool HasElements(const wire::Tensor& tensor);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CALL_BUILDER_H_
