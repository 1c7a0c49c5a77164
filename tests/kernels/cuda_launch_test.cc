// Runs the CUDA launchers' own code on host threads.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <vector>

#include "kernels/builtin/launch/cuda.cuh"

namespace assay::builtin {
namespace {

using ::testing::Each;

class CudaLaunchTest : public ::testing::Test {
 protected:
  CudaLaunchTest() { call_.stream = &stream_; }

  CUstream_st stream_;
  AssayCall call_ = {};
};

TEST_F(CudaLaunchTest, ForEachVisitsEachIndexOnceEvenPastTheGrid) {
  for (const int count : {1, 255, 256, 257, 2000}) {
    std::vector<float> visits(count);
    ForEach(&call_, count, [&](int64_t i) { AtomicAdd(&visits.at(i), 1.0F); });
    EXPECT_THAT(visits, Each(1)) << count;
  }
  EXPECT_EQ(stream_.operations, 5);
}

TEST_F(CudaLaunchTest, EmptyWorkLaunchesNothing) {
  ForEach(&call_, 0, [](int64_t /*i*/) { FAIL(); });
  ForEachRow(&call_, 0, 5, [](int64_t /*row*/, Team /*team*/) { FAIL(); });
  Zero(&call_, nullptr, 0);
  EXPECT_EQ(stream_.operations, 0);
}

TEST_F(CudaLaunchTest, EveryMemberGetsEachReductionOfItsRow) {
  for (const int64_t length : {0, 1, 32, 33, 100, 700}) {
    constexpr int64_t kRows = 4;
    std::vector<float> visits(kRows * length);
    std::vector<float> leaders(kRows);
    ForEachRow(&call_, kRows, length, [&](int64_t row, Team team) {
      const auto term = [&](int64_t i) { return row + i; };
      EXPECT_EQ(team.Reduce(length, int64_t{0}, term, std::plus()),
                row * length + length * (length - 1) / 2);
      team.ForEach(length, [&](int64_t i) { AtomicAdd(&visits.at(row * length + i), 1.0F); });
      team.Once([&] { AtomicAdd(&leaders.at(row), 1.0F); });
    });
    EXPECT_THAT(visits, Each(1)) << length;
    EXPECT_THAT(leaders, Each(1)) << length;
  }
}

TEST_F(CudaLaunchTest, RunsUseWholePacksWhereTheRowsAreAligned) {
  // Rows of 10 floats start on a 16-byte boundary every other time, and end in half a pack.
  alignas(kPackBytes) float x[4 * 10];
  alignas(kPackBytes) float out[4 * 12] = {};
  std::iota(std::begin(x), std::end(x), 1.0F);
  Walk<2> walk;
  walk.Add(4, {12, 10});
  walk.Add(10, {1, 1});
  ForEachRun<float>(&call_, walk, [&](const builtin::Run<2>& run) {
    MapDense(std::negate(), run.count, out + run.first[0], x + run.first[1]);
  });
  for (int row = 0; row < 4; ++row) {
    for (int i = 0; i < 12; ++i) {
      EXPECT_EQ(out[row * 12 + i], row % 2 == 0 && i < 8 ? -x[row * 10 + i] : 0) << row << " " << i;
    }
  }
}

}  // namespace
}  // namespace assay::builtin
