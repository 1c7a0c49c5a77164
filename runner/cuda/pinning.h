// Page-locks the parts of the arena that a request transfers, so that the GPU copies them directly.
#ifndef ASSAY_RUNNER_CUDA_PINNING_H_
#define ASSAY_RUNNER_CUDA_PINNING_H_

#include <cstddef>
#include <vector>

#include "runner/cuda/handles.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Release them when the request ends. Between requests the daemon may give the arena's pages back
// to the system, and a GPU that still had them pinned would go on reading the old ones.
//
// What is small, or cannot be pinned, is left out: pageable copies work too.
std::vector<PinnedPages> PinTransfers(const wire::Request& request, std::byte* arena);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_PINNING_H_
