// The real runner's CUDA device, on the stand-in runtime.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <memory>

#include "tests/runner/runner_process.h"

namespace assay::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CudaDeviceTest : public testing::Test {
 protected:
  ~CudaDeviceTest() override { std::remove(config_path_.c_str()); }

  void Configure(const std::string& config) { ASSERT_TRUE(WriteFile(config_path_, config).ok()); }

  RunnerProcess Start(const std::string& config = "", const std::string& visible = "0,1") {
    Configure(config);
    return RunnerProcess(
        {STANDIN_RUNNER, "--device", "cuda", "--library", KernelPath("cuda_kernels")},
        {"CUDA_STANDIN_CONFIG=" + config_path_, "CUDA_VISIBLE_DEVICES=" + visible});
  }

  // The request fails in just this way, and the same process then runs a correct kernel.
  wire::Reply FailsAlone(const wire::Request& request, const char* field) {
    RunnerProcess runner = Start("gpus 2");
    wire::Reply reply = runner.Run(request);
    EXPECT_THAT(reply, Reports(field)) << reply.DebugString();
    EXPECT_THAT(runner.Run(GraphRequest("relu")), IsClean());
    EXPECT_EQ(runner.Read(kOutput), (Floats{5, 0, 7, 0}));
    return reply;
  }

  // The kernel is right when it is called, and cannot be captured.
  std::string CaptureError(const std::string& entry) {
    RunnerProcess runner = Start();
    EXPECT_THAT(runner.Run(EagerRequest(entry)), IsClean());
    EXPECT_EQ(runner.Read(kOutput), (Floats{0, 2, 0, 4}));
    return FailsAlone(GraphRequest(entry), "capture_error").capture_error();
  }

 private:
  std::string config_path_ = fmt::format("{}assay-standin-{}", testing::TempDir(), getpid());
};

TEST_F(CudaDeviceTest, HelloDescribesTheVisibleGpu) {
  const std::string uuid = "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1";
  const wire::Hello hello = Start("gpus 2", uuid).hello();
  ASSERT_EQ(hello.gpus_size(), 1);
  EXPECT_EQ(hello.gpus(0).uuid(), uuid);
  EXPECT_EQ(hello.gpus(0).pci_bus_id(), "0000:3c:00.0");
  EXPECT_EQ(hello.gpus(0).compute_capability(), 90);
  EXPECT_EQ(hello.driver_cuda_version(), hello.runtime_cuda_version());
}

TEST_F(CudaDeviceTest, HelloSaysWhyThereIsNoGpu) {
  EXPECT_EQ(Start("driver_version 0").hello().error(), "this host has no NVIDIA driver");
  EXPECT_THAT(Start("driver_version 11080").hello().error(), HasSubstr("supports CUDA 11.8, but"));
  EXPECT_EQ(Start("gpus 0").hello().error(), "the NVIDIA driver sees no GPU");
  EXPECT_THAT(Start("memory_bytes 1").hello().error(), HasSubstr("the GPU cannot be used"));
}

TEST_F(CudaDeviceTest, AReplayCallsNoEntryYetSeesNewData) {
  RunnerProcess runner = Start();
  wire::Request request = GraphRequest("describe");
  request.mutable_launches(1)->set_repeats(3);
  EXPECT_THAT(runner.Run(request), IsClean());
  EXPECT_EQ(runner.Read(kOutput), (Floats{5, 0, 7, 0}));
  EXPECT_EQ(std::ranges::count(runner.output(), '\n'), 2);
}

TEST_F(CudaDeviceTest, EachReplaySeesItsOwnRng) {
  RunnerProcess runner = Start();
  wire::Request request = GraphRequest("copy_rng");
  wire::Launch& replay = *request.mutable_launches(1);
  replay.set_rng_seed(7);
  replay.set_repeats(1);
  SetCopy(replay.add_stores(), kOutput, kSpareSlot + 64);
  EXPECT_THAT(runner.Run(request), IsClean());
  EXPECT_THAT(runner.Read<uint64_t>(kSpareSlot + 64), ElementsAre(7, 0, 7, 1ULL << 40));
}

TEST_F(CudaDeviceTest, BuffersKeepTheirAlignmentAndTheirAllocations) {
  RunnerProcess runner = Start();
  for (int i = 0; i < 2; ++i) runner.Run(EagerRequest("describe"));
  const std::string line = "device=2 skew=68 allocations=3 pinned=0,0 fill=16\n";
  EXPECT_EQ(runner.output(), line + line);
}

TEST_F(CudaDeviceTest, LargeTransfersArePinnedForOneRequestIfTheyCanBe) {
  wire::Request large = EagerRequest("describe");
  SetSpan(large.mutable_buffers(0), kInputSlot + 4, kSlotBytes - 4);
  SetSpan(large.mutable_buffers(1), kOutputSlot, kSlotBytes);
  for (const auto& [config, pinned] : {std::pair{"", "pinned=2,2"}, {"can_pin 0", "pinned=0,0"}}) {
    RunnerProcess runner = Start(config);
    EXPECT_THAT(runner.Run(large), IsClean());
    EXPECT_EQ(runner.Read(kOutput), (Floats{0, 2, 0, 4}));
    EXPECT_THAT(runner.output(), HasSubstr(pinned));
    EXPECT_THAT(runner.Run(EagerRequest("describe")), IsClean());
    EXPECT_THAT(runner.output().substr(runner.output().find('\n')), HasSubstr("pinned=0,"));
  }
}

TEST_F(CudaDeviceTest, RefusedCaptures) {
  EXPECT_THAT(CaptureError("default_stream"), HasSubstr("cudaErrorStreamCaptureImplicit"));
  EXPECT_THAT(CaptureError("synchronize"), HasSubstr("cudaErrorStreamCaptureUnsupported"));
  EXPECT_THAT(CaptureError("allocate"), HasSubstr("cudaErrorStreamCaptureInvalidated"));
}

TEST_F(CudaDeviceTest, WorkThatEscapesACapture) {
  for (const char* entry : {"own_stream", "partly_own_stream", "first_stream"}) {
    EXPECT_THAT(CaptureError(entry), HasSubstr("escaped")) << entry;
  }
}

TEST_F(CudaDeviceTest, AnEmptyGraphIsValidOnlyWithNothingToWrite) {
  wire::Request request = GraphRequest("do_nothing");
  EXPECT_THAT(FailsAlone(request, "capture_error").capture_error(), HasSubstr("empty"));
  request.mutable_outputs(0)->set_offset(kInput);
  EXPECT_THAT(Start().Run(request), IsClean());
  request.mutable_outputs(0)->set_offset(kOutput);
  request.mutable_outputs(0)->mutable_type()->set_shape(0, 0);
  EXPECT_THAT(Start().Run(request), IsClean());
}

TEST_F(CudaDeviceTest, ABadLaunchIsReadFromTheLibrarysOwnRuntime) {
  EXPECT_THAT(FailsAlone(EagerRequest("tall_grid"), "device_error").device_error(),
              HasSubstr("cudaErrorInvalidConfiguration"));
  EXPECT_THAT(Start().Run(EagerRequest("stale_error")), IsClean());
}

TEST_F(CudaDeviceTest, AStickyErrorIsTheKernelsFaultAndRetiresTheRunner) {
  const wire::Reply in_replay = Start().Run(GraphRequest("illegal_address"));
  EXPECT_THAT(in_replay, Reports("device_error", "retire"));
  EXPECT_THAT(in_replay.device_error(), HasSubstr("cudaErrorIllegalAddress"));

  RunnerProcess runner = Start();
  runner.Write(kInput, {5, 0, 0, 0});
  EXPECT_THAT(runner.Run(EagerRequest("illegal_address")), Reports("device_error", "retire"));
}

TEST_F(CudaDeviceTest, NoMemoryAndABrokenGpuAreTheServicesFault) {
  const wire::Reply full = Start("memory_bytes 200").Run(EagerRequest("relu"));
  EXPECT_THAT(full, Reports("runner_error", "retire"));
  EXPECT_THAT(full.runner_error(), HasSubstr("cannot allocate"));

  RunnerProcess runner = Start();
  EXPECT_THAT(runner.Run(EagerRequest("relu")), IsClean());
  Configure("broken_gpu 0");
  EXPECT_THAT(runner.Run(EagerRequest("relu")), Reports("runner_error", "retire"));
}

TEST_F(CudaDeviceTest, ErrorsOfTheDriverOrTheHardwareAreTheServicesFault) {
  for (const int error : {35, 36, 221, 222, 223, 226}) {
    EXPECT_THAT(Start().Run(WithArgument(EagerRequest("fail_with"), error)),
                Reports("runner_error", "retire"))
        << error;
  }
  EXPECT_THAT(Start().Run(WithArgument(EagerRequest("fail_with"), cudaErrorMisalignedAddress)),
              Reports("device_error", "retire"));
}

TEST_F(CudaDeviceTest, AFenceLiesWhereTheArenaHasAGuardPage) {
  wire::Request request = EagerRequest("writes_past_end");
  EXPECT_THAT(Start().Run(request), IsClean());
  request.set_gpu_memory(wire::Request::GPU_MEMORY_FENCED);
  EXPECT_TRUE(Start().Run(request).illegal_address());
  request.set_entry("reads_past_end");
  EXPECT_THAT(Start().Run(request), IsClean());
}

TEST_F(CudaDeviceTest, FencedMemoryIsReusedAndExactMemoryIsNot) {
  for (const auto& [memory, allocations] :
       {std::pair{wire::Request::GPU_MEMORY_FENCED, "skew=68 allocations=3"},
        {wire::Request::GPU_MEMORY_EXACT, "skew=68 allocations=5"}}) {
    RunnerProcess runner = Start();
    wire::Request request = EagerRequest("describe");
    request.set_gpu_memory(memory);
    for (int i = 0; i < 2; ++i) EXPECT_THAT(runner.Run(request), IsClean());
    EXPECT_EQ(runner.Read(kOutput), (Floats{0, 2, 0, 4}));
    EXPECT_THAT(runner.output().substr(runner.output().find('\n')), HasSubstr(allocations));
  }
}

TEST_F(CudaDeviceTest, LeaksAreNamedAndPutBack) {
  for (const auto& [entry, text] : {std::pair{"change_device", "current device (1, was 0)"},
                                    {"relax_capture_mode", "capture mode"},
                                    {"begin_capture", "capture open"},
                                    {"advance_rng", "call->rng"}}) {
    EXPECT_THAT(FailsAlone(EagerRequest(entry), "leaked_state").leaked_state(), HasSubstr(text));
  }
}

TEST_F(CudaDeviceTest, ALeakThatCannotBePutBackRetiresTheRunner) {
  EXPECT_THAT(Start().Run(EagerRequest("begin_own_capture")), Reports("leaked_state", "retire"));
}

TEST_F(CudaDeviceTest, ADevicePointerReadOnTheHostIsACrash) {
  EXPECT_EQ(Start().Run(EagerRequest("read_on_host")).crash().signal(), SIGSEGV);
}

TEST_F(CudaDeviceTest, TheWorkspaceIsAlignedPoisonedAndGuarded) {
  RunnerProcess runner = Start();
  EXPECT_THAT(runner.Run(WithArgument(GraphRequest("scratch"), 99)), IsClean());
  EXPECT_EQ(runner.output(), "0,ff 0,7f ");
  for (const int byte : {100, -1}) {
    EXPECT_THAT(runner.Run(WithArgument(EagerRequest("scratch"), byte)),
                Reports("workspace_overrun"));
  }
}

TEST_F(CudaDeviceTest, TimingFlushesTheCacheAndLeavesAnOutputToJudge) {
  for (wire::Request request : {EagerRequest("describe"), GraphRequest("describe")}) {
    RunnerProcess runner = Start();
    request.mutable_timing()->set_warm_ups(1);
    request.mutable_timing()->set_samples(3);
    request.mutable_timing()->set_measure_copy_bandwidth(request.graph());
    const wire::Reply reply = runner.Run(request);
    EXPECT_THAT(reply, IsClean());
    EXPECT_EQ(reply.sample_seconds_size(), 3);
    EXPECT_THAT(reply.sample_seconds(), testing::Each(testing::Gt(0)));
    EXPECT_EQ(reply.copy_bytes_per_second() > 0, request.graph());
    EXPECT_EQ(runner.Read(kOutput), (request.graph() ? Floats{5, 0, 7, 0} : Floats{0, 2, 0, 4}));
    // Twice the stand-in's L2 cache.
    EXPECT_EQ(runner.output().ends_with("fill=524288\n"), !request.graph());
  }
}

}  // namespace
}  // namespace assay::runner
