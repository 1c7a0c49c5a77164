// Owners of CUDA's objects.
#ifndef ASSAY_RUNNER_CUDA_HANDLES_H_
#define ASSAY_RUNNER_CUDA_HANDLES_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "runner/cuda/errors.h"
#include "runner/fault.h"

namespace assay::runner {

template <auto Release>
struct Releaser {
  template <typename T>
  void operator()(T* handle) const {
    NoteUnrestored(Check(Release(handle), "cannot release a CUDA object"));
  }
};

template <typename Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using PinnedPages = Owned<void*, cudaHostUnregister>;

// A kernel gets a blocking stream. While a blocking stream is captured, CUDA refuses work on the
// default stream. With a non-blocking stream, that work would run uncaptured and give no error.
inline absl::StatusOr<Stream> MakeStream(unsigned flags = cudaStreamDefault) {
  cudaStream_t stream = nullptr;
  ASSAY_RETURN_IF_ERROR(Check(cudaStreamCreateWithFlags(&stream, flags), "cannot make a stream"));
  return Stream(stream);
}

inline absl::StatusOr<Event> MakeEvent() {
  cudaEvent_t event = nullptr;
  ASSAY_RETURN_IF_ERROR(Check(cudaEventCreate(&event), "cannot make an event"));
  return Event(event);
}

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_HANDLES_H_
