#include "runner/call_builder.h"

#include <algorithm>
#include <cstring>

namespace assay::runner {

const wire::Tensor& TensorAt(const wire::Request& request, int index) {
  return index < request.inputs_size() ? request.inputs(index)
                                       : request.outputs(index - request.inputs_size());
}

bool HasElements(const wire::Tensor& tensor) {
  return std::ranges::count(tensor.type().shape(), 0) == 0;
}

const AssayCall* CallBuilder::TypesOnly(const wire::Request& request, DLDeviceType device) {
  const int count = request.inputs_size() + request.outputs_size();
  tensors_.resize(count);
  axes_.resize(count);
  for (int i = 0; i < count; ++i) {
    const wire::Tensor& tensor = TensorAt(request, i);
    const wire::TensorType& type = tensor.type();
    std::ranges::copy(type.shape(), axes_[i].shape.begin());
    std::ranges::copy(tensor.strides(), axes_[i].strides.begin());
    tensors_[i] = {
        .data = nullptr,
        .device = {device, 0},
        .ndim = type.shape_size(),
        .dtype = {static_cast<uint8_t>(type.code()), static_cast<uint8_t>(type.bits()), 1},
        .shape = axes_[i].shape.data(),
        .strides = axes_[i].strides.data(),
        .byte_offset = 0};
  }
  BuildAttrs(request);
  message_.fill('\0');

  call_ = {};
  call_.struct_size = sizeof call_;
  call_.inputs = tensors_.data();
  call_.num_inputs = request.inputs_size();
  call_.outputs = tensors_.data() + request.inputs_size();
  call_.num_outputs = request.outputs_size();
  call_.attrs = attrs_.data();
  call_.num_attrs = attrs_.size();
  call_.message = message_.data();
  call_.message_size = message_.size();
  return &call_;
}

const AssayCall* CallBuilder::ForLaunch(const wire::Request& request, Device& device,
                                        std::span<std::byte> workspace, void* stream) {
  TypesOnly(request, device.type());
  for (int i = 0; i < std::ssize(tensors_); ++i) {
    const wire::Tensor& tensor = TensorAt(request, i);
    if (HasElements(tensor)) tensors_[i].data = device.Address(tensor.offset());
  }
  call_.stream = stream;
  call_.rng = reinterpret_cast<const AssayRng*>(device.rng().address);
  call_.workspace = workspace.data();
  call_.workspace_bytes = workspace.size();
  return &call_;
}

std::string_view CallBuilder::message() const {
  return {message_.data(), strnlen(message_.data(), message_.size())};
}

void CallBuilder::BuildAttrs(const wire::Request& request) {
  attr_values_ = request.attrs();
  attrs_.clear();
  for (const wire::Attr& attr : attr_values_) {
    const auto kind = static_cast<AssayAttrKind>(attr.kind());
    attrs_.push_back({.name = attr.name().c_str(),
                      .kind = kind,
                      .i = attr.i(),
                      .f = kind == ASSAY_ATTR_INT ? static_cast<double>(attr.i()) : attr.f(),
                      .s = kind == ASSAY_ATTR_STRING ? attr.s().c_str() : nullptr,
                      .ints = attr.ints().empty() ? nullptr : attr.ints().data(),
                      .num_ints = static_cast<size_t>(attr.ints_size()),
                      .floats = attr.floats().empty() ? nullptr : attr.floats().data(),
                      .num_floats = static_cast<size_t>(attr.floats_size())});
  }
}

}  // namespace assay::runner
