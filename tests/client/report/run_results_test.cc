#include "report/run_results.h"

#include "base/no_room.h"
#include "tests/client/report/from_text.h"

namespace assay::client {
namespace {

int StatusAfter(const std::string& counts, bool cancelled = false,
                const absl::Status& problem = {}) {
  RunResults run;
  run.counts = FromText<v1::Counts>(counts);
  run.cancelled = cancelled;
  run.AddProblem(problem);
  return ExitStatus(run);
}

TEST(ExitStatus, FollowsFromTheCounts) {
  EXPECT_EQ(StatusAfter("passed: 1 skipped: 9"), 0);
  EXPECT_EQ(StatusAfter("passed: 1 failed: 1"), 1);
  EXPECT_EQ(StatusAfter("passed: 1 flaky: 1"), 1);
  EXPECT_EQ(StatusAfter("passed: 1 errors: 1"), 3);
  EXPECT_EQ(StatusAfter("passed: 1 skipped: 1 required_device_missing: 1"), 3);
  EXPECT_EQ(StatusAfter("skipped: 4"), 5);
  EXPECT_EQ(StatusAfter(""), 5);
}

TEST(ExitStatus, RanksUsageThenFailureThenServiceThenCancelling) {
  EXPECT_EQ(StatusAfter("failed: 1 errors: 1", true, InvalidArgument("bad")), 2);
  EXPECT_EQ(StatusAfter("failed: 1 errors: 1", true, Unavailable("gone")), 1);
  EXPECT_EQ(StatusAfter("passed: 1", true, Unavailable("gone")), 3);
  EXPECT_EQ(StatusAfter("passed: 1", true), 130);
  EXPECT_EQ(StatusAfter("skipped: 1", true), 130);
}

TEST(ExitStatus, BlamesTheSuiteForItsSizeButNotForABusyHost) {
  EXPECT_EQ(ExitStatus(ResourceExhausted("a case of 1 TiB is past max_case_bytes")), 2);
  EXPECT_EQ(ExitStatus(NoRoom("'ci' has reached max_jobs_per_owner")), 3);
  EXPECT_EQ(ExitStatus(WithContext(NoRoom("the disk is full"), "cannot upload a")), 3);
  EXPECT_EQ(ExitStatus(SystemError("cannot make a socket", EMFILE)), 3);
  EXPECT_EQ(ExitStatus(Unauthenticated("no token")), 3);
}

TEST(SummaryLine, CountsFlakyAsFailedAndNamesErrorsOnlyIfThereAreAny) {
  EXPECT_EQ(SummaryLine(FromText<v1::Counts>("passed: 12000 failed: 1 flaky: 2")),
            "12000 passed, 3 failed, 0 skipped");
  EXPECT_EQ(SummaryLine(FromText<v1::Counts>("skipped: 2 errors: 1")),
            "0 passed, 0 failed, 2 skipped, 1 errors");
}

}  // namespace
}  // namespace assay::client
