// The run options and test keys that pick, order and name cases, for every kind of test.
#ifndef ASSAY_SERVER_WORKLOAD_SELECTION_H_
#define ASSAY_SERVER_WORKLOAD_SELECTION_H_

#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "assay/v1/job.pb.h"
#include "base/clock.h"
#include "proto/device_id.h"
#include "server/workload/limits.h"

namespace assay {

// Mixes `text` into `seed`, in the same way on every host.
uint64_t Mix(uint64_t seed, std::string_view text);
uint64_t Mix(uint64_t seed, uint64_t number);

// Keeps a reference to `options`.
class Selection {
 public:
  explicit Selection(const v1::RunOptions& options);

  // The device that a test's `device` becomes under the `devices` option: "cuda" narrows to
  // "cuda:1" if only that is asked for. Empty if it is filtered out.
  std::vector<DeviceId> Devices(DeviceId device) const;
  // Whether a missing device must keep the run from being green. `named` says that the test asks
  // for it, or has its own code for it.
  bool Requires(bool named) const;

  // A case must pass three tests, in this order: `filters`, `shard`, and the lists of names.
  // `ordinal` counts the cases, or the batches, that passed `filters`.
  bool PassesFilters(std::string_view name) const;
  bool InShard(int64_t ordinal) const;
  bool IsListed(std::string_view name) const;
  // False if there are no filters and no lists of names, so that no name has to be made.
  bool NeedsNames() const;

  // The same order on every host, unlike std::shuffle. Does nothing without the `shuffle` option.
  template <typename List>
  void Shuffle(List& items, uint64_t salt = 0) const {
    if (!options_.shuffle()) return;
    for (size_t i = items.size(); i > 1; --i) {
      std::swap(items[i - 1], items[Mix(options_.seed() + salt, i) % i]);
    }
  }

 private:
  const v1::RunOptions& options_;
  const std::vector<DeviceId> devices_;
  absl::flat_hash_set<std::string_view, std::hash<std::string_view>, std::equal_to<>> only_;
  absl::flat_hash_set<std::string_view, std::hash<std::string_view>, std::equal_to<>> except_;
};

// The first of `selectors` that picks the case, or null.
const v1::Selector* FindSelector(const google::protobuf::RepeatedPtrField<v1::Selector>& selectors,
                                 const v1::CaseResult& result);

// Turns the verdict around, for a case that `xfail` picks.
void ApplyXfail(const v1::Selector& xfail, v1::CaseResult& result);

Seconds TimeoutOf(const v1::Test& test, const v1::RunOptions& options, const Limits& limits);

// A shell command that runs only this case. `repetition` counts from 1.
std::string ReplayCommand(const v1::Suite& suite, const v1::RunOptions& options,
                          std::string_view case_name, int repetition,
                          std::optional<int64_t> draw = std::nullopt);

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_SELECTION_H_
