#include "server/host/compile/compiler_slots.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <ranges>

namespace assay::host {

bool CompilerSlots::Run(const Party& party, const std::stop_token& stop,
                        absl::FunctionRef<void()> work) {
  std::unique_lock lock(mutex_);
  const auto claim = claims_.insert(claims_.end(), {party});
  const absl::Cleanup leave = [&] {
    if (!lock) lock.lock();
    claims_.erase(claim);
    Grant();
  };
  Grant();
  const bool granted = granted_.wait(lock, stop, [&] { return claim->state != Claim::kWaiting; });
  if (granted) {
    lock.unlock();
    work();
  }
  return granted;
}

int CompilerSlots::claims() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(claims_.size());
}

std::pair<int, int> CompilerSlots::HeldBeside(const Claim& claim) const {
  std::pair<int, int> held;
  for (const Claim& other : claims_) {
    if (other.state == Claim::kWaiting || other.party.owner != claim.party.owner) continue;
    ++held.first;
    held.second += other.party.job == claim.party.job ? 1 : 0;
  }
  return held;
}

int CompilerSlots::Count(Claim::State state) const {
  return static_cast<int>(std::ranges::count(claims_, state, &Claim::state));
}

void CompilerSlots::Grant() {
  std::vector<Claim*> waiting;
  for (Claim& claim : claims_) {
    if (claim.state == Claim::kWaiting) waiting.push_back(&claim);
  }
  std::ranges::stable_sort(waiting, {}, [this](const Claim* claim) { return HeldBeside(*claim); });
  for (Claim* claim : waiting) {
    const auto is_owners_spare = [&](const Claim& other) {
      return other.state == Claim::kSpare && other.party.owner == claim->party.owner;
    };
    if (Count(Claim::kRegular) < slots_) {
      claim->state = Claim::kRegular;
    } else if (Count(Claim::kSpare) < kSpares && HeldBeside(*claim).second == 0 &&
               std::ranges::none_of(claims_, is_owners_spare)) {
      claim->state = Claim::kSpare;
    }
  }
  granted_.notify_all();
}

}  // namespace assay::host
