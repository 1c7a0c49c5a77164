// The statistical tests. Which of them run depends on the case alone, never on the values.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_FINDINGS_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_FINDINGS_H_

#include <string>
#include <string_view>
#include <vector>

#include "server/kernel_tests/distribution/tally.h"

namespace assay::kernel_tests {

struct Finding {
  std::string_view name;
  double value;
  double expected;
  // Minus the logarithm of a bound on the chance that a correct kernel gives a result as extreme.
  double surprise;
  // The message to report if this test fails.
  std::string complaint;
  // Set if this fault would also fail other tests. Its complaint is then preferred to theirs.
  bool is_cause = false;
};
using Findings = std::vector<Finding>;

// "fit", "tails", "mean" and "spread".
void TestFit(const Scale& scale, const CellCounts& cells, Findings& findings);
// "same_fit".
void TestSameFit(const Scale& scale, const CellCounts& first, const CellCounts& second,
                 Findings& findings);
// "new_offset", "new_seed", "neighbours", "parts", "follows_mean" and "follows_std".
void TestIndependence(const Draws& draws, const Tally& tally, Findings& findings);
// "repeated_run".
void TestRepeatedRuns(const Draws& draws, const Tally& tally, Findings& findings);
// "ties".
void TestTies(const Draws& draws, Findings& findings);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_FINDINGS_H_
