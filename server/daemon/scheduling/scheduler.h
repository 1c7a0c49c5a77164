// Threads that run tasks in the order that a fair queue gives.
#ifndef ASSAY_SERVER_DAEMON_SCHEDULING_SCHEDULER_H_
#define ASSAY_SERVER_DAEMON_SCHEDULING_SCHEDULER_H_

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/daemon/scheduling/fair_queue.h"
#include "server/daemon/scheduling/task.h"

namespace assay::daemon {

// Safe to use from several threads, and from its own tasks.
class Scheduler {
 public:
  struct Threads {
    int regular;
    // These work only once the regular ones have started no batch for `kStall`.
    int spare = 0;
  };
  static constexpr Seconds kStall{0.25};

  // `gpus_in_service` is called under the scheduler's lock.
  explicit Scheduler(
      Threads threads, const Budget& budget = {},
      std::function<GpuSet()> gpus_in_service = [] { return GpuSet().set(); });
  ~Scheduler() { Stop(); }

  void Add(const std::string& owner, std::shared_ptr<Task> task);
  // Adds a task of one batch. If it is withdrawn before it starts, `instead` is called.
  std::shared_ptr<Task> Post(const std::string& owner, std::function<void()> body,
                             std::function<void()> instead = nullptr);
  // Starts no more batches of a task. If none is running, it finishes on the caller's thread.
  void Withdraw(const Task* task);
  // See `FairQueue::Position`.
  int Position(const Task* task) const;
  // See `FairQueue::KeepsOthersWaiting`.
  bool KeepsOthersWaiting(const Task* task, GpuSet gpus) const;

  // Waits for the batches that are running. Tasks with batches left never finish.
  void Stop();

 private:
  void Work();
  void StandIn();
  // Unlocks while the batch runs.
  void Run(const FairQueue::Grant& grant, std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable stand_in_;
  FairQueue queue_;
  const std::function<GpuSet()> gpus_in_service_;
  bool stopping_ = false;
  int busy_regulars_ = 0;

  Clock::time_point last_regular_start_;
  std::vector<std::jthread> threads_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_SCHEDULING_SCHEDULER_H_
