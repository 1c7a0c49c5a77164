#include "runner/library_kernel.h"

#include "base/text.h"
#include "runner/fault.h"
#include "runner/foreign_code.h"

namespace assay::runner {

absl::StatusOr<bool> LibraryKernel::CheckOutputTypes(wire::Reply& reply) {
  if (entry_.shape == nullptr) return true;
  bool all_match = true;
  for (int i = 0; i < request().outputs_size(); ++i) {
    wire::TensorType& answer = *reply.add_output_types();
    if (absl::Status asked = device_.Guarded([&] { return AskOutputType(i, answer); });
        !asked.ok()) {
      reply.clear_output_types();
      return asked;
    }
    all_match = all_match && SameType(answer, request().outputs(i).type());
  }
  return all_match;
}

absl::Status LibraryKernel::AskOutputType(int index, wire::TensorType& answer) {
  const AssayCall* call = calls_.TypesOnly(request(), device_.type());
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
                    request().entry(), index, type.ndim, type.dtype.lanes, ASSAY_MAX_RANK));
  }
  answer.set_code(type.dtype.code);
  answer.set_bits(type.dtype.bits);
  answer.mutable_shape()->Add(type.shape, type.shape + type.ndim);
  return absl::OkStatus();
}

absl::StatusOr<int64_t> LibraryKernel::WorkspaceBytes() {
  if (entry_.workspace == nullptr) return 0;
  const AssayCall* call = calls_.TypesOnly(request(), device_.type());
  size_t bytes = 0;
  ASSAY_RETURN_IF_ERROR(device_.Guarded([&] {
    return RunForeignCode("the kernel's `_workspace` function",
                          [&] { bytes = entry_.workspace(call); });
  }));
  if (bytes > static_cast<size_t>(request().max_workspace_bytes())) {
    return KernelFault(
        Fault::kLoad,
        fmt::format("`{}_workspace` asks for {} bytes, past the limit of {}", request().entry(),
                    bytes, BytesText(request().max_workspace_bytes())));
  }
  return static_cast<int64_t>(bytes);
}

absl::Status LibraryKernel::Call(void* stream) {
  const AssayCall* call = calls_.ForLaunch(request(), device_, workspace(), stream);
  int status = ASSAY_OK;
  ASSAY_RETURN_IF_ERROR(RunTimed([&] { status = entry_.run(call); }));
  return status == ASSAY_OK ? absl::OkStatus() : Refusal(status, calls_.message());
}

}  // namespace assay::runner
