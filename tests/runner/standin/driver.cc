#include "tests/runner/standin/driver.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

namespace assay::standin {
namespace {

// Addresses are never reused, so a stale pointer finds no allocation.
constexpr size_t kHeapBytes = size_t{256} << 30;
constexpr size_t kGranule = 64 << 10;

sigjmp_buf after_fault;

bool IsVisible(int gpu, bool mig) {
  const char* wanted = std::getenv("CUDA_VISIBLE_DEVICES");
  if (wanted == nullptr) return true;
  const std::string list = "," + std::string(wanted) + ",";
  const std::string number = std::to_string(gpu);
  return list.find("," + number + ",") != std::string::npos ||
         list.find((mig ? ",MIG-b" : ",GPU-a") + number) != std::string::npos;
}

}  // namespace

Config Config::Read() {
  Config config;
  const char* path = std::getenv("CUDA_STANDIN_CONFIG");
  if (path == nullptr) return config;
  const std::map<std::string, int64_t*> fields = {
      {"driver_version", &config.driver_version},
      {"gpus", &config.gpus},
      {"memory_bytes", &config.memory_bytes},
      {"capability", &config.capability},
      {"mig", &config.mig},
      {"exclusive_process", &config.exclusive_process},
      {"load_error", &config.load_error},
      {"can_pin", &config.can_pin},
      {"can_fence", &config.can_fence},
      {"keeps_shared_memory", &config.keeps_shared_memory},
      {"disturbance_helps", &config.disturbance_helps},
      {"sanitizer_sees", &config.sanitizer_sees},
      {"sanitizer_is_prompt", &config.sanitizer_is_prompt},
      {"broken_gpu", &config.broken_gpu}};
  std::ifstream file(path);
  // A sandbox hides the file. Whichever GPU the daemon gave it must exist.
  if (!file) config.gpus = 8;
  for (std::string name; file >> name;) file >> *fields.at(name);
  return config;
}

cudaUUID_t UuidOf(int gpu, bool of_instance) {
  cudaUUID_t uuid;
  std::ranges::fill(uuid.bytes, static_cast<char>((of_instance ? 0xb0 : 0xa0) + gpu));
  return uuid;
}

Driver& Driver::Get() {
  static auto* const driver = new Driver;
  return *driver;
}

Driver::Driver()
    : heap_(static_cast<std::byte*>(mmap(nullptr, kHeapBytes, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  for (int gpu = 0; gpu < config.gpus; ++gpu) {
    if (IsVisible(gpu, config.mig != 0)) visible.push_back(gpu);
  }
  if (config.mig != 0 && !visible.empty()) visible.resize(1);
}

cudaError_t Driver::Ready() const {
  if (config.driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  return visible.empty() ? cudaErrorNoDevice : sticky_;
}

cudaError_t Driver::Enter() {
  if (const cudaError_t error = Ready(); error != cudaSuccess || has_context_) return error;
  if (config.exclusive_process != 0) {
    const std::string lock = std::getenv("CUDA_STANDIN_CONFIG") + std::to_string(visible[0]);
    // It stays open, and so locked, until the process ends.
    const int file = open(lock.c_str(), O_CREAT | O_RDONLY | O_CLOEXEC, 0600);
    if (flock(file, LOCK_EX | LOCK_NB) != 0) return cudaErrorDevicesUnavailable;
  }
  has_context_ = true;
  return cudaSuccess;
}

cudaError_t Driver::Enqueue(cudaStream_t stream, Work work) {
  if (stream == nullptr) {
    // The legacy stream waits for every blocking one, which a capture cannot express.
    if (BlockingStreamIsCapturing()) return Invalidate(true, cudaErrorStreamCaptureImplicit);
  } else if (!streams.contains(stream)) {
    return cudaErrorInvalidResourceHandle;
  } else if (stream->capture == cudaStreamCaptureStatusInvalidated) {
    return cudaErrorStreamCaptureInvalidated;
  } else if (stream->capture == cudaStreamCaptureStatusActive) {
    stream->graph.nodes.push_back(std::move(work));
    return cudaSuccess;
  }
  pending_.emplace_back(stream, std::move(work));
  return cudaSuccess;
}

cudaError_t Driver::Wait(cudaStream_t stream, bool whole_device) {
  if (whole_device) {
    if (const auto error = Invalidate(false, cudaErrorStreamCaptureUnsupported)) return error;
  } else if (stream == nullptr) {
    if (const auto error = Invalidate(true, cudaErrorStreamCaptureImplicit)) return error;
  } else if (stream->capture != cudaStreamCaptureStatusNone) {
    stream->capture = cudaStreamCaptureStatusInvalidated;
    return cudaErrorStreamCaptureUnsupported;
  }
  if (Config::Read().broken_gpu == visible[current_device]) Fault(cudaErrorECCUncorrectable);
  if (pending_.empty()) return sticky_;

  // Work on other explicit streams stays pending.
  Expose(PROT_READ | PROT_WRITE);
  for (auto& [queue, work] : std::exchange(pending_, {})) {
    if (!whole_device && stream != nullptr && queue != nullptr && queue != stream) {
      pending_.emplace_back(queue, std::move(work));
    } else if (sticky_ == cudaSuccess) {
      RunCatchingFaults(work);
    }
  }
  Expose(PROT_NONE);
  if (whole_device) disturbed = false;
  return sticky_;
}

void Driver::Expose(int protection) const {
  mprotect(heap_, heap_used_, protection);
  for (const auto& [memory, bytes] : mapped_) mprotect(memory, bytes, protection);
}

void Driver::RunCatchingFaults(const Work& work) {
  struct sigaction catching = {};
  struct sigaction before = {};
  catching.sa_handler = [](int) { siglongjmp(after_fault, 1); };
  sigaction(SIGSEGV, &catching, &before);
  if (sigsetjmp(after_fault, 1) == 0) {
    work();
  } else {
    Fault(cudaErrorIllegalAddress);
  }
  sigaction(SIGSEGV, &before, nullptr);
}

void Driver::Report(std::string_view tool, const char* text) const {
  const char* running = std::getenv("CUDA_STANDIN_TOOL");
  if (running != nullptr && running == tool && config.sanitizer_sees != 0)
    std::printf("========= %s\n", text);
}

void Driver::Read(const void* memory, size_t bytes) {
  if (!IsDeviceMemory(memory, bytes)) return Report("memcheck", "Invalid __global__ read");
  if (!initialized_.contains(RangeAt(allocations_, memory)->first)) {
    Report("initcheck", "Uninitialized __global__ memory read");
  }
}

bool Driver::LosesRace() {
  Report("racecheck", "Error: Race reported between Write access and Read access");
  return disturbed && config.disturbance_helps != 0 && ++races_ % 3 == 0;
}

cudaError_t Driver::RefuseIfCapturing() {
  if (capture_mode == cudaStreamCaptureModeRelaxed) return cudaSuccess;
  return Invalidate(false, cudaErrorStreamCaptureUnsupported);
}

bool Driver::BlockingStreamIsCapturing() const {
  return std::ranges::any_of(streams, [](cudaStream_t stream) {
    return stream->blocking && stream->capture != cudaStreamCaptureStatusNone;
  });
}

// Returns `error` if there was a capture to invalidate.
cudaError_t Driver::Invalidate(bool blocking_only, cudaError_t error) {
  cudaError_t result = cudaSuccess;
  for (cudaStream_t stream : streams) {
    if (stream->capture == cudaStreamCaptureStatusNone) continue;
    if (blocking_only && !stream->blocking) continue;
    stream->capture = cudaStreamCaptureStatusInvalidated;
    result = error;
  }
  return result;
}

cudaError_t Driver::Allocate(void** memory, size_t bytes) {
  const size_t span = (bytes / kGranule + 1) * kGranule;
  if (bytes > config.memory_bytes - bytes_in_use_ || span > kHeapBytes - heap_used_) {
    return cudaErrorMemoryAllocation;
  }
  *memory = heap_ + heap_used_;
  allocations_[heap_ + heap_used_] = bytes;
  heap_used_ += span;
  bytes_in_use_ += bytes;
  ++allocations_made;
  return cudaSuccess;
}

cudaError_t Driver::Free(void* memory) {
  const auto allocation = allocations_.extract(static_cast<std::byte*>(memory));
  if (!allocation) return cudaErrorInvalidValue;
  bytes_in_use_ -= allocation.mapped();
  madvise(memory, allocation.mapped(), MADV_DONTNEED);
  return cudaSuccess;
}

cudaError_t Driver::Map(std::byte* memory, size_t bytes) {
  if (bytes > config.memory_bytes - bytes_in_use_) return cudaErrorMemoryAllocation;
  allocations_[memory] = mapped_[memory] = bytes;
  bytes_in_use_ += bytes;
  ++allocations_made;
  return cudaSuccess;
}

cudaError_t Driver::Unmap(std::byte* memory) {
  // Unmapping does not wait, so work that is still to come would find its memory gone.
  if (!pending_.empty() || mapped_.erase(memory) == 0) return cudaErrorInvalidValue;
  return Free(memory);
}

void Driver::MarkInitialized(const void* memory) {
  if (const auto* range = RangeAt(allocations_, memory)) initialized_.insert(range->first);
}

bool Driver::IsDeviceMemory(const void* memory, size_t bytes) const {
  const auto* range = RangeAt(allocations_, memory);
  return range != nullptr &&
         static_cast<const std::byte*>(memory) + bytes <= range->first + range->second;
}

}  // namespace assay::standin
