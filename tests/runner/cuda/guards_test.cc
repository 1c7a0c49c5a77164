// The CUDA guards, on the stand-in runtime.
#include <type_traits>

#include "runner/cuda/capture_guard.h"
#include "runner/cuda/capture_mode_guard.h"
#include "runner/cuda/device_guard.h"
#include "runner/cuda/stream_guard.h"
#include "tests/runner/standin/driver.h"
#include "tests/support/status_matchers.h"

namespace assay::runner {
namespace {

using standin::Driver;

static_assert(!std::is_copy_constructible_v<DeviceGuard>);
static_assert(!std::is_copy_constructible_v<StreamGuard>);
static_assert(!std::is_copy_constructible_v<CaptureGuard>);
static_assert(!std::is_copy_constructible_v<CaptureModeGuard>);

auto IsFault(const char* text) { return IsError(absl::StatusCode::kFailedPrecondition, text); }

class CudaGuardsTest : public testing::Test {
 protected:
  CudaGuardsTest() { driver.visible = {0, 1, 2}; }

  // Each test ends as it began, and no destructor has met an error.
  ~CudaGuardsTest() override {
    EXPECT_EQ(driver.current_device, 0);
    EXPECT_EQ(driver.capture_mode, cudaStreamCaptureModeGlobal);
    EXPECT_EQ(StreamGuard::Current(), nullptr);
    EXPECT_FALSE(driver.BlockingStreamIsCapturing());
    wire::Reply reply;
    Record(absl::OkStatus(), reply);
    EXPECT_EQ(reply.runner_error(), "");
  }

  Driver& driver = Driver::Get();
  Stream first = MakeStream().value();
  Stream second = MakeStream().value();
};

TEST_F(CudaGuardsTest, DeviceGuardsNest) {
  ASSERT_OK_AND_ASSIGN(const DeviceGuard outer, DeviceGuard::Enter(1));
  {
    ASSERT_OK_AND_ASSIGN(const DeviceGuard inner, DeviceGuard::Enter(2));
    EXPECT_EQ(driver.current_device, 2);
    EXPECT_OK(inner.CheckLeak());
  }
  EXPECT_FALSE(DeviceGuard::Enter(3).ok());
  EXPECT_EQ(driver.current_device, 1);
}

TEST_F(CudaGuardsTest, ADeviceGuardRestoresOnAnEarlyExit) {
  const auto leak = []() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const DeviceGuard guard, DeviceGuard::Enter(1));
    cudaSetDevice(2);
    return guard.CheckLeak();
  };
  EXPECT_THAT(leak(), IsFault("the current device (2, was 1)"));
}

TEST_F(CudaGuardsTest, StreamGuardsNest) {
  ASSERT_OK_AND_ASSIGN(const StreamGuard outer, StreamGuard::Enter(first.get()));
  {
    ASSERT_OK_AND_ASSIGN(const StreamGuard inner, StreamGuard::Enter(second.get()));
    EXPECT_EQ(StreamGuard::Current(), second.get());
  }
  EXPECT_EQ(StreamGuard::Current(), first.get());
}

TEST_F(CudaGuardsTest, AStreamGuardEndsACaptureOnAnEarlyExit) {
  const auto leak = [&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const StreamGuard guard, StreamGuard::Enter(first.get()));
    cudaStreamBeginCapture(first.get(), cudaStreamCaptureModeGlobal);
    EXPECT_FALSE(StreamGuard::Enter(first.get()).ok());
    return guard.CheckLeak();
  };
  EXPECT_THAT(leak(), IsFault("left a capture open"));
}

TEST_F(CudaGuardsTest, CaptureGuardsNestOnDifferentStreams) {
  ASSERT_OK_AND_ASSIGN(CaptureGuard outer, CaptureGuard::Begin(first.get()));
  EXPECT_FALSE(CaptureGuard::Begin(first.get()).ok());
  {
    ASSERT_OK_AND_ASSIGN(const CaptureGuard inner, CaptureGuard::Begin(second.get()));
    standin::Launch(second.get(), [] {});
  }
  EXPECT_EQ(second->capture, cudaStreamCaptureStatusNone);
  standin::Launch(first.get(), [] {});
  ASSERT_OK_AND_ASSIGN(const Graph graph, outer.End());
  EXPECT_EQ(graph->nodes.size(), 1);
}

TEST_F(CudaGuardsTest, ACaptureGuardEndsAnInvalidatedCaptureOnAnEarlyExit) {
  const auto synchronize = [&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const CaptureGuard guard, CaptureGuard::Begin(first.get()));
    return BlameCapture(cudaStreamSynchronize(first.get()));
  };
  EXPECT_THAT(synchronize(), IsFault("cudaErrorStreamCaptureUnsupported"));
}

TEST_F(CudaGuardsTest, ACaptureThatSomeoneElseEndedIsAFault) {
  ASSERT_OK_AND_ASSIGN(CaptureGuard guard, CaptureGuard::Begin(first.get()));
  ASSERT_OK(AbandonCapture(first.get()));
  EXPECT_THAT(guard.End(), IsFault("ended the capture"));
}

TEST_F(CudaGuardsTest, CaptureModeGuardsNest) {
  ASSERT_OK_AND_ASSIGN(const auto outer, CaptureModeGuard::Enter(cudaStreamCaptureModeRelaxed));
  {
    ASSERT_OK_AND_ASSIGN(const auto inner,
                         CaptureModeGuard::Enter(cudaStreamCaptureModeThreadLocal));
    EXPECT_EQ(driver.capture_mode, cudaStreamCaptureModeThreadLocal);
  }
  EXPECT_EQ(driver.capture_mode, cudaStreamCaptureModeRelaxed);
}

TEST_F(CudaGuardsTest, ACaptureModeGuardRestoresOnAnEarlyExit) {
  const auto leak = [&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const auto guard, CaptureModeGuard::Enter(cudaStreamCaptureModeRelaxed));
    driver.capture_mode = cudaStreamCaptureModeThreadLocal;
    return guard.CheckLeak();
  };
  EXPECT_THAT(leak(), IsFault("capture mode"));
}

}  // namespace
}  // namespace assay::runner
