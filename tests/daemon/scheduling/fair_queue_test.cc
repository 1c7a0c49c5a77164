#include "server/daemon/scheduling/fair_queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

namespace assay::daemon {
namespace {

class Repeating final : public Task {
 public:
  Repeating(char name, int batches, Batch batch) : name_(name), batches_(batches), batch_(batch) {}

  char name() const { return name_; }
  std::optional<Batch> NextBatch() override {
    return batches_-- > 0 ? std::optional(batch_) : std::nullopt;
  }
  bool RunBatch(const Batch& /*batch*/, std::optional<int> /*gpu*/) override { return true; }
  bool NeedsQuiet() const override { return is_measuring; }
  void Finish() override {}

  bool is_measuring = true;

 private:
  char name_;
  int batches_;
  Batch batch_;
};

Batch OnAnyGpu(int64_t bytes, bool exclusive = false) {
  return {.gpu = {bytes, true, {}, exclusive}};
}

Batch OnGpu(int number, bool exclusive) {
  return {.gpu = {1, false, GpuSet().set(number), exclusive}};
}

class FairQueueTest : public testing::Test {
 protected:
  explicit FairQueueTest(std::vector<int64_t> gpus = {10}) : queue_({100, std::move(gpus)}) {}

  Repeating* Add(const std::string& owner, char name, int batches, Batch batch = {}) {
    auto task = std::make_shared<Repeating>(name, batches, batch);
    queue_.Add(owner, task, *task->NextBatch());
    return task.get();
  }

  // Starts up to `count` batches, and gives the names of their tasks.
  std::string Start(int count = 100, FairQueue::Worker worker = FairQueue::Worker::kRegular) {
    std::string names;
    while (std::ssize(names) < count) {
      const std::optional<FairQueue::Grant> grant = queue_.Take(in_service_, now_, worker);
      if (!grant) break;
      names += static_cast<Repeating*>(grant->task)->name();
      running_.emplace(names.back(), *grant);
    }
    return names;
  }

  // Ends one batch of a task, and says whether that ended the task.
  bool End(char name) {
    return queue_.Release(running_.extract(running_.find(name)).mapped(), now_) != nullptr;
  }

  std::string RunOnOneWorker(int count) {
    std::string names;
    for (std::string next; std::ssize(names) < count && !(next = Start(1)).empty(); names += next) {
      End(next[0]);
    }
    return names;
  }

  // The GPUs that were chosen for a task's running batches.
  // Runs batches one after another, each for `time`.
  std::string RunInTurn(int count, std::chrono::seconds time) {
    std::string names;
    while (std::ssize(names) < count) {
      names += Start(1);
      now_ += time;
      End(names.back());
    }
    return names;
  }

  std::multiset<int> GpusOf(char name) const {
    std::multiset<int> gpus;
    for (const auto& [of, grant] : running_) {
      if (of == name) gpus.insert(grant.gpu.value());
    }
    return gpus;
  }

  FairQueue queue_;
  GpuSet in_service_ = GpuSet().set();
  Clock::time_point now_;
  std::multimap<char, FairQueue::Grant> running_;
};

TEST_F(FairQueueTest, GivesEachStarvedOwnerOneSpareWorker) {
  constexpr auto kSpare = FairQueue::Worker::kSpare;
  Add("ann", 'a', 9);
  EXPECT_EQ(Start(1), "a");
  Add("ann", 'b', 9);
  EXPECT_EQ(Start(9, kSpare), "");
  Add("bob", 'x', 9);
  Add("bob", 'y', 9);
  EXPECT_EQ(Start(9, kSpare), "x");
  End('x');
  EXPECT_EQ(Start(9, kSpare), "y");
}

TEST_F(FairQueueTest, GivesASpareWorkerToTheSiblingOfATaskThatHoldsSeveral) {
  Add("ann", 'a', 9);
  EXPECT_EQ(Start(2), "aa");
  Add("ann", 'b', 9);
  Add("ann", 'c', 9);
  EXPECT_EQ(Start(9, FairQueue::Worker::kSpare), "b");
}

TEST_F(FairQueueTest, ASmallJobDoesNotWaitForAnotherOwnersLargeOne) {
  Add("ann", 'a', 100'000);
  EXPECT_EQ(RunOnOneWorker(3), "aaa");
  Add("bob", 'b', 3);
  EXPECT_EQ(RunOnOneWorker(8), "abababaa");
}

TEST_F(FairQueueTest, MoreJobsGiveAnOwnerNoLargerShare) {
  for (const char name : {'a', 'b', 'c'}) Add("ann", name, 100);
  Add("bob", 'z', 100);
  EXPECT_EQ(RunOnOneWorker(8), "azbzczaz");
}

TEST_F(FairQueueTest, SlowBatchesCannotTakeEveryWorker) {
  Add("ann", 's', 100);
  Add("bob", 'q', 100);
  EXPECT_EQ(Start(1), "s");
  EXPECT_EQ(RunOnOneWorker(5), "qqqqq");
}

TEST_F(FairQueueTest, ABatchThatIsPutBackRunsAgainAfterAnotherOwners) {
  const Task* slow = Add("ann", 's', 2);
  EXPECT_EQ(Start(1), "s");
  EXPECT_FALSE(queue_.KeepsOthersWaiting(slow, {}));
  Add("bob", 'q', 1);
  EXPECT_TRUE(queue_.KeepsOthersWaiting(slow, {}));
  queue_.PutBack(running_.find('s')->second);
  EXPECT_FALSE(End('s'));
  EXPECT_EQ(RunOnOneWorker(9), "qss");
}

TEST_F(FairQueueTest, AProgramGivesItsGpuToAJobThatIsBusyOnTheCpu) {
  const Task* program = Add("ann", 'p', 1, OnAnyGpu(1, /*exclusive=*/true));
  Add("bob", 'c', 1);
  EXPECT_EQ(Start(), "pc");
  EXPECT_FALSE(queue_.KeepsOthersWaiting(program, GpuSet().set(0)));
  Add("bob", 'g', 1, OnAnyGpu(1));
  EXPECT_EQ(Start(), "");
  EXPECT_TRUE(queue_.KeepsOthersWaiting(program, GpuSet().set(0)));
}

TEST_F(FairQueueTest, KeepsWithinBothBudgets) {
  Add("ann", 'h', 9, {.host_bytes = 40});
  EXPECT_EQ(Start(), "hh");
  Add("bob", 'd', 9, OnAnyGpu(3));
  EXPECT_EQ(Start(), "ddd");
  End('d');
  EXPECT_EQ(Start(), "d");
}

TEST_F(FairQueueTest, SmallBatchesDoNotStarveALargeOne) {
  Add("ann", 's', 100, {.host_bytes = 30});
  EXPECT_EQ(Start(), "sss");
  Add("bob", 'L', 1, {.host_bytes = 90});
  End('s');
  End('s');
  EXPECT_EQ(Start(), "");
  End('s');
  EXPECT_EQ(Start(), "L");
}

TEST_F(FairQueueTest, CpuBatchesPassOneThatWaitsForDeviceMemory) {
  Add("ann", 'g', 1, {.host_bytes = 10, .gpu = {8, true}});
  EXPECT_EQ(Start(), "g");
  Add("bob", 'w', 1, {.host_bytes = 30, .gpu = {8, true}});
  Add("cat", 'c', 9, {.host_bytes = 25});
  EXPECT_EQ(Start(), "cc");  // A third would take host memory that `w` needs.
  End('g');
  EXPECT_EQ(Start(), "w");
}

TEST_F(FairQueueTest, ABatchLargerThanTheBudgetStillRuns) {
  Add("ann", 'L', 2, {.host_bytes = 1000, .gpu = {1000, true}});
  EXPECT_EQ(Start(), "L");
  End('L');
  EXPECT_EQ(Start(), "L");
}

TEST_F(FairQueueTest, AnExclusiveBatchRunsAlone) {
  Add("ann", 'a', 100);
  EXPECT_EQ(Start(2), "aa");
  Add("bob", 'x', 1, {.exclusive = true});
  End('a');
  EXPECT_EQ(Start(), "");
  End('a');
  EXPECT_EQ(Start(), "x");
  End('x');
  EXPECT_EQ(Start(2), "aa");
}

TEST_F(FairQueueTest, ASpareWorkerPassesABenchmarkThatWaitsOrIsNotMeasuring) {
  constexpr auto kSpare = FairQueue::Worker::kSpare;
  Add("ann", 'a', 1);
  EXPECT_EQ(Start(), "a");
  Repeating* benchmark = Add("bob", 'b', 1, {.exclusive = true});
  Add("cat", 'c', 2);
  EXPECT_EQ(Start(), "");
  EXPECT_EQ(Start(9, kSpare), "c");
  End('c');
  End('a');
  EXPECT_EQ(Start(), "b");
  EXPECT_EQ(Start(9, kSpare), "");
  benchmark->is_measuring = false;
  EXPECT_EQ(Start(), "");
  EXPECT_EQ(Start(9, kSpare), "c");
}

TEST_F(FairQueueTest, AWithdrawnTaskEndsWithItsLastRunningBatch) {
  const Task* running = Add("ann", 'a', 100);
  EXPECT_EQ(Start(2), "aa");
  const Task* waiting = Add("ann", 'b', 100);
  EXPECT_EQ(queue_.Withdraw(waiting).get(), waiting);
  EXPECT_EQ(queue_.Withdraw(running), nullptr);
  EXPECT_EQ(Start(), "");
  EXPECT_FALSE(End('a'));
  EXPECT_TRUE(End('a'));
}

TEST_F(FairQueueTest, PositionsGiveTheOrderOfStarting) {
  const std::vector<const Task*> tasks = {Add("ann", 'a', 1), Add("ann", 'b', 1),
                                          Add("ann", 'c', 1), Add("bob", 'd', 1)};
  std::string order = "????";
  for (int i = 0; i < 4; ++i) order.at(queue_.Position(tasks[i]) - 1) = static_cast<char>('a' + i);
  EXPECT_EQ(order, "adbc");
  EXPECT_EQ(Start(), order);
  EXPECT_EQ(queue_.Position(tasks[0]), 0);
}

// Two small cards and a large one.
TEST_F(FairQueueTest, ATaskThatNeedsAGpuToItselfTakesTurnsByTime) {
  Add("ann", 'x', 100, OnAnyGpu(1, /*exclusive=*/true));
  Add("bob", 'b', 100, OnAnyGpu(1));
  EXPECT_EQ(RunInTurn(16, std::chrono::seconds(3)), "xxxxbbbbxxxxbbbb");
}

TEST_F(FairQueueTest, AProgramThatGaveWayWaitsForAsLongAsItRan) {
  Add("ann", 'p', 1, OnAnyGpu(1, /*exclusive=*/true));
  Add("bob", 'b', 100, OnAnyGpu(1));
  EXPECT_EQ(Start(1), "p");
  now_ += std::chrono::seconds(3);
  queue_.PutBack(running_.find('p')->second);
  End('p');
  EXPECT_EQ(RunInTurn(4, std::chrono::seconds(1)), "bbbp");
}

TEST(FairQueueLimitTest, OneGpuDoesNotTakeEveryWorker) {
  FairQueue queue({.host_bytes = 100, .gpu_bytes = {10, 10}, .batches_per_gpu = 2});
  queue.Add("ann", std::make_shared<Repeating>('a', 100, OnGpu(0, false)), OnGpu(0, false));
  EXPECT_TRUE(queue.Take());
  EXPECT_TRUE(queue.Take());
  EXPECT_FALSE(queue.Take());
  queue.Add("ann", std::make_shared<Repeating>('b', 0, Batch{}), OnGpu(1, false));
  EXPECT_TRUE(queue.Take());
}

class ThreeGpusTest : public FairQueueTest {
 protected:
  ThreeGpusTest() : FairQueueTest({10, 10, 30}) {}
};

TEST_F(ThreeGpusTest, EachHasItsOwnBudget) {
  Add("ann", 'a', 100, OnAnyGpu(8));
  EXPECT_EQ(Start(3), "aaa");
  EXPECT_THAT(GpusOf('a'), testing::ElementsAre(0, 1, 2));
  EXPECT_EQ(Start(), "aa");
  EXPECT_THAT(GpusOf('a'), testing::ElementsAre(0, 1, 2, 2, 2));
}

TEST_F(ThreeGpusTest, ALargeBatchWaitsForTheCardThatHoldsIt) {
  Add("ann", 'L', 2, OnAnyGpu(20));
  EXPECT_EQ(Start(), "L");
  EXPECT_THAT(GpusOf('L'), testing::ElementsAre(2));
}

TEST_F(ThreeGpusTest, OneOutOfServiceIsChosenOnlyIfAllAre) {
  in_service_ = GpuSet().set(1);
  Add("ann", 'a', 2, OnAnyGpu(1));
  EXPECT_EQ(Start(), "aa");
  EXPECT_THAT(GpusOf('a'), testing::ElementsAre(1, 1));
  in_service_.reset();
  Add("ann", 'b', 1, OnAnyGpu(1));
  EXPECT_EQ(Start(), "b");
}

TEST_F(ThreeGpusTest, AnExclusiveBatchStopsOnlyItsOwn) {
  Add("ann", 'x', 1, OnAnyGpu(1, /*exclusive=*/true));
  Add("bob", 'b', 4, OnAnyGpu(1));
  EXPECT_EQ(Start(), "xbbbb");
  EXPECT_THAT(GpusOf('b'), testing::ElementsAre(1, 1, 2, 2));
}

TEST_F(ThreeGpusTest, OneIsDrainedForAnExclusiveBatch) {
  Add("ann", 'a', 100, OnAnyGpu(1));
  EXPECT_EQ(Start(3), "aaa");
  Add("bob", 'x', 1, OnAnyGpu(1, /*exclusive=*/true));
  EXPECT_EQ(Start(4), "aaaa");
  EXPECT_EQ(GpusOf('a').count(0), 1);
  End('a');
  EXPECT_EQ(Start(1), "x");
}

TEST_F(ThreeGpusTest, AJobThatWaitsForOneDoesNotHoldUpItsOwnersOthers) {
  Add("ann", 'p', 1, OnGpu(0, /*exclusive=*/true));
  Add("ann", 'w', 1, OnGpu(0, /*exclusive=*/true));
  Add("ann", 'o', 1, OnGpu(1, /*exclusive=*/true));
  EXPECT_EQ(Start(), "po");
}

TEST_F(ThreeGpusTest, AProgramGivesWayOnlyToWorkThatNeedsItsGpu) {
  const Task* first = Add("ann", 'p', 1, OnGpu(0, /*exclusive=*/true));
  const Task* second = Add("bob", 'q', 1, OnGpu(1, /*exclusive=*/true));
  Add("cat", 'a', 2, OnAnyGpu(1));
  EXPECT_EQ(Start(), "pqaa");
  EXPECT_FALSE(queue_.KeepsOthersWaiting(first, GpuSet().set(0)));
  Add("dan", 'w', 1, OnGpu(1, /*exclusive=*/false));
  EXPECT_EQ(Start(), "");
  EXPECT_FALSE(queue_.KeepsOthersWaiting(first, GpuSet().set(0)));
  EXPECT_TRUE(queue_.KeepsOthersWaiting(second, GpuSet().set(1)));
}

}  // namespace
}  // namespace assay::daemon
