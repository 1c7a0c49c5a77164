#include <cfenv>
#include <memory>
#include <type_traits>

#include "runner/cpu_device.h"
#include "runner/guards/float_env_guard.h"
#include "runner/guards/rng_guard.h"
#include "tests/support/status_matchers.h"

namespace assay::runner {
namespace {

static_assert(!std::is_copy_constructible_v<FloatEnvGuard>);
static_assert(!std::is_copy_constructible_v<RngGuard>);

auto IsLeak(const std::string& text) {
  return IsError(absl::StatusCode::kFailedPrecondition, text);
}

FloatEnv Rounding(int mode) {
  std::fesetround(mode);
  const FloatEnv env = CurrentFloatEnv();
  std::fesetround(FE_TONEAREST);
  return env;
}

FloatEnv Flipping(uint64_t bits) {
  return FloatEnv{static_cast<uint64_t>(DefaultFloatEnv()) ^ bits};
}

TEST(FloatEnvGuardTest, TheDefaultIsWhatAProcessStartsWith) {
  EXPECT_EQ(CurrentFloatEnv(), DefaultFloatEnv());
}

TEST(FloatEnvGuardTest, Nests) {
  const FloatEnv upward = Rounding(FE_UPWARD), downward = Rounding(FE_DOWNWARD);
  {
    ASSERT_OK_AND_ASSIGN(const FloatEnvGuard outer, FloatEnvGuard::Enter(upward));
    {
      ASSERT_OK_AND_ASSIGN(const FloatEnvGuard inner, FloatEnvGuard::Enter(downward));
      EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
      EXPECT_OK(inner.CheckLeak("it"));
      EXPECT_THAT(outer.CheckLeak("it"), IsLeak("the rounding mode (downward, was upward)"));
    }
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  }
  EXPECT_EQ(CurrentFloatEnv(), DefaultFloatEnv());
}

TEST(FloatEnvGuardTest, RestoresOnAnEarlyExit) {
  const auto leak = []() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const FloatEnvGuard guard, FloatEnvGuard::Enter(Rounding(FE_UPWARD)));
    std::fesetround(FE_TOWARDZERO);
    return guard.CheckLeak("it");
  };
  EXPECT_THAT(leak(), IsLeak("toward zero"));
  EXPECT_EQ(CurrentFloatEnv(), DefaultFloatEnv());
}

TEST(FloatEnvGuardTest, NamesEachControlThatTheProcessorHas) {
  int supported = 0;
  for (const FloatControl& control : FloatControls()) {
    absl::Status leak;
    {
      ASSERT_OK_AND_ASSIGN(const FloatEnvGuard outer, FloatEnvGuard::Enter(DefaultFloatEnv()));
      const auto inner = FloatEnvGuard::Enter(Flipping(control.mask));
      if (!inner.ok()) continue;
      leak = outer.CheckLeak("it");
    }
    EXPECT_THAT(leak, IsLeak(fmt::format("it changed {} (", control.name)));
    ++supported;
  }
  EXPECT_GE(supported, 4);
}

TEST(FloatEnvGuardTest, FlushToZeroIsTheBitThatFlushes) {
  const auto flush = std::ranges::find(FloatControls(), "flush-to-zero", &FloatControl::name);
  volatile float least_normal = 0x1p-126F;
  volatile float half = 1;
  {
    ASSERT_OK_AND_ASSIGN(const FloatEnvGuard guard, FloatEnvGuard::Enter(Flipping(flush->mask)));
    half = least_normal / 2;
  }
  EXPECT_EQ(half, 0);
  EXPECT_EQ(least_normal / 2, 0x1p-127F);
}

class RngGuardTest : public testing::Test {
 protected:
  AssayRng& state() { return *reinterpret_cast<AssayRng*>(cpu->rng().address); }

  std::unique_ptr<Device> cpu = MakeCpuDevice();
};

TEST_F(RngGuardTest, Nests) {
  ASSERT_OK_AND_ASSIGN(const RngGuard outer, RngGuard::Enter(cpu->rng(), {1, 2}));
  {
    ASSERT_OK_AND_ASSIGN(const RngGuard inner, RngGuard::Enter(cpu->rng(), {3, 4}));
    EXPECT_THAT(state(), testing::FieldsAre(3, 4));
    EXPECT_OK(inner.CheckLeak());
  }
  EXPECT_THAT(state(), testing::FieldsAre(1, 2));
  EXPECT_OK(outer.CheckLeak());
}

TEST_F(RngGuardTest, RestoresOnAnEarlyExit) {
  ASSERT_OK_AND_ASSIGN(const RngGuard outer, RngGuard::Enter(cpu->rng(), {1, 2}));
  const auto leak = [&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const RngGuard guard, RngGuard::Enter(cpu->rng(), {3, 4}));
    state().seed = 5;
    return guard.CheckLeak();
  };
  EXPECT_THAT(leak(), IsLeak("call->rng"));
  EXPECT_THAT(state(), testing::FieldsAre(1, 2));
}

}  // namespace
}  // namespace assay::runner
