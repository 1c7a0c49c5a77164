// A real runner on the CPU, with kernels that end it.
#include "tests/runner/runner_process.h"

namespace assay::runner {
namespace {

class CrashesTest : public testing::Test {
 protected:
  // The runner must report the signal, and then die by it without a core dump.
  wire::Crash Crash(const wire::Request& request, int signal = SIGSEGV) {
    const wire::Reply reply = runner.Run(request);
    EXPECT_THAT(reply, Reports("crash"));
    EXPECT_EQ(reply.crash().signal(), signal);
    const int status = runner.Wait();
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == signal && !WCOREDUMP(status)) << status;
    return reply.crash();
  }

  void ExpectFaultInArena(const wire::Request& request, int64_t offset) {
    const wire::Crash crash = Crash(WithArgument(request, offset - kOutput));
    EXPECT_EQ(crash.place(), wire::Crash::PLACE_ARENA);
    EXPECT_EQ(crash.offset(), offset);
  }

  RunnerProcess runner = CpuRunner();
};

TEST_F(CrashesTest, OneBytePastATensorFaultsAndOutputSurvives) {
  EXPECT_THAT(runner.Run(WithArgument(EagerRequest("poke"), kTensorBytes - 1)), IsClean());
  ExpectFaultInArena(EagerRequest("poke"), kOutput + kTensorBytes);
  EXPECT_EQ(runner.output(), "last wordslast words");
}

TEST_F(CrashesTest, PastTheArenaFaults) { ExpectFaultInArena(EagerRequest("poke"), kArenaBytes); }

TEST_F(CrashesTest, AnOverflowedIndexFaults) {
  ExpectFaultInArena(EagerRequest("poke"), kOutput - (int64_t{4} << 31));
}

TEST_F(CrashesTest, AnotherThreadsFaultIsReported) {
  ExpectFaultInArena(EagerRequest("poke_from_thread"), 0);
}

TEST_F(CrashesTest, GuardPagesFollowTheRequest) {
  wire::Request request = EagerRequest("poke");
  EXPECT_THAT(runner.Run(WithArgument(request, kSpareSlot - kOutput)), IsClean());
  request.mutable_guard_pages(2)->set_offset(kSpareSlot);
  EXPECT_THAT(runner.Run(WithArgument(request, kTensorBytes)), IsClean());
  ExpectFaultInArena(request, kSpareSlot);
}

TEST_F(CrashesTest, GuardPagesSurviveGrowth) {
  wire::Request request = EagerRequest("poke");
  EXPECT_THAT(runner.Run(WithArgument(request, 0)), IsClean());
  runner.Grow(2 * kArenaBytes);
  request.set_arena_bytes(2 * kArenaBytes);
  EXPECT_THAT(runner.Run(WithArgument(request, kArenaBytes)), IsClean());
  ExpectFaultInArena(request, kOutput + kTensorBytes);
}

TEST_F(CrashesTest, PastTheWorkspacesBandFaults) {
  const wire::Crash crash = Crash(WithArgument(EagerRequest("scratch"), 128));
  EXPECT_EQ(crash.place(), wire::Crash::PLACE_WORKSPACE);
  EXPECT_EQ(crash.offset(), 128);
  EXPECT_EQ(crash.bytes(), 100);
}

TEST_F(CrashesTest, AWildPointerGivesItsAddress) {
  const wire::Crash crash = Crash(WithArgument(EagerRequest("poke_address"), 24));
  EXPECT_EQ(crash.place(), wire::Crash::PLACE_ELSEWHERE);
  EXPECT_EQ(crash.offset(), 24);
}

TEST_F(CrashesTest, AStackOverflowIsReported) { Crash(EagerRequest("overflow_stack")); }

TEST_F(CrashesTest, ARaisedSignalHasNoPlace) {
  EXPECT_EQ(Crash(WithArgument(EagerRequest("raise_signal"), SIGBUS), SIGBUS).place(),
            wire::Crash::PLACE_NONE);
}

TEST_F(CrashesTest, AnExceptionPrintsWhatItSays) {
  Crash(EagerRequest("throw_error"), SIGABRT);
  EXPECT_THAT(runner.output(), testing::HasSubstr("the tile does not fit"));
}

TEST_F(CrashesTest, ASignalFromOutsideIsNotTheKernelsCrash) {
  runner.Send(EagerRequest("stop_self"));
  ASSERT_EQ(waitpid(runner.pid(), nullptr, WUNTRACED), runner.pid());
  kill(runner.pid(), SIGTERM);
  kill(runner.pid(), SIGCONT);
  EXPECT_FALSE(runner.Receive<wire::Reply>());
  EXPECT_EQ(WTERMSIG(runner.Wait()), SIGTERM);
}

TEST(SanitizerTest, APreloadedAddressSanitizerReportsInstead) {
  if (access(ASAN_RUNTIME, R_OK) != 0) GTEST_SKIP() << "no AddressSanitizer runtime to preload";
  RunnerProcess runner = CpuRunner("cpu_kernels", {"LD_PRELOAD=" ASAN_RUNTIME});
  EXPECT_THAT(runner.Run(EagerRequest("relu")), IsClean());
  runner.Send(WithArgument(EagerRequest("poke"), kTensorBytes));
  EXPECT_FALSE(runner.Receive<wire::Reply>());
  runner.Wait();
  EXPECT_THAT(runner.output(), testing::HasSubstr("AddressSanitizer: SEGV"));
}

}  // namespace
}  // namespace assay::runner
