#include "server/host/compile/kernel_cache.h"

#include <fcntl.h>

#include <atomic>
#include <thread>
#include <vector>

#include "server/host/spawn/scratch.h"
#include "tests/support/status_matchers.h"

namespace assay::host {
namespace {

class KernelCacheTest : public testing::Test {
 protected:
  // Each call has a cache object of its own, as another daemon would.
  absl::StatusOr<CachedKernel> Get(char key) {
    const auto compile = [&]() -> absl::StatusOr<CompilerOutput> {
      ++compiles_;
      usleep(20'000);
      ASSAY_RETURN_IF_ERROR(WriteFile(folder_->path() / "built", "0123456789"));
      return CompilerOutput{Open(folder_->path() / "built", O_RDONLY).value(), "a warning"};
    };
    return Cache().Get(std::string(64, key), compile, {});
  }
  KernelCache Cache() const { return KernelCache(folder_->path() / "cache"); }

  std::unique_ptr<ScratchFolder> folder_ = ScratchFolder::Create(testing::TempDir()).value();
  std::atomic<int> compiles_ = 0;
};

TEST_F(KernelCacheTest, CompilesOnceForManyAtOnce) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([this] {
      ASSERT_OK_AND_ASSIGN(const CachedKernel kernel, Get('a'));
      EXPECT_EQ(ReadFile(kernel.library, 100).value(), "0123456789");
      EXPECT_EQ(kernel.warnings, "a warning");
    });
  }
  threads.clear();
  EXPECT_EQ(compiles_, 1);
}

TEST_F(KernelCacheTest, ExpiresNothingThatIsInUse) {
  ASSERT_OK_AND_ASSIGN(const CachedKernel used, Get('a'));
  ASSERT_OK(Get('b'));
  Cache().Expire(std::chrono::seconds(0), 1000);
  EXPECT_TRUE(Get('a').value().was_cached);
  EXPECT_FALSE(Get('b').value().was_cached);
}

TEST_F(KernelCacheTest, MakesRoomByTheLeastRecentlyUsed) {
  for (const char key : {'a', 'b', 'c', 'a'}) ASSERT_OK(Get(key));
  Cache().Expire(std::chrono::hours(1), 20);
  EXPECT_TRUE(Get('a').value().was_cached);
  EXPECT_TRUE(Get('c').value().was_cached);
  EXPECT_FALSE(Get('b').value().was_cached);
}

}  // namespace
}  // namespace assay::host
