// A stand-in for NVIDIA's driver: what all copies of the CUDA runtime in a process share.
//
// It follows the documented behaviour that the runner relies on, and takes the least helpful choice
// that the documents allow: work runs only when something waits for it, and the host cannot touch
// device memory. Work that touches unmapped memory ruins the context, but what cudaMalloc gives has
// mapped neighbours. The program holds it, and kernel libraries find it there.
#ifndef ASSAY_TESTS_RUNNER_STANDIN_DRIVER_H_
#define ASSAY_TESTS_RUNNER_STANDIN_DRIVER_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

namespace assay::standin {

using Work = std::function<void()>;

// From the file that CUDA_STANDIN_CONFIG names, which has a name and a number on each line.
struct Config {
  int64_t driver_version = CUDART_VERSION;  // 0: no driver.
  int64_t gpus = 1;
  int64_t memory_bytes = int64_t{4} << 30;
  int64_t capability = 90;
  int64_t mig = 0;
  int64_t exclusive_process = 0;
  // What a library's own runtime fails with as it loads its code.
  int64_t load_error = 0;
  // What the documents do not promise, and a host may lack.
  int64_t can_pin = 1;
  int64_t can_fence = 1;
  int64_t keeps_shared_memory = 1;
  int64_t disturbance_helps = 1;
  int64_t sanitizer_sees = 1;
  int64_t sanitizer_is_prompt = 1;  // The stand-in for compute-sanitizer reads this one.
  // This GPU fails every wait with an ECC error. It is read again for each, so it may change.
  int64_t broken_gpu = -1;

  static Config Read();
};

// GPU n's is sixteen bytes of 0xa0 + n. MIG instances are all on GPU 0, and have 0xb0 + n.
cudaUUID_t UuidOf(int gpu, bool of_instance);

}  // namespace assay::standin

// NOLINTBEGIN(readability-identifier-naming): CUDA's handles point to these.
struct CUgraph_st {
  std::vector<assay::standin::Work> nodes;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  bool blocking = true;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  CUgraph_st graph = {};
};
struct CUevent_st {
  double milliseconds = -1;
};
// NOLINTEND(readability-identifier-naming)

namespace assay::standin {

class __attribute__((visibility("default"))) Driver {
 public:
  static Driver& Get();

  // What every call checks first: a GPU, and no sticky error.
  cudaError_t Ready() const;
  // The same, for a call that needs a context.
  cudaError_t Enter();

  // The null stream is the legacy default one.
  cudaError_t Enqueue(cudaStream_t stream, Work work);
  // For one stream, or for the whole device.
  cudaError_t Wait(cudaStream_t stream, bool whole_device);
  // For a call that no capture allows, such as cudaMalloc.
  cudaError_t RefuseIfCapturing();
  bool BlockingStreamIsCapturing() const;

  // For work to call: it ruins the context.
  void Fault(cudaError_t error) { sticky_ = error; }

  // For work to call: what compute-sanitizer would see of it.
  void Read(const void* memory, size_t bytes);
  void Report(std::string_view tool, const char* text) const;
  // For work with a race to call. True if the race goes the wrong way this time.
  bool LosesRace();

  cudaError_t Allocate(void** memory, size_t bytes);
  cudaError_t Free(void* memory);
  cudaError_t Map(std::byte* memory, size_t bytes);
  cudaError_t Unmap(std::byte* memory);
  bool IsDeviceMemory(const void* memory, size_t bytes) const;
  void MarkInitialized(const void* memory);

  const Config config = Config::Read();
  // The host's numbers of the GPUs that CUDA_VISIBLE_DEVICES leaves.
  std::vector<int> visible;
  int current_device = 0;
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  std::set<cudaStream_t> streams;
  std::map<const std::byte*, size_t> pinned;
  // What a kernel finds in each byte of the shared memory that it has not written.
  uint8_t shared_memory = 0;
  // Until the next wait for the whole device.
  bool disturbed = false;

  // For tests to look at.
  int allocations_made = 0;
  int pinned_copies = 0;
  size_t largest_fill = 0;

 private:
  Driver();

  cudaError_t Invalidate(bool blocking_only, cudaError_t error);
  void Expose(int protection) const;
  void RunCatchingFaults(const Work& work);

  bool has_context_ = false;
  int races_ = 0;
  cudaError_t sticky_ = cudaSuccess;
  std::vector<std::pair<cudaStream_t, Work>> pending_;
  std::byte* heap_;
  size_t heap_used_ = 0;
  size_t bytes_in_use_ = 0;
  std::map<const std::byte*, size_t> allocations_;
  // The allocations that lie outside the heap, and those that something was copied to.
  std::map<std::byte*, size_t> mapped_;
  std::set<const std::byte*> initialized_;
};

// The range that holds `address`, if any.
inline const std::pair<const std::byte* const, size_t>* RangeAt(
    const std::map<const std::byte*, size_t>& ranges, const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  auto range = ranges.upper_bound(byte);
  if (range == ranges.begin()) return nullptr;
  --range;
  return byte < range->first + range->second ? &*range : nullptr;
}

// In the runtime, in place of `<<<grid, 1, 0, stream>>>`: an error shows only in cudaGetLastError.
void Launch(cudaStream_t stream, Work work, dim3 grid = dim3(1));

}  // namespace assay::standin

#endif  // ASSAY_TESTS_RUNNER_STANDIN_DRIVER_H_
