// A device's memory, which the runner's own code may not be able to touch.
#ifndef ASSAY_RUNNER_GUARDS_MEMORY_H_
#define ASSAY_RUNNER_GUARDS_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/status.h"

namespace assay::runner {

// Operations take effect in order. Only `CopyOut` is complete when it returns: the source of a
// `CopyIn` may be read until the next launch, or the request, has ended.
class Memory {
 public:
  virtual ~Memory() = default;

  virtual absl::Status CopyIn(std::byte* to, const void* host, int64_t bytes) = 0;
  virtual absl::Status CopyOut(void* host, const std::byte* from, int64_t bytes) = 0;
  virtual absl::Status Fill(std::byte* to, uint8_t byte, int64_t bytes) = 0;
};

// The first of the device's bytes in `span` that is not `byte`, as an index; or the span's size.
absl::StatusOr<int64_t> FirstOtherThan(uint8_t byte, std::span<const std::byte> span,
                                       Memory& memory);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_GUARDS_MEMORY_H_
