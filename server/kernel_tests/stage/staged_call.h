// One call laid out in a runner's arena, with the request that runs it.
#ifndef ASSAY_SERVER_KERNEL_TESTS_STAGE_STAGED_CALL_H_
#define ASSAY_SERVER_KERNEL_TESTS_STAGE_STAGED_CALL_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/kernel_tests/stage/overlap.h"
#include "server/kernel_tests/stage/transfer.h"
#include "server/ops/attrs.h"
#include "server/workload/detectors.h"
#include "wire/runner.pb.h"

namespace assay::kernel_tests {

// The counters that one call owns.
inline constexpr uint64_t kRngStride = uint64_t{1} << 40;

// Launches whose RNG offsets are `offset`, `offset + kRngStride`, and so on.
struct RngRun {
  uint64_t seed;
  uint64_t offset;
  int count = 1;
};

void SetWireType(const TensorType& type, wire::TensorType& wire);

// The byte that fills an output before a launch. The first is NaN in every floating type.
std::byte PoisonOf(DType dtype, bool second);

struct Invocation {
  struct Output {
    TensorType type;
    std::optional<int> in_place_of;
    // It is contiguous and aligned even if it is in place.
    bool is_packed = false;
  };

  std::string entry;
  const ops::Attrs* attrs;
  std::vector<ops::Input> inputs;
  std::vector<Output> outputs;
  Arrangement arrangement;
  // In graph mode, the inputs of the warm-up.
  std::vector<ops::Input> decoys = {};
  // The outputs of every launch but the last are kept aside. The last run is of one launch.
  std::vector<RngRun> launches = {{0, 0}};
  bool second_poison = false;
  // Only on CUDA.
  DetectorSet detectors = {};
  // Puts just one of the call's tensors against its fence, to tell which one a kernel strays from.
  // The workspace comes after the last tensor, and any other number means none.
  std::optional<int> only_on_fence = {};
  // None, or one for each input.
  std::vector<Overlap> overlaps = {};
  wire::Request::Rounding rounding = wire::Request::ROUNDING_NEAREST;
};

class StagedCall {
 public:
  // A tensor with memory of its own: the inputs that are no views, then the outputs that are not in
  // place.
  struct Tensor {
    Placement placement;
    // In its bands and gaps.
    std::byte band;
    // Which input or output it is. An input that an output overwrites is both.
    std::optional<int> input = std::nullopt;
    std::optional<int> output = std::nullopt;
    Fingerprints fingerprints = {};
    // Arena offsets of the input that launches load, and of the outputs that they keep.
    int64_t source = 0;
    int64_t kept = 0;
  };

  // The result points into `arena` until that is next reserved.
  static absl::StatusOr<StagedCall> Make(Arena& arena, const Invocation& invocation);

  wire::Request& request() { return request_; }
  const wire::Request& request() const { return request_; }
  std::span<const Tensor> tensors() const { return tensors_; }
  const std::byte* At(int64_t offset) const { return arena_->data() + offset; }

  // What the last launch left.
  ops::Input Output(int index) const;
  // What one launch left, counting from the first after the warm-up.
  ops::Input OutputOfLaunch(int index, int launch) const;
  // What each earlier launch left, in order, without the warm-up.
  std::vector<ops::Input> KeptOutputs(int index) const;

 private:
  explicit StagedCall(Arena& arena) : arena_(&arena) {}

  absl::Status Arrange(const Invocation& invocation);
  void Write(const Invocation& invocation);
  void DescribeTensors(const Invocation& invocation);
  void DescribeLaunches(const Invocation& invocation);
  bool IsLoaded(const Tensor& tensor) const { return tensor.input && (graph_ || tensor.output); }

  Arena* arena_;
  bool graph_ = false;
  int kept_count_ = 0;
  std::vector<Tensor> tensors_;
  // The index in `tensors_` of each input and of each output.
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  wire::Request request_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_STAGE_STAGED_CALL_H_
