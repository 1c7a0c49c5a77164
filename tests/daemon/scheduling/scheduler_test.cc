#include "server/daemon/scheduling/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>

namespace assay::daemon {
namespace {

constexpr int64_t kBudget = 100;
constexpr int kBatches = 200;

struct Machine {
  std::atomic<int64_t> bytes = 0;
  std::atomic<int> running = 0;
};

// Its batches check, while they run, what the scheduler promises.
class Checking final : public Task {
 public:
  Checking(Machine& machine, std::latch& finished) : machine_(machine), finished_(finished) {}

  std::optional<Batch> NextBatch() override {
    return next_ < kBatches ? std::optional(BatchAt(next_++)) : std::nullopt;
  }

  bool RunBatch(const Batch& batch, std::optional<int> /*gpu*/) override {
    ++machine_.running;
    EXPECT_LE(machine_.bytes += batch.host_bytes, kBudget);
    std::this_thread::yield();
    EXPECT_TRUE(!batch.exclusive || machine_.running == 1);
    EXPECT_EQ(finishes, 0);
    ++runs[batch.index];
    machine_.bytes -= batch.host_bytes;
    --machine_.running;
    return true;
  }

  void Finish() override {
    ++finishes;
    finished_.count_down();
  }

  // Not atomic, so that ThreadSanitizer sees any lack of order.
  std::vector<int> runs = std::vector<int>(kBatches);
  int finishes = 0;

 private:
  static Batch BatchAt(int64_t index) {
    return {.index = index, .host_bytes = index * 37 % kBudget, .exclusive = index % 50 == 7};
  }

  Machine& machine_;
  std::latch& finished_;
  int64_t next_ = 0;
};

TEST(SchedulerTest, RunsEachBatchOnceWhileTasksComeAndGo) {
  constexpr int kTasks = 24;
  Machine machine;
  std::latch finished(kTasks);
  std::vector<std::shared_ptr<Checking>> tasks(kTasks);
  Scheduler scheduler({6}, {.host_bytes = kBudget});
  {
    std::vector<std::jthread> submitters;
    for (int i = 0; i < kTasks; ++i) {
      tasks[i] = std::make_shared<Checking>(machine, finished);
      submitters.emplace_back([&, i] {
        scheduler.Add("owner" + std::to_string(i % 5), tasks[i]);
        EXPECT_LE(scheduler.Position(tasks[i].get()), kTasks);
        if (i % 3 == 0) scheduler.Withdraw(tasks[i].get());
      });
    }
  }
  finished.wait();
  for (int i = 0; i < kTasks; ++i) {
    EXPECT_EQ(tasks[i]->finishes, 1);
    EXPECT_LE(std::ranges::max(tasks[i]->runs), 1);
    EXPECT_TRUE(i % 3 == 0 || std::ranges::min(tasks[i]->runs) == 1);
  }
}

TEST(SchedulerTest, UsesEveryThread) {
  std::latch together(5);
  std::atomic<int> met = 0;
  Scheduler scheduler({4});
  for (int i = 0; i < 4; ++i) {
    scheduler.Post("ann", [&] {
      together.arrive_and_wait();
      ++met;
    });
  }
  together.arrive_and_wait();
  scheduler.Stop();
  EXPECT_EQ(met, 4);
}

TEST(SchedulerTest, AWithdrawnPostRunsItsAlternative) {
  std::latch release(1);
  Scheduler scheduler({1});
  scheduler.Post("ann", [&] { release.wait(); });
  std::string ran;
  const auto task = scheduler.Post("ann", [&] { ran += "body"; }, [&] { ran += "instead"; });
  scheduler.Withdraw(task.get());
  release.count_down();
  scheduler.Stop();
  EXPECT_EQ(ran, "instead");
}

}  // namespace
}  // namespace assay::daemon
