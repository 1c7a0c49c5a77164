#include "base/stoppable.h"

#include <gtest/gtest.h>

#include "base/activity.h"
#include "base/parallel.h"

namespace assay {
namespace {

TEST(StoppableTest, LeavesNestedLoopsOnEveryThread) {
  const std::stop_source source;
  bool went_on = false;
  const absl::Status status = RunStoppably(source.get_token(), [&] {
    ParallelFor(1000, [&](int64_t) {
      ParallelFor(1000, [&](int64_t) {
        source.request_stop();
        while (true) StopPoint();
      });
    });
    went_on = true;
    return absl::OkStatus();
  });
  EXPECT_TRUE(absl::IsCancelled(status));
  EXPECT_FALSE(went_on);

  std::atomic<int> steps = 0;
  ParallelFor(1000, [&](int64_t) { ++steps; });
  EXPECT_EQ(steps, 1000);
}

TEST(ActivityTest, FollowsTheOutermostLoop) {
  const Activity activity;
  Activity::Begin("a case");
  Activity::Step("counting");
  {
    const Activity::Loop outer(4);
    outer.Reached(1);
    ParallelFor(1000, [](int64_t) {});
    EXPECT_EQ(activity.Look().fraction, 0.25);
  }
  EXPECT_EQ(activity.Look().fraction, std::nullopt);
  EXPECT_EQ(activity.Look().subject, "a case");
  EXPECT_STREQ(activity.Look().step, "counting");
}

}  // namespace
}  // namespace assay
