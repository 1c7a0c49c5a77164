#include "server/daemon/scheduling/fair_queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace assay::daemon {

int FairQueue::Entry::Rank(Clock::time_point now) const {
  if (!next->gpu.exclusive) return 0;
  if (now < last_until) return +1;
  return held.count() > 0 ? -1 : 0;
}

bool FairQueue::Owner::MayTakeSpare() const {
  const auto holds_several = [](const Entry& entry) { return entry.claim.running > 1; };
  return !has_spare && (claim.running == 0 || std::ranges::any_of(entries, holds_several));
}

void FairQueue::Add(const std::string& owner, std::shared_ptr<Task> task, Batch first) {
  const Claim claim = {.waiting_since = ++tick_};
  const auto found = owners_.try_emplace(owner, Owner{{}, claim}).first;
  std::list<Entry>& entries = found->second.entries;
  const auto entry = entries.insert(entries.end(), {std::move(task), WithinBudget(first), claim});
  places_[entry->task.get()] = {found, entry};
}

std::optional<FairQueue::Grant> FairQueue::Take(GpuSet in_service, Clock::time_point now,
                                                Worker worker) {
  in_service_ = in_service;
  if (exclusive_ != nullptr && (worker == Worker::kRegular || exclusive_->NeedsQuiet()))
    return std::nullopt;
  FindCandidates(worker);
  int64_t host_free = host_budget_ - host_used_;
  // With the first in line counted as running, once it is known not to fit.
  std::optional<GpuLedger> held_back;
  // A heap, because the first nearly always starts, and sorting the rest would be wasted.
  const auto goes_later = [now](const Place& a, const Place& b) {
    return std::tuple(a.entry->Rank(now), a.owner->second.claim, a.entry->claim) >
           std::tuple(b.entry->Rank(now), b.owner->second.claim, b.entry->claim);
  };
  std::ranges::make_heap(candidates_, goes_later);
  for (; !candidates_.empty(); candidates_.pop_back()) {
    std::ranges::pop_heap(candidates_, goes_later);
    const Place& place = candidates_.back();
    const Batch& batch = *place.entry->next;
    if (batch.exclusive && running_ > 0) return std::nullopt;
    const GpuLedger& gpus = held_back ? *held_back : gpus_;
    const std::optional<int> gpu = gpus.Choose(batch.gpu, in_service);
    if (batch.host_bytes <= host_free && gpus.HasRoom(batch.gpu, gpu))
      return Start(place, gpu, now, worker);
    // Only the first in line holds anything back: each of the others will be first in its turn.
    if (held_back) continue;
    held_back.emplace(gpus_).Account(batch.gpu, gpu, +1);
    host_free = std::max<int64_t>(host_free - batch.host_bytes, 0);
  }
  return std::nullopt;
}

void FairQueue::PutBack(const Grant& grant) {
  Entry& entry = *places_.at(grant.task).entry;
  if (entry.withdrawn) return;
  if (entry.next) entry.later.push_back(*entry.next);
  entry.next = grant.batch;
  entry.gave_way = true;
}

std::shared_ptr<Task> FairQueue::Release(const Grant& grant, Clock::time_point now) {
  const Place place = places_.at(grant.task);
  Account(place, grant, -1);
  Entry& entry = *place.entry;
  if (grant.batch.gpu.exclusive && !grant.batch.gpu.empty()) entry.held += now - grant.started;
  if (std::exchange(entry.gave_way, false) || entry.held >= kGpuTurn) {
    entry.last_until = std::max(entry.last_until, now + std::exchange(entry.held, {}));
  }
  return RemoveIfOver(place);
}

std::shared_ptr<Task> FairQueue::Withdraw(const Task* task) {
  const auto found = places_.find(task);
  if (found == places_.end()) return nullptr;
  found->second.entry->next.reset();
  found->second.entry->withdrawn = true;
  return RemoveIfOver(found->second);
}

int FairQueue::Position(const Task* task) const {
  const auto found = places_.find(task);
  if (found == places_.end() || found->second.entry->started) return 0;
  const auto waits = [](const Entry& entry) { return !entry.started; };
  Owner& mine = found->second.owner->second;
  const int64_t rounds = std::count_if(mine.entries.begin(), found->second.entry, waits);
  // Owners take turns, so each other one starts a task for each of mine that is ahead.
  int64_t ahead = 0;
  for (const auto& [name, owner] : owners_) {
    const int64_t turns = rounds + (owner.claim < mine.claim ? 1 : 0);
    ahead += std::min<int64_t>(turns, std::ranges::count_if(owner.entries, waits));
  }
  return static_cast<int>(ahead + 1);
}

bool FairQueue::KeepsOthersWaiting(const Task* task, GpuSet gpus) const {
  const Place& mine = places_.at(task);
  return std::ranges::any_of(places_, [&](const auto& task_and_place) {
    const Place& other = task_and_place.second;
    if (task_and_place.first == task || !other.entry->next) return false;
    const GpuNeed& need = other.entry->next->gpu;
    if (!gpus_.HasRoom(need, gpus_.Choose(need, in_service_))) {
      const bool could_use_mine = need.any ? gpus.any() : (need.named & gpus).any();
      if (!could_use_mine) return false;
      if (other.entry->running_on_gpu == 0) return true;
    }
    if (other.owner == mine.owner) return other.entry->claim.running < mine.entry->claim.running;
    return other.owner->second.claim.running < mine.owner->second.claim.running;
  });
}

std::optional<Batch> FairQueue::WithinBudget(std::optional<Batch> batch) const {
  if (batch) batch->host_bytes = std::min(batch->host_bytes, host_budget_);
  return batch;
}

void FairQueue::FindCandidates(Worker worker) {
  candidates_.clear();
  for (const auto& [task, place] : places_) {
    if (!place.entry->next) continue;
    if (worker == Worker::kRegular ||
        (place.entry->claim.running == 0 && !place.entry->next->exclusive &&
         place.owner->second.MayTakeSpare())) {
      candidates_.push_back(place);
    }
  }
}

FairQueue::Grant FairQueue::Start(const Place& place, std::optional<int> gpu, Clock::time_point now,
                                  Worker worker) {
  Entry& entry = *place.entry;
  const Grant grant = {entry.task.get(), *entry.next, gpu, now, worker};
  entry.started = true;
  if (entry.later.empty()) {
    entry.next = WithinBudget(entry.task->NextBatch());
  } else {
    entry.next = entry.later.back();
    entry.later.pop_back();
  }
  Account(place, grant, +1);
  return grant;
}

// `sign` is +1 when the batch starts, and -1 when it ends.
void FairQueue::Account(const Place& place, const Grant& grant, int sign) {
  const Batch& batch = grant.batch;
  for (Claim* claim : {&place.owner->second.claim, &place.entry->claim}) {
    *claim = {claim->running + sign, ++tick_};
  }
  running_ += sign;
  if (grant.worker == Worker::kSpare) place.owner->second.has_spare = sign > 0;
  if (!batch.gpu.empty()) place.entry->running_on_gpu += sign;
  host_used_ += sign * batch.host_bytes;
  gpus_.Account(batch.gpu, grant.gpu, sign);
  if (batch.exclusive) exclusive_ = sign > 0 ? grant.task : nullptr;
}

std::shared_ptr<Task> FairQueue::RemoveIfOver(Place place) {
  if (place.entry->next || place.entry->claim.running > 0) return nullptr;
  std::shared_ptr<Task> task = std::move(place.entry->task);
  places_.erase(task.get());
  place.owner->second.entries.erase(place.entry);
  if (place.owner->second.entries.empty()) owners_.erase(place.owner);
  return task;
}

}  // namespace assay::daemon
