// Decides whose batch runs next. It has no threads and no clock.
#ifndef ASSAY_SERVER_DAEMON_SCHEDULING_FAIR_QUEUE_H_
#define ASSAY_SERVER_DAEMON_SCHEDULING_FAIR_QUEUE_H_

#include <compare>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/clock.h"
#include "server/daemon/scheduling/gpu_ledger.h"
#include "server/daemon/scheduling/task.h"

namespace assay::daemon {

// The owner with the fewest batches running goes first, and of those the one who has waited
// longest. So an owner of slow batches cannot come to hold every worker. An owner's tasks share in
// the same way.
//
// A batch that does not fit in the budget keeps its place, and those behind it may start only with
// memory and GPUs that it will not need. One that is larger than the whole budget runs when it can
// have all.
//
// Handing a GPU to or from a task that needs it to itself costs new CUDA contexts, so such a task
// takes turns by time. It goes first for `kGpuTurn`, or until it gives way, and then last for as
// long.
//
// Batches that never end would still hold every worker, so there are spare ones. An owner may have
// one of those, for a task with nothing running, if they have nothing else running or one of their
// other tasks holds several workers. A spare one also passes a batch that waits to have the host to
// itself, and runs beside one that has it but is not measuring.
class FairQueue {
 public:
  static constexpr Seconds kGpuTurn{10};

  enum class Worker : uint8_t { kRegular, kSpare };

  struct Grant {
    Task* task;
    Batch batch;
    // For a batch that needs any GPU.
    std::optional<int> gpu = {};
    Clock::time_point started = {};
    Worker worker = Worker::kRegular;
  };

  explicit FairQueue(const Budget& budget) : host_budget_(budget.host_bytes), gpus_(budget) {}

  void Add(const std::string& owner, std::shared_ptr<Task> task, Batch first);
  // A batch that may start now. It gets a GPU that is out of service only if all are.
  std::optional<Grant> Take(GpuSet in_service = GpuSet().set(), Clock::time_point now = {},
                            Worker worker = Worker::kRegular);

  // Has a batch run again, unless its task was withdrawn. Call it before `Release`.
  void PutBack(const Grant& grant);

  // These two give the task back if that was the end of it.
  std::shared_ptr<Task> Release(const Grant& grant, Clock::time_point now = {});
  std::shared_ptr<Task> Withdraw(const Task* task);

  // From 1, among the tasks that have yet to start a batch. 0 for any other.
  int Position(const Task* task) const;
  // Whether another task would go first if a batch of `task` that runs on `gpus` ended now.
  bool KeepsOthersWaiting(const Task* task, GpuSet gpus) const;

 private:
  // The least goes first.
  struct Claim {
    int running = 0;
    int64_t waiting_since = 0;
    std::strong_ordering operator<=>(const Claim&) const = default;
  };
  struct Entry {
    std::shared_ptr<Task> task;
    std::optional<Batch> next;
    Claim claim;
    bool started = false;
    bool withdrawn = false;
    int running_on_gpu = 0;
    // For how long it has had GPUs to itself in this turn.
    Clock::duration held = {};
    bool gave_way = false;
    Clock::time_point last_until = {};
    // They follow `next`, the last one first.
    std::vector<Batch> later = {};

    // -1 if it goes first, +1 if it goes last, and otherwise 0.
    int Rank(Clock::time_point now) const;
  };
  struct Owner {
    std::list<Entry> entries;
    Claim claim;
    bool has_spare = false;

    bool MayTakeSpare() const;
  };
  struct Place {
    std::map<std::string, Owner>::iterator owner;
    std::list<Entry>::iterator entry;
  };

  std::optional<Batch> WithinBudget(std::optional<Batch> batch) const;
  void FindCandidates(Worker worker);
  Grant Start(const Place& place, std::optional<int> gpu, Clock::time_point now, Worker worker);
  void Account(const Place& place, const Grant& grant, int sign);
  std::shared_ptr<Task> RemoveIfOver(Place place);

  const int64_t host_budget_;
  int64_t host_used_ = 0;
  GpuLedger gpus_;
  // As of the last `Take`.
  GpuSet in_service_;
  int running_ = 0;
  // The task whose running batch has the host to itself.
  const Task* exclusive_ = nullptr;
  int64_t tick_ = 0;
  std::map<std::string, Owner> owners_;
  std::unordered_map<const Task*, Place> places_;
  // The entries that have a batch to start. A member, to save an allocation.
  std::vector<Place> candidates_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_SCHEDULING_FAIR_QUEUE_H_
