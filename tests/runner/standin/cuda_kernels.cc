// CUDA kernels for the stand-in runtime, each of which does one thing right or wrong.
#include <assay/kernel.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "tests/runner/standin/flaws.h"

using assay::runner::Argument;
using assay::runner::Relu;
using assay::standin::Driver;
using assay::standin::Launch;
using assay::standin::LaunchRelu;
using assay::standin::Load;

namespace {

cudaStream_t StreamOf(const AssayCall* call) { return static_cast<cudaStream_t>(call->stream); }

cudaStream_t OwnStream() {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

}  // namespace

ASSAY_EXPORT int assay_cuda_error() { return cudaGetLastError(); }
ASSAY_EXPORT int assay_cuda_init() { return cudaFree(nullptr); }

KERNEL(relu) { Launch(StreamOf(call), Relu(call)); }

KERNEL(copy_rng) {
  cudaMemcpyAsync(call->outputs[0].data, call->rng, sizeof(AssayRng), cudaMemcpyDeviceToDevice,
                  StreamOf(call));
}

KERNEL(describe) {
  relu_body(call);
  const Driver& driver = Driver::Get();
  std::printf("device=%d skew=%zu allocations=%d pinned=%zu,%d fill=%zu\n",
              call->inputs[0].device.device_type,
              reinterpret_cast<size_t>(call->inputs[0].data) % 256, driver.allocations_made,
              driver.pinned.size(), driver.pinned_copies, driver.largest_fill);
}

// Gives a little too much.
KERNEL(biased) {
  Launch(StreamOf(call), [relu = Relu(call)] {
    relu();
    for (int64_t i = 0; i < relu.count; ++i) relu.out[i] += 0.25F;
  });
}

KERNEL(do_nothing) {}

KERNEL(default_stream) { Launch(nullptr, Relu(call)); }

KERNEL(own_stream) { Launch(OwnStream(), Relu(call)); }

KERNEL(partly_own_stream) {
  Launch(StreamOf(call), [] {});
  own_stream_body(call);
}

KERNEL(first_stream) {
  static cudaStream_t first = StreamOf(call);
  Launch(first, Relu(call));
}

KERNEL(synchronize) {
  relu_body(call);
  cudaStreamSynchronize(StreamOf(call));
}

// Takes its own error, as a careful kernel does.
ASSAY_EXPORT AssayStatus allocate(const AssayCall* call) {
  void* memory = nullptr;
  cudaMalloc(&memory, 1);
  relu_body(call);
  return cudaGetLastError() == cudaSuccess ? ASSAY_OK : ASSAY_FAILED;
}

KERNEL(tall_grid) { Launch(StreamOf(call), Relu(call), dim3(1, 65536)); }

KERNEL(stale_error) { relu_body(call); }
ASSAY_EXPORT size_t stale_error_workspace(const AssayCall*) {
  cudaSetDevice(-1);
  return 0;
}

// Faults on an input that starts with 5.
KERNEL(illegal_address) {
  Launch(StreamOf(call), [relu = Relu(call)] {
    if (relu.x[0] == 5) Driver::Get().Fault(cudaErrorIllegalAddress);
    relu();
  });
}

KERNEL(read_on_host) { Relu{call}(); }

KERNEL(change_device) { cudaSetDevice(1); }

KERNEL(relax_capture_mode) {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
}

KERNEL(begin_capture) { cudaStreamBeginCapture(StreamOf(call), cudaStreamCaptureModeGlobal); }

KERNEL(begin_own_capture) { cudaStreamBeginCapture(OwnStream(), cudaStreamCaptureModeGlobal); }

KERNEL(advance_rng) {
  Launch(StreamOf(call), [rng = const_cast<AssayRng*>(call->rng)] { ++rng->offset; });
}

KERNEL(scratch) {
  Launch(StreamOf(call), [bytes = static_cast<uint8_t*>(call->workspace), n = Argument(call)] {
    std::printf("%zu,%x ", reinterpret_cast<size_t>(bytes) % 256, bytes[99]);
    bytes[n] = 0;
  });
}
ASSAY_EXPORT size_t scratch_workspace(const AssayCall*) { return 100; }

KERNEL(fail_with) {
  LaunchRelu(call, [error = Argument(call)](const Relu& /*relu*/) {
    Driver::Get().Fault(static_cast<cudaError_t>(error));
  });
}

// Takes its own launch error, so only the load can show that the host is at fault.
ASSAY_EXPORT AssayStatus checks_its_launch(const AssayCall* call) {
  relu_body(call);
  return cudaGetLastError() == cudaSuccess ? ASSAY_OK : ASSAY_FAILED;
}

KERNEL(reads_before_start) {
  LaunchRelu(call, [](const Relu& relu) { Load(relu.x - 1); });
}

KERNEL(writes_past_end) {
  LaunchRelu(call, [](const Relu& relu) { relu.out[relu.count] = 0; });
}

KERNEL(writes_far_past_end) {
  LaunchRelu(call, [](const Relu& relu) { relu.out[relu.count + (1 << 18)] = 0; });
}

KERNEL(reads_past_workspace) {
  LaunchRelu(
      call, [end = static_cast<float*>(call->workspace) + 64](const Relu& /*relu*/) { Load(end); });
}
ASSAY_EXPORT size_t reads_past_workspace_workspace(const AssayCall*) { return 256; }

KERNEL(reads_workspace) {
  LaunchRelu(call,
             [start = static_cast<float*>(call->workspace)](const Relu& /*relu*/) { Load(start); });
}
ASSAY_EXPORT size_t reads_workspace_workspace(const AssayCall*) { return 256; }

// The last of the aligned 16-byte loads that cover its input.
KERNEL(reads_whole_vectors) {
  LaunchRelu(call, [](const Relu& relu) { Load(relu.x + (relu.count + 3) / 4 * 4 - 1); });
}

KERNEL(capped_grid) {
  Relu relu(call);
  relu.count = std::min<int64_t>(relu.count, 4096 * 1024);
  Launch(StreamOf(call), relu);
}

// Right in every launch, but not with the same bits: a zero takes either sign.
KERNEL(varies_harmlessly) {
  LaunchRelu(call, [](const Relu& relu) {
    static int launches = 0;
    std::replace(relu.out, relu.out + relu.count, 0.0F, ++launches % 2 == 0 ? 0.0F : -0.0F);
  });
}

KERNEL(varies_when_disturbed) {
  LaunchRelu(call, [](const Relu& relu) {
    if (Driver::Get().LosesRace()) std::replace(relu.out, relu.out + relu.count, 0.0F, -0.0F);
  });
}

KERNEL(races_amid_chatter) {
  LaunchRelu(call, [](const Relu& /*relu*/) {
    const std::string chatter(50'000, '.');
    std::puts(chatter.c_str());
    Driver::Get().Report("racecheck", "Error: Race reported");
    std::puts(chatter.c_str());
  });
}

KERNEL(races_within_a_warp) {
  LaunchRelu(call, [](const Relu& /*relu*/) {
    Driver::Get().Report("racecheck", "Warning: Race reported");
  });
}

KERNEL(races_and_dies_under_memcheck) {
  LaunchRelu(call, [](const Relu& /*relu*/) {
    const char* tool = std::getenv("CUDA_STANDIN_TOOL");
    if (tool != nullptr && std::string_view(tool) == "memcheck") std::abort();
    Driver::Get().LosesRace();
  });
}

KERNEL(overloads_sanitizer) {
  LaunchRelu(call, [](const Relu& /*relu*/) {
    Driver::Get().Report("memcheck", "Internal Sanitizer Error: Errors might go undetected.");
  });
}

// Ends only once it has been started on every GPU, so all of them are in it at one time.
KERNEL(meets_all_gpus) {
  LaunchRelu(call, [](const Relu& /*relu*/) {
    const Driver& driver = Driver::Get();
    const auto mark = [](int64_t gpu) {
      return std::getenv("CUDA_STANDIN_CONFIG") + (".in" + std::to_string(gpu));
    };
    std::ofstream(mark(driver.visible[0])).put('x');
    for (int64_t gpu = 0; gpu < driver.config.gpus; ++gpu) {
      while (access(mark(gpu).c_str(), F_OK) != 0) usleep(1000);
    }
  });
}
