#include "server/host/pool/pool.h"

#include <sys/wait.h>

#include <atomic>
#include <csignal>

#include "server/host/spawn/scratch.h"
#include "tests/support/status_matchers.h"

namespace assay::host {
namespace {

using absl::StatusCode;
using testing::HasSubstr;

constexpr DeviceId kCpu = DeviceId::Cpu();

struct IgnoredEvents : HostEvents {
  void DeviceBusy(DeviceId /*device*/, Seconds /*time*/) override {}
  void RunnerReplaced(DeviceId /*device*/, std::string_view /*cause*/) override {}
  void KernelBuilt(bool /*from_cache*/) override {}
};

bool Eventually(const std::function<bool()>& holds) {
  const auto deadline = DeadlineIn(Seconds(60));
  while (!holds() && Clock::now() < deadline) usleep(2000);
  return holds();
}

bool IsGone(const std::string& pid) { return kill(std::stoi(pid), 0) != 0; }

class PoolTest : public testing::Test {
 protected:
  std::unique_ptr<Pool> MakePool(Seconds evict_after = Seconds(600)) {
    return std::make_unique<Pool>(PoolOptions{.runner = ASSAY_FAKE_RUNNER,
                                              .probe_library = scratch_->path() / "health",
                                              .devices = {.gpus = {{"GPU-a", ""}, {"GPU-b", ""}},
                                                          .probe_interval = Seconds(0.01)},
                                              .max_idle = 2,
                                              .evict_after = evict_after},
                                  spawner_, events_);
  }

  static absl::StatusOr<Observation> Call(Runner& runner, const std::string& entry,
                                          double timeout = 60, const std::stop_token& stop = {}) {
    wire::Request request;
    request.set_entry(entry);
    request.add_launches();
    return runner.Run(request, Seconds(timeout), stop);
  }

  absl::StatusOr<Observation> Once(const std::string& entry, DeviceId device = kCpu) {
    ASSAY_ASSIGN_OR_RETURN(const auto runner, pool_->Lease(setup_, device, {}));
    return Call(*runner, entry);
  }

  std::string PidFor(const RunnerSetup& setup) {
    return Call(*pool_->Lease(setup, kCpu, {}).value(), "ok").value().reply.message();
  }

  std::string ProblemOf(int gpu) { return pool_->devices().Health()[1 + gpu].problem; }

  std::unique_ptr<ScratchFolder> scratch_ = ScratchFolder::Create(testing::TempDir()).value();
  IgnoredEvents events_;
  Spawner spawner_{
      {.sandbox = false, .limits = {.max_process_memory_bytes = 96 << 20, .max_tasks = 16}}};
  RunnerSetup setup_{.key = "ann", .path = "none", .uploaded = true};
  std::unique_ptr<Pool> pool_ = MakePool();
};

TEST_F(PoolTest, ReusesARunnerOnlyForItsOwnKey) {
  const std::string first = PidFor(setup_);
  EXPECT_NE(PidFor({.key = "bob", .path = "none"}), first);
  EXPECT_EQ(PidFor(setup_), first);
}

TEST_F(PoolTest, EndsTheOldestIdleRunnerPastTheBound) {
  const std::string oldest = PidFor(setup_);
  const std::string newer = PidFor({.key = "bob", .path = "none"});
  PidFor({.key = "cy", .path = "none"});
  EXPECT_TRUE(IsGone(oldest));
  EXPECT_FALSE(IsGone(newer));
}

TEST_F(PoolTest, EndsARunnerThatStaysIdle) {
  pool_ = MakePool(Seconds(0.03));
  const std::string pid = PidFor(setup_);
  EXPECT_TRUE(Eventually([&] { return IsGone(pid); }));
}

TEST_F(PoolTest, ReplacesARunnerThatDiedWhileIdle) {
  const std::string pid = PidFor(setup_);
  kill(std::stoi(pid), SIGKILL);
  siginfo_t info{};
  waitid(P_PID, std::stoi(pid), &info, WEXITED | WNOWAIT);
  EXPECT_NE(PidFor(setup_), pid);
}

TEST_F(PoolTest, BlamesTheKernelForWhatItDoesAndGoesOn) {
  const std::pair<const char*, const char*> causes[] = {
      {"exit", "exited with status 0"}, {"abort", "SIGABRT"},
      {"garbage", "broken reply"},      {"wrong_id", "does not answer this request"},
      {"twice", "more bytes follow"},   {"memory", "max_process_memory_bytes"},
      {"threads", "max_tasks"}};
  for (const auto& [entry, cause] : causes) {
    ASSERT_OK_AND_ASSIGN(const Observation seen, Once(entry));
    EXPECT_EQ(seen.ending, Observation::kDied) << entry;
    EXPECT_THAT(seen.cause, HasSubstr(cause));
    EXPECT_EQ(Once("ok").value().ending, Observation::kReplied);
  }
}

TEST_F(PoolTest, BlamesTheServiceForAKill) {
  EXPECT_THAT(Once("killed"), IsError(StatusCode::kUnavailable, "SIGKILL"));
  EXPECT_THAT(Once("terminated"), IsError(StatusCode::kUnavailable, "SIGTERM"));
}

TEST_F(PoolTest, TimesOutAHangAndARunnerThatNeverReads) {
  ASSERT_OK_AND_ASSIGN(auto runner, pool_->Lease(setup_, kCpu, {}));
  EXPECT_EQ(Call(*runner, "hang", 0.02).value().ending, Observation::kTimedOut);
  ASSERT_OK_AND_ASSIGN(runner, pool_->Lease(setup_, kCpu, {}));
  ASSERT_OK(Call(*runner, "deaf"));
  EXPECT_EQ(Call(*runner, std::string(8 << 20, 'x'), 0.02).value().ending, Observation::kTimedOut);
}

TEST_F(PoolTest, AStopEndsTheCase) {
  ASSERT_OK_AND_ASSIGN(const auto runner, pool_->Lease(setup_, kCpu, {}));
  ASSERT_OK(Call(*runner, "ok"));
  const std::stop_source source;
  const std::jthread stopper([source = std::stop_source(source)] {
    usleep(10'000);
    source.request_stop();
  });
  EXPECT_THAT(Call(*runner, "hang", 600, source.get_token()), IsError(StatusCode::kCancelled, ""));
}

TEST_F(PoolTest, KeepsBothEndsOfALongOutput) {
  ASSERT_OK_AND_ASSIGN(const Observation seen, Once("print"));
  EXPECT_THAT(seen.output, testing::AllOf(testing::StartsWith("first"), testing::EndsWith("last"),
                                          HasSubstr("83,625 bytes left out")));
  EXPECT_EQ(Once("ok").value().output, "");
}

TEST_F(PoolTest, NoChildOutlivesItsCase) {
  ASSERT_OK_AND_ASSIGN(const auto runner, pool_->Lease(setup_, kCpu, {}));
  ASSERT_OK_AND_ASSIGN(const Observation seen, Call(*runner, "fork"));
  EXPECT_TRUE(IsGone(seen.reply.message()));
  EXPECT_EQ(Call(*runner, "ok").value().ending, Observation::kReplied);
}

TEST_F(PoolTest, ARunnerSeesOnlyItsOwnGpu) {
  EXPECT_EQ(Once("gpu", DeviceId::Gpu(1)).value().reply.message(), "GPU-b");
  EXPECT_EQ(Once("gpu", kCpu).value().reply.message(), "");
  EXPECT_EQ(pool_->devices().WhyMissing(DeviceId::Gpu(2)),
            "there is no cuda:2: this host has 2 GPUs");
}

TEST_F(PoolTest, AGpuDoesOneThingAtATime) {
  int turns = 0;  // Unguarded but for the hold, so ThreadSanitizer would see an overlap too.
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 20; ++i) {
        pool_->devices().Take(DeviceId::Gpu(0), {}).value()->Hold({}, [&] {
          const int before = turns;
          usleep(50);
          turns = before + 1;
        });
      }
    });
  }
  threads.clear();
  EXPECT_EQ(turns, 160);
}

TEST_F(PoolTest, ManyThreadsShareItAmidFaults) {
  std::atomic<int> replies = 0;
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (const char* entry : {"ok", "exit", "ok", "runner_error", "ok"}) {
        for (const DeviceId device : {kCpu, DeviceId::AnyGpu()}) {
          const absl::StatusOr<Observation> seen = Once(entry, device);
          replies += seen.ok() && seen->ending == Observation::kReplied ? 1 : 0;
        }
      }
    });
  }
  threads.clear();
  EXPECT_EQ(replies, 6 * 3 * 2);
}

TEST_F(PoolTest, AFaultyKernelLeavesAHealthyGpuInService) {
  EXPECT_EQ(Once("device_error", DeviceId::Gpu(0)).value().reply.device_error(),
            "an illegal address");
  EXPECT_THAT(Once("runner_error", DeviceId::Gpu(0)),
              IsError(StatusCode::kUnavailable, "device memory"));
  EXPECT_OK(Once("ok", DeviceId::Gpu(0)));
  EXPECT_EQ(ProblemOf(0), "");
}

TEST_F(PoolTest, AGpuThatFailsItsProbeIsOutUntilItRecovers) {
  ASSERT_OK(WriteFile(scratch_->path() / "health", "broken"));
  EXPECT_FALSE(Once("runner_error", DeviceId::Gpu(0)).ok());
  EXPECT_THAT(Once("ok", DeviceId::Gpu(0)),
              IsError(StatusCode::kUnavailable, "cuda:0 is out of service"));
  EXPECT_THAT(ProblemOf(0), HasSubstr("the GPU is lost"));
  EXPECT_EQ(Once("gpu", DeviceId::AnyGpu()).value().reply.message(), "GPU-b");

  ASSERT_OK(WriteFile(scratch_->path() / "health", "well"));
  EXPECT_TRUE(Eventually([&] { return ProblemOf(0).empty(); }));
  EXPECT_OK(Once("ok", DeviceId::Gpu(0)));
}

}  // namespace
}  // namespace assay::host
