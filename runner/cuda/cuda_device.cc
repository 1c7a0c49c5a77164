#include <cuda_runtime_api.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "runner/cuda/allocation.h"
#include "runner/cuda/cuda.h"
#include "runner/cuda/errors.h"
#include "runner/cuda/gpu_timer.h"
#include "runner/cuda/graph.h"
#include "runner/cuda/handles.h"
#include "runner/cuda/kernel_calls.h"
#include "runner/cuda/pinning.h"
#include "runner/cuda/provoker.h"
#include "runner/cuda/request_memory.h"
#include "runner/workspace.h"

namespace assay::runner {
namespace {

bool StaysUninitialized(const wire::Request& request, const wire::Span& buffer) {
  return request.gpu_memory() == wire::Request::GPU_MEMORY_UNINITIALIZED &&
         std::ranges::none_of(request.inputs(), [&](const wire::Tensor& input) {
           const int64_t into = input.offset() - buffer.offset();
           return into >= 0 && into < buffer.bytes();
         });
}

// All work runs in order on one stream. Captures use a second stream, which exposes a kernel that
// keeps using the stream of its first call.
class CudaDevice final : public Device {
 public:
  absl::Status Open() {
    ASSAY_ASSIGN_OR_RETURN(stream_, MakeStream());
    ASSAY_ASSIGN_OR_RETURN(capture_stream_, MakeStream());
    ASSAY_ASSIGN_OR_RETURN(rng_.address, rng_memory_.Reserve(sizeof(AssayRng)));
    return absl::OkStatus();
  }

  DLDeviceType type() const override { return kDLCUDA; }
  RngCell& rng() override { return rng_; }
  void* stream() const override { return stream_.get(); }

  absl::Status CopyWithin(std::byte* to, const std::byte* from, int64_t bytes) override {
    return Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_.get()),
                 "cannot copy on the GPU");
  }

  absl::Status CopyIn(std::byte* to, const void* host, int64_t bytes) override {
    return Check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, stream_.get()),
                 "cannot copy to the GPU");
  }
  absl::Status CopyOut(void* host, const std::byte* from, int64_t bytes) override {
    ASSAY_RETURN_IF_ERROR(
        Check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, stream_.get()),
              "cannot copy from the GPU"));
    return Drain();
  }
  absl::Status Fill(std::byte* to, uint8_t byte, int64_t bytes) override {
    return Check(cudaMemsetAsync(to, byte, bytes, stream_.get()), "cannot fill GPU memory");
  }

  absl::Status Guarded(absl::FunctionRef<absl::Status()> code) override {
    return AwaitKernel(UnderGuards(stream_.get(), code));
  }

  absl::Status LoadCode(AssayCudaInitFn* init) override {
    if (init == nullptr) return absl::OkStatus();
    return Blame(static_cast<cudaError_t>(init()), Fault::kLoad,
                 "the library's GPU code does not load");
  }

  absl::Status Upload(const wire::Request& request, std::byte* arena) override {
    request_ = &request;
    arena_ = arena;
    pinned_ = PinTransfers(request, arena);
    for (const wire::Span& span : request.buffers()) {
      if (span.bytes() == 0) continue;
      ASSAY_ASSIGN_OR_RETURN(std::byte* const address, memory_.ForBuffer(request, span));
      buffers_.push_back({span.offset(), span.bytes(), address});
      if (StaysUninitialized(request, span)) continue;
      ASSAY_RETURN_IF_ERROR(CopyIn(address, arena + span.offset(), span.bytes()));
    }
    return absl::OkStatus();
  }

  std::byte* Address(int64_t offset) const override {
    for (const Buffer& buffer : buffers_) {
      const int64_t into = offset - buffer.offset;
      if (into >= 0 && into < buffer.bytes) return buffer.address + into;
    }
    return nullptr;
  }

  absl::StatusOr<Scratch> ReserveScratch(int64_t workspace_bytes) override {
    return memory_.ForWorkspace(*request_, workspace_bytes);
  }

  absl::StatusOr<double> Launch(Kernel& kernel) override {
    if (request_->poison_shared_memory()) {
      ASSAY_RETURN_IF_ERROR(
          provoker_.PoisonSharedMemory(stream_.get(), ScratchPoison(launches_++)));
    }
    // After this, an error can only be about the kernel's work.
    ASSAY_RETURN_IF_ERROR(Drain());
    if (request_->disturb_scheduling()) ASSAY_RETURN_IF_ERROR(provoker_.DisturbScheduling());
    const Stopwatch watch;
    ASSAY_RETURN_IF_ERROR(AwaitKernel(Enqueue(kernel)));
    return watch.Elapsed().count();
  }

  absl::StatusOr<double> Time(Kernel& kernel) override {
    ASSAY_RETURN_IF_ERROR(Drain());
    if (!timer_) {
      ASSAY_ASSIGN_OR_RETURN(timer_, GpuTimer::Create(stream_.get()));
    }
    return timer_->TimeKernel([&] { return Enqueue(kernel); });
  }

  absl::Status Capture(Kernel& kernel, const wire::Launch& next) override {
    ASSAY_ASSIGN_OR_RETURN(graph_, BuildGraph(*this, kernel, capture_stream_.get(), next));
    return absl::OkStatus();
  }

  absl::Status Download() override {
    for (const Buffer& buffer : buffers_) {
      ASSAY_RETURN_IF_ERROR(CopyOut(arena_ + buffer.offset, buffer.address, buffer.bytes));
    }
    return absl::OkStatus();
  }

  absl::Status EndRequest() override {
    // A sticky error fails every call from then on, so this one also tests the context.
    absl::Status idle = Check(cudaDeviceSynchronize(), "the GPU is unusable");
    graph_.reset();
    timer_.reset();
    pinned_.clear();
    buffers_.clear();
    launches_ = 0;
    memory_.EndRequest();
    return idle;
  }

  absl::StatusOr<double> MeasureCopyBandwidth() override {
    ASSAY_ASSIGN_OR_RETURN(GpuTimer timer, GpuTimer::Create(stream_.get()));
    return timer.MeasureCopyBandwidth();
  }

 private:
  struct Buffer {
    int64_t offset;
    int64_t bytes;
    std::byte* address;
  };

  absl::Status Drain() {
    return Check(cudaStreamSynchronize(stream_.get()), "a transfer to or from the GPU failed");
  }

  absl::Status Enqueue(Kernel& kernel) {
    if (!graph_) return EnqueueKernel(kernel, stream_.get());
    return Blame(cudaGraphLaunch(graph_.get(), stream_.get()), Fault::kCapture,
                 "the captured graph cannot be replayed");
  }

  Stream stream_;
  Stream capture_stream_;
  Allocation rng_memory_;
  RngCell rng_ = {*this, nullptr};
  RequestMemory memory_;
  Provoker provoker_;

  // These last for one request.
  const wire::Request* request_ = nullptr;
  int64_t launches_ = 0;
  std::byte* arena_ = nullptr;
  std::vector<Buffer> buffers_;
  std::vector<PinnedPages> pinned_;
  GraphExec graph_;
  std::optional<GpuTimer> timer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> MakeCudaDevice() {
  auto device = std::make_unique<CudaDevice>();
  ASSAY_RETURN_IF_ERROR(WithContext(device->Open(), "the GPU cannot be used"));
  return device;
}

}  // namespace assay::runner
