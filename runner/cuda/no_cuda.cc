#include "runner/cuda/cuda.h"

namespace assay::runner {
namespace {

absl::Status NoCuda() {
  return FailedPrecondition("this build of assay has no CUDA: it was made without the toolkit");
}

}  // namespace

absl::Status DescribeGpus(wire::Hello& /*hello*/) { return NoCuda(); }

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice() { return NoCuda(); }

std::unique_ptr<Blocks> MakeCudaBlocks() { return nullptr; }

}  // namespace assay::runner
