#include "server/host/compile/compiler_slots.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <thread>

namespace assay::host {
namespace {

class CompilerSlotsTest : public testing::Test {
 protected:
  // Asks for a slot, and holds it until `End(name)`.
  void Ask(char name, const std::string& owner, int job) {
    const int claims = slots_.claims();
    threads_[name] = std::jthread([=, this](const std::stop_token& stop) {
      slots_.Run({owner, &jobs_[job]}, stop, [&] {
        std::unique_lock lock(mutex_);
        started_ += name;
        changed_.notify_all();
        changed_.wait(lock, stop, [] { return false; });
      });
    });
    while (slots_.claims() == claims) std::this_thread::yield();
  }

  void End(char name) { threads_.erase(name); }

  std::string Started(size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return started_.size() >= count; });
    std::ranges::sort(started_);
    return started_;
  }

 private:
  CompilerSlots slots_{2};
  std::array<int, 4> jobs_ = {};
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string started_;
  std::map<char, std::jthread> threads_;
};

TEST_F(CompilerSlotsTest, EachOwnerGetsOneSpareAndThenTheFirstFreeSlot) {
  for (const char name : {'a', 'b', 'c'}) Ask(name, "ann", 0);
  Ask('d', "ann", 1);
  Ask('e', "ann", 2);
  Ask('x', "bob", 3);
  Ask('y', "bob", 3);
  EXPECT_EQ(Started(4), "abdx");
  End('a');
  EXPECT_EQ(Started(5), "abdxy");
  End('y');
  EXPECT_EQ(Started(6), "abdexy");
}

}  // namespace
}  // namespace assay::host
