// Where a tensor lies in its slot of the arena.
#ifndef ASSAY_SERVER_KERNEL_TESTS_STAGE_PLACEMENT_H_
#define ASSAY_SERVER_KERNEL_TESTS_STAGE_PLACEMENT_H_

#include <optional>

#include "assay/v1/suite.pb.h"
#include "server/workload/arena.h"
#include "tensor/shape.h"

namespace assay::kernel_tests {

// The most bytes before and after a tensor that are watched for stray writes.
inline constexpr int64_t kBandBytes = 4096;

struct Placement {
  TensorType type;
  Shape strides;
  // From the first element to the end of the last, with any gaps.
  int64_t span_bytes = 0;
  // Arena offsets, set by `Place`: the first element, and the buffer of the span with its bands.
  int64_t offset = 0;
  int64_t buffer_begin = 0;
  int64_t buffer_end = 0;

  int64_t end() const { return offset + span_bytes; }
  int64_t SlotBytes() const { return span_bytes + 3 * kBandBytes; }
  // Packed and row-major.
  bool IsDense() const { return strides == ContiguousStrides(type.shape) || span_bytes == 0; }
};

// No one position shows every fault, so the two modes also differ in how they lay tensors out.
struct Arrangement {
  v1::Layout layout;
  bool graph;
  bool cuda;
};

// What lies beside a tensor.
enum class Margin : uint8_t {
  // A guard page or a GPU's fence, as near to one end as the alignment allows, and bands.
  kGuard,
  // A whole band on each side.
  kBands,
  // Nothing, so that compute-sanitizer knows where the tensor ends.
  kNone,
};

Placement ChooseStrides(const TensorType& type, Arrangement arrangement,
                        std::optional<int> repeated_axis = std::nullopt);
void Place(Placement& placement, Arena::Slot slot, Arrangement arrangement, Margin margin);

// The greatest span that the `strided` layout gives.
double MostStridedBytes(const TensorType& type);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_STAGE_PLACEMENT_H_
