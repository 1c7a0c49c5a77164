// Shares the compilers between owners, and between an owner's jobs.
#ifndef ASSAY_SERVER_HOST_COMPILE_COMPILER_SLOTS_H_
#define ASSAY_SERVER_HOST_COMPILE_COMPILER_SLOTS_H_

#include <absl/functional/function_ref.h>

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>

namespace assay::host {

// A free slot goes to the owner who holds the fewest, and then to the job that does. A compiler may
// run for minutes, so each owner may also have one spare slot, for a job that holds none. Safe to
// use from several threads.
class CompilerSlots {
 public:
  static constexpr int kSpares = 8;

  struct Party {
    std::string owner;
    // Tells the owner's jobs apart.
    const void* job;
  };

  explicit CompilerSlots(int slots) : slots_(slots) {}

  // Calls `work` in a slot. False if it was stopped before it got one.
  bool Run(const Party& party, const std::stop_token& stop, absl::FunctionRef<void()> work);

  // Those that hold a slot or wait for one.
  int claims() const;

 private:
  struct Claim {
    enum State : uint8_t { kWaiting, kRegular, kSpare };
    const Party& party;
    State state = kWaiting;
  };

  // The slots that the claim's owner and its job hold.
  std::pair<int, int> HeldBeside(const Claim& claim) const;
  int Count(Claim::State state) const;
  void Grant();

  const int slots_;
  mutable std::mutex mutex_;
  std::condition_variable_any granted_;
  // Oldest first.
  std::list<Claim> claims_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_COMPILER_SLOTS_H_
