#include "server/daemon/scheduling/scheduler.h"

#include <utility>

namespace assay::daemon {
namespace {

class SingleCall final : public Task {
 public:
  SingleCall(std::function<void()> body, std::function<void()> instead)
      : body_(std::move(body)), instead_(std::move(instead)) {}

  std::optional<Batch> NextBatch() override { return std::exchange(batch_, std::nullopt); }
  bool RunBatch(const Batch& /*batch*/, std::optional<int> /*gpu*/) override {
    instead_ = nullptr;
    body_();
    return true;
  }
  void Finish() override {
    if (instead_) instead_();
  }

 private:
  std::optional<Batch> batch_ = Batch{};
  std::function<void()> body_;
  std::function<void()> instead_;
};

}  // namespace

Scheduler::Scheduler(Threads threads, const Budget& budget, std::function<GpuSet()> gpus_in_service)
    : queue_(budget), gpus_in_service_(std::move(gpus_in_service)) {
  for (int i = 0; i < threads.regular; ++i) threads_.emplace_back([this] { Work(); });
  for (int i = 0; i < threads.spare; ++i) threads_.emplace_back([this] { StandIn(); });
}

void Scheduler::Add(const std::string& owner, std::shared_ptr<Task> task) {
  const std::optional<Batch> first = task->NextBatch();
  if (!first) return task->Finish();
  {
    const std::lock_guard lock(mutex_);
    queue_.Add(owner, std::move(task), *first);
  }
  changed_.notify_one();
}

std::shared_ptr<Task> Scheduler::Post(const std::string& owner, std::function<void()> body,
                                      std::function<void()> instead) {
  auto task = std::make_shared<SingleCall>(std::move(body), std::move(instead));
  Add(owner, task);
  return task;
}

void Scheduler::Withdraw(const Task* task) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Task> over = queue_.Withdraw(task);
  lock.unlock();
  changed_.notify_one();  // It may have been holding memory back.
  if (over) over->Finish();
}

int Scheduler::Position(const Task* task) const {
  const std::lock_guard lock(mutex_);
  return queue_.Position(task);
}

bool Scheduler::KeepsOthersWaiting(const Task* task, GpuSet gpus) const {
  const std::lock_guard lock(mutex_);
  return queue_.KeepsOthersWaiting(task, gpus);
}

void Scheduler::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  stand_in_.notify_all();
  threads_.clear();
}

void Scheduler::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::optional<FairQueue::Grant> grant = queue_.Take(gpus_in_service_(), Clock::now());
    if (!grant) {
      changed_.wait(lock);
      continue;
    }
    ++busy_regulars_;
    last_regular_start_ = grant->started;
    Run(*grant, lock);
    --busy_regulars_;
  }
}

// It polls, because a stall is the absence of events.
void Scheduler::StandIn() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const Clock::time_point now = Clock::now();
    const bool stalled = busy_regulars_ > 0 && now - last_regular_start_ >= kStall;
    const std::optional<FairQueue::Grant> grant =
        stalled ? queue_.Take(gpus_in_service_(), now, FairQueue::Worker::kSpare) : std::nullopt;
    if (grant) {
      Run(*grant, lock);
    } else {
      stand_in_.wait_for(lock, kStall);
    }
  }
}

void Scheduler::Run(const FairQueue::Grant& grant, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  changed_.notify_one();  // Each thread that finds work wakes one more.
  const bool done = grant.task->RunBatch(grant.batch, grant.gpu);
  lock.lock();
  if (!done) queue_.PutBack(grant);
  // A spare thread may not take the work for which this makes room.
  if (grant.worker == FairQueue::Worker::kSpare) changed_.notify_one();
  if (std::shared_ptr<Task> over = queue_.Release(grant, Clock::now())) {
    lock.unlock();
    changed_.notify_one();
    std::exchange(over, nullptr)->Finish();
    lock.lock();
  }
}

}  // namespace assay::daemon
