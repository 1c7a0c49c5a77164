#include "runner/kernel.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "runner/fault.h"
#include "runner/foreign_code.h"

namespace assay::runner {
namespace {

FloatEnv FloatEnvOf(wire::Request::Rounding rounding) {
  if (rounding == wire::Request::ROUNDING_NEAREST) return DefaultFloatEnv();
  return DirectedFloatEnv(rounding == wire::Request::ROUNDING_UPWARD);
}

bool SameType(const wire::TensorType& a, const wire::TensorType& b) {
  return a.code() == b.code() && a.bits() == b.bits() && std::ranges::equal(a.shape(), b.shape());
}

}  // namespace

absl::StatusOr<bool> Kernel::CheckOutputTypes(wire::Reply& reply) {
  if (entry_.shape == nullptr) return true;
  bool all_match = true;
  for (int i = 0; i < request_.outputs_size(); ++i) {
    wire::TensorType& answer = *reply.add_output_types();
    if (absl::Status asked = device_.Guarded([&] { return AskOutputType(i, answer); });
        !asked.ok()) {
      reply.clear_output_types();
      return asked;
    }
    all_match = all_match && SameType(answer, request_.outputs(i).type());
  }
  return all_match;
}

absl::Status Kernel::AskOutputType(int index, wire::TensorType& answer) {
  const AssayCall* call = calls_.TypesOnly(request_, device_.type());
  AssayTensorType type = {};
  type.dtype.lanes = 1;
  int status = ASSAY_OK;
  ASSAY_RETURN_IF_ERROR(RunForeignCode("the kernel's `_shape` function",
                                       [&] { status = entry_.shape(call, index, &type); }));
  if (status != ASSAY_OK) return Refusal(status, calls_.message());
  if (type.ndim < 0 || type.ndim > ASSAY_MAX_RANK || type.dtype.lanes != 1) {
    return KernelFault(
        Fault::kLoad,
        fmt::format("`{}_shape` gave output {} rank {} and {} lanes; a tensor has "
                    "rank 0 to {} and 1 lane",
                    request_.entry(), index, type.ndim, type.dtype.lanes, ASSAY_MAX_RANK));
  }
  answer.set_code(type.dtype.code);
  answer.set_bits(type.dtype.bits);
  answer.mutable_shape()->Add(type.shape, type.shape + type.ndim);
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Kernel::WorkspaceBytes() {
  if (entry_.workspace == nullptr) return 0;
  const AssayCall* call = calls_.TypesOnly(request_, device_.type());
  size_t bytes = 0;
  ASSAY_RETURN_IF_ERROR(device_.Guarded([&] {
    return RunForeignCode("the kernel's `_workspace` function",
                          [&] { bytes = entry_.workspace(call); });
  }));
  if (bytes > static_cast<size_t>(request_.max_workspace_bytes())) {
    return KernelFault(
        Fault::kLoad,
        fmt::format("`{}_workspace` asks for {} bytes, past the limit of {}", request_.entry(),
                    bytes, BytesText(request_.max_workspace_bytes())));
  }
  return static_cast<int64_t>(bytes);
}

absl::Status Kernel::Call(void* stream) {
  const AssayCall* call = calls_.ForLaunch(request_, device_, workspace_, stream);
  int status = ASSAY_OK;
  const auto run = [&] {
    const Stopwatch watch;
    status = entry_.run(call);
    last_call_seconds_ = watch.Elapsed().count();
  };
  ASSAY_RETURN_IF_ERROR(RunForeignCode("the kernel", run, FloatEnvOf(request_.rounding())));
  return status == ASSAY_OK ? absl::OkStatus() : Refusal(status, calls_.message());
}

}  // namespace assay::runner
