// From a case to its one verdict: skips, retries, second runs, shrinking and expected failures.
#ifndef ASSAY_SERVER_KERNEL_TESTS_VERDICT_H_
#define ASSAY_SERVER_KERNEL_TESTS_VERDICT_H_

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// What the cases of one test learn from each other's failures. Safe to use from several threads.
class TestHistory {
 public:
  void NoteHang() { ++hangs_; }
  bool HangsTooOften() const { return hangs_ >= kMostHangs; }
  // For a failure on `crash` that came back when the case ran again.
  void NoteCrash(const v1::CaseResult& crashed, bool at_load);
  // Why a case is not worth running, after crashes on its device and in its dtype; empty if it is.
  std::string WhyItWouldCrash(const v1::CaseResult& next) const;
  // True for the first few failures of each check.
  bool ClaimShrink(CheckId check);

  static constexpr int kMostHangs = 3;
  static constexpr int kMostCrashes = 4;

 private:
  std::atomic<int> hangs_ = 0;
  mutable std::mutex mutex_;
  std::set<std::string> devices_that_do_not_load_;
  // By device and dtype, and then by the message without its figures.
  std::map<std::pair<std::string, v1::DType>, std::map<std::string, int>> crashes_;
  std::map<CheckId, int> shrinks_;
};

// Adds the verdict to `result`, which already names the case. Returns false if the job was stopped
// first.
bool ReachVerdict(Trial& trial, const Setting& setting, TestHistory& history,
                  v1::CaseResult& result);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_VERDICT_H_
