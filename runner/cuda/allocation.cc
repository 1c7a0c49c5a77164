#include "runner/cuda/allocation.h"

#include "base/text.h"

namespace assay::runner {

absl::StatusOr<std::byte*> Allocation::Reserve(int64_t bytes) {
  if (bytes <= bytes_) return memory_.get();
  *this = {};
  void* memory = nullptr;
  ASSAY_RETURN_IF_ERROR(Check(cudaMalloc(&memory, bytes),
                              fmt::format("cannot allocate {} on the GPU", BytesText(bytes))));
  memory_.reset(static_cast<std::byte*>(memory));
  bytes_ = bytes;
  return memory_.get();
}

}  // namespace assay::runner
