// A stand-in for the static CUDA runtime. As with the real one, each library that links it gets a
// copy of its own, and so a last error of its own.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "tests/runner/standin/driver.h"

using assay::standin::Driver;
using assay::standin::RangeAt;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

// Runs the body of an API call that needs a context.
template <typename Body>
cudaError_t Api(Body body) {
  cudaError_t error = Driver::Get().Enter();
  if (error == cudaSuccess) error = body(Driver::Get());
  if (error != cudaSuccess) last_error = error;
  return error;
}

// The same, for one that cannot fail by itself.
template <typename Body>
cudaError_t SureApi(Body body) {
  return Api([&](Driver& driver) {
    body(driver);
    return cudaSuccess;
  });
}

// The same, for one that makes no context.
template <typename Body>
cudaError_t Query(Body body) {
  const cudaError_t error = Driver::Get().Ready();
  return error == cudaSuccess ? body(Driver::Get()) : error;
}

// With lazy loading a library's code loads at its first launch, and otherwise at its first call.
cudaError_t LoadCode(const Driver& driver, bool launching) {
  const char* loading = std::getenv("CUDA_MODULE_LOADING");
  const bool eager = loading != nullptr && std::strcmp(loading, "EAGER") == 0;
  return eager || launching ? static_cast<cudaError_t>(driver.config.load_error) : cudaSuccess;
}

}  // namespace

void assay::standin::Launch(cudaStream_t stream, Work work, dim3 grid) {
  Api([&](Driver& driver) {
    if (grid.x == 0 || grid.y > 65535 || grid.z > 65535) return cudaErrorInvalidConfiguration;
    if (const cudaError_t error = LoadCode(driver, /*launching=*/true)) return error;
    return driver.Enqueue(stream, std::move(work));
  });
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): CUDA's are in camel case.

cudaError_t cudaGetLastError() {
  const cudaError_t sticky = Driver::Get().Ready();
  const cudaError_t last = std::exchange(last_error, cudaSuccess);
  return sticky == cudaSuccess ? last : sticky;
}

const char* cudaGetErrorName(cudaError_t error) {
#define NAME(name) \
  if (error == (name)) return #name
  NAME(cudaErrorDevicesUnavailable);
  NAME(cudaErrorECCUncorrectable);
  NAME(cudaErrorIllegalAddress);
  NAME(cudaErrorInvalidConfiguration);
  NAME(cudaErrorInvalidDevice);
  NAME(cudaErrorInvalidValue);
  NAME(cudaErrorLaunchFailure);
  NAME(cudaErrorMemoryAllocation);
  NAME(cudaErrorNotSupported);
  NAME(cudaErrorStreamCaptureImplicit);
  NAME(cudaErrorStreamCaptureInvalidated);
  NAME(cudaErrorStreamCaptureUnsupported);
  NAME(cudaErrorUnsupportedPtxVersion);
#undef NAME
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t /*error*/) { return "an error of the stand-in runtime"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = static_cast<int>(Driver::Get().config.driver_version);
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return Query([&](Driver& driver) {
    *count = static_cast<int>(driver.visible.size());
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return Query([&](Driver& driver) {
    const bool mig = driver.config.mig != 0;
    const int card = mig ? 0 : driver.visible.at(device);
    *properties = {};
    std::strcpy(properties->name, mig ? "Stand-in GPU MIG 1g.10gb" : "Stand-in GPU");
    properties->uuid = assay::standin::UuidOf(card, /*of_instance=*/false);
    properties->pciBusID = 0x3b + card;
    properties->major = static_cast<int>(driver.config.capability / 10);
    properties->minor = static_cast<int>(driver.config.capability % 10);
    properties->totalGlobalMem = driver.config.memory_bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  return Query([&](Driver& driver) {
    if (attribute == cudaDevAttrL2CacheSize) {
      *value = 1 << 18;
    } else if (attribute == cudaDevAttrComputeMode) {
      *value = driver.config.exclusive_process != 0 ? cudaComputeModeExclusiveProcess
                                                    : cudaComputeModeDefault;
    } else {
      return cudaErrorInvalidValue;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return SureApi([&](Driver& driver) { *device = driver.current_device; });
}

cudaError_t cudaSetDevice(int device) {
  return Api([&](Driver& driver) {
    if (device < 0 || device >= std::ssize(driver.visible)) return cudaErrorInvalidDevice;
    driver.current_device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return Api([](Driver& driver) { return driver.Wait(nullptr, /*whole_device=*/true); });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return Api([&](Driver& driver) {
    const cudaError_t refused = driver.RefuseIfCapturing();
    return refused == cudaSuccess ? driver.Allocate(memory, bytes) : refused;
  });
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr)
    return Api([](Driver& driver) { return LoadCode(driver, /*launching=*/false); });
  const cudaError_t waited = cudaDeviceSynchronize();
  return waited == cudaSuccess ? Api([&](Driver& driver) { return driver.Free(memory); }) : waited;
}

cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned /*flags*/) {
  return Api([&](Driver& driver) {
    if (driver.config.can_pin == 0) return cudaErrorNotSupported;
    const auto* begin = static_cast<std::byte*>(memory);
    for (const auto& [other, size] : driver.pinned) {
      if (other < begin + bytes && begin < other + size)
        return cudaErrorHostMemoryAlreadyRegistered;
    }
    driver.pinned[begin] = bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void* memory) {
  return Api([&](Driver& driver) {
    const bool known = driver.pinned.erase(static_cast<std::byte*>(memory)) == 1;
    return known ? cudaSuccess : cudaErrorHostMemoryNotRegistered;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return Api([&](Driver& driver) {
    if (driver.IsDeviceMemory(to, bytes) == (kind == cudaMemcpyDeviceToHost) ||
        driver.IsDeviceMemory(from, bytes) == (kind == cudaMemcpyHostToDevice)) {
      return cudaErrorInvalidValue;
    }
    const auto* host = static_cast<const std::byte*>(kind == cudaMemcpyHostToDevice ? from : to);
    const auto* pinned = RangeAt(driver.pinned, host);
    if (pinned != RangeAt(driver.pinned, host + bytes - 1)) return cudaErrorInvalidValue;
    driver.MarkInitialized(to);
    if (pinned != nullptr) ++driver.pinned_copies;
    return driver.Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  });
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  return Api([&](Driver& driver) {
    if (!driver.IsDeviceMemory(to, bytes)) return cudaErrorInvalidValue;
    driver.MarkInitialized(to);
    driver.largest_fill = std::max(driver.largest_fill, bytes);
    return driver.Enqueue(stream, [=] { std::memset(to, byte, bytes); });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return SureApi([&](Driver& driver) {
    *stream = new CUstream_st{.blocking = flags != cudaStreamNonBlocking};
    driver.streams.insert(*stream);
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return SureApi([&](Driver& driver) {
    driver.streams.erase(stream);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return Api([&](Driver& driver) { return driver.Wait(stream, /*whole_device=*/false); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return SureApi([&](Driver& driver) { std::swap(*mode, driver.capture_mode); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return Api([&](Driver& driver) {
    if (!driver.streams.contains(stream)) return cudaErrorInvalidResourceHandle;
    *status = stream->capture;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return Api([&](Driver&) {
    if (stream == nullptr) return cudaErrorStreamCaptureUnsupported;
    if (stream->capture != cudaStreamCaptureStatusNone) return cudaErrorIllegalState;
    stream->capture = cudaStreamCaptureStatusActive;
    stream->graph = {};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Api([&](Driver&) {
    *graph = nullptr;
    const auto status = std::exchange(stream->capture, cudaStreamCaptureStatusNone);
    if (status == cudaStreamCaptureStatusNone) return cudaErrorIllegalState;
    if (status == cudaStreamCaptureStatusInvalidated) return cudaErrorStreamCaptureInvalidated;
    *graph = new CUgraph_st(std::move(stream->graph));
    return cudaSuccess;
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* /*nodes*/, size_t* count) {
  return SureApi([&](Driver&) { *count = graph->nodes.size(); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  return SureApi([&](Driver&) { *exec = new CUgraphExec_st{*graph}; });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
  return Api([&](Driver& driver) {
    return driver.Enqueue(stream, [nodes = exec->nodes] {
      for (const auto& node : nodes) node();
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return SureApi([&](Driver&) { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
  return SureApi([&](Driver&) { delete exec; });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return SureApi([&](Driver&) { *event = new CUevent_st; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return SureApi([&](Driver&) { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return Api([&](Driver& driver) {
    event->milliseconds = -1;
    return driver.Enqueue(stream, [event] {
      const auto now = std::chrono::steady_clock::now().time_since_epoch();
      event->milliseconds = std::chrono::duration<double, std::milli>(now).count();
    });
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return Api([&](Driver&) {
    if (start->milliseconds < 0 || stop->milliseconds < 0) return cudaErrorNotReady;
    *milliseconds = static_cast<float>(stop->milliseconds - start->milliseconds);
    return cudaSuccess;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
