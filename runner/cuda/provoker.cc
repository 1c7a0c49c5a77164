#include "runner/cuda/provoker.h"

#include <dlfcn.h>

#include <filesystem>

#include "runner/cuda/errors.h"

namespace assay::runner {

absl::Status Provoker::Open() {
  if (side_stream_) return absl::OkStatus();
  std::error_code error;
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  void* library = dlopen((prefix / "lib/assay/libassay_detectors.so").c_str(), RTLD_NOW);
  if (library == nullptr) return Unavailable("{}", dlerror());
  poison_shared_memory_ = reinterpret_cast<decltype(poison_shared_memory_)>(
      dlsym(library, "assay_poison_shared_memory"));
  disturb_scheduling_ =
      reinterpret_cast<decltype(disturb_scheduling_)>(dlsym(library, "assay_disturb_scheduling"));
  if (poison_shared_memory_ == nullptr || disturb_scheduling_ == nullptr) {
    return Unavailable("libassay_detectors.so is from another version of assay");
  }
  // Non-blocking, or a kernel on the default stream would wait for the disturbance to end.
  ASSAY_ASSIGN_OR_RETURN(side_stream_, MakeStream(cudaStreamNonBlocking));
  return absl::OkStatus();
}

absl::Status Provoker::PoisonSharedMemory(cudaStream_t stream, uint8_t byte) {
  ASSAY_RETURN_IF_ERROR(Open());
  return Check(static_cast<cudaError_t>(poison_shared_memory_(stream, byte)),
               "cannot poison shared memory");
}

absl::Status Provoker::DisturbScheduling() {
  ASSAY_RETURN_IF_ERROR(Open());
  return Check(static_cast<cudaError_t>(disturb_scheduling_(side_stream_.get())),
               "cannot disturb scheduling");
}

}  // namespace assay::runner
