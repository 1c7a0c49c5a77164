// From a warmed-up kernel to a graph that holds all of its work.
#ifndef ASSAY_RUNNER_CUDA_GRAPH_H_
#define ASSAY_RUNNER_CUDA_GRAPH_H_

#include <cuda_runtime_api.h>

#include "base/status.h"
#include "runner/cuda/handles.h"
#include "runner/device.h"
#include "runner/kernel.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Captures on `stream`. It may overwrite the workspace, and whatever the first `replay` fills.
absl::StatusOr<GraphExec> BuildGraph(Device& device, Kernel& kernel, cudaStream_t stream,
                                     const wire::Launch& replay);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_GRAPH_H_
