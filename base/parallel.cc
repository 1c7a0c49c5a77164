#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "base/activity.h"
#include "base/busy_core.h"
#include "base/stoppable.h"

namespace assay {
namespace {

struct SharedLoop {
  int64_t count;
  absl::FunctionRef<void(int64_t)> body;
  std::atomic<int64_t> next = 0;
  int helpers = 0;  // Guarded by the pool's mutex.

  const std::stop_token stop = CurrentStop();
  const Activity::Loop progress{count};

  // A stop only ends it early: no thread may leave while others still use the loop.
  void Work() {
    const auto take_steps = [this] {
      for (int64_t i = next++; i < count; i = next++) {
        StopPoint();
        progress.Reached(i);
        body(i);
      }
      return absl::OkStatus();
    };
    RunStoppably(stop, take_steps).IgnoreError();
  }
};

class LoopPool {
 public:
  LoopPool() {
    for (int i = 1; i < CoreCount(); ++i) std::thread([this] { Help(); }).detach();
  }

  void Run(SharedLoop& loop) {
    std::unique_lock lock(mutex_);
    loops_.push_back(&loop);
    lock.unlock();
    has_work_.notify_all();
    loop.Work();
    lock.lock();
    std::erase(loops_, &loop);
    helper_left_.wait(lock, [&] { return loop.helpers == 0; });
  }

 private:
  [[noreturn]] void Help() {
    std::unique_lock lock(mutex_);
    while (true) {
      has_work_.wait(lock, [this] { return !loops_.empty(); });
      SharedLoop* loop = loops_.front();
      ++loop->helpers;
      lock.unlock();
      loop->Work();
      lock.lock();
      std::erase(loops_, loop);
      if (--loop->helpers == 0) helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable helper_left_;
  std::vector<SharedLoop*> loops_;
};

}  // namespace

int CoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body) {
  if (count == 1) return body(0);
  SharedLoop loop{count, body};
  // A short loop runs on this thread if every core is busy: waking a helper would cost more.
  constexpr int64_t kFewSteps = 64;
  static const int cores = CoreCount();
  if (count == 0 || (count <= kFewSteps && BusyCore::count() >= cores)) {
    loop.Work();
  } else {
    static auto* const pool = new LoopPool;  // Never destroyed: its threads outlive `main`.
    pool->Run(loop);
  }
  StopPoint();
}

void ParallelBlocks(int64_t total, int64_t block,
                    absl::FunctionRef<void(int64_t begin, int64_t count)> body) {
  ParallelFor((total + block - 1) / block,
              [&](int64_t i) { body(i * block, std::min(block, total - i * block)); });
}

}  // namespace assay
