// What a thread is doing, for other threads to show.
#ifndef ASSAY_BASE_ACTIVITY_H_
#define ASSAY_BASE_ACTIVITY_H_

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"

namespace assay {

// The static methods speak for the calling thread, and do nothing if it has no activity.
class Activity {
 public:
  struct View {
    std::string subject;
    const char* step;
    Seconds elapsed;
    // Of the parallel loop that is running, if one is.
    std::optional<double> fraction;
  };

  // It is the calling thread's for as long as it lives.
  Activity();
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity();

  static void Begin(const std::string& subject);
  // `step` must be a literal.
  static void Step(const char* step);

  View Look() const;

  // Counts the steps of the outermost parallel loop.
  class Loop {
   public:
    explicit Loop(int64_t steps);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    // From any thread.
    void Reached(int64_t step) const {
      if (activity_ != nullptr) activity_->steps_done_.store(step, std::memory_order_relaxed);
    }

   private:
    Activity* activity_ = nullptr;
  };

 private:
  mutable std::mutex mutex_;
  std::string subject_;
  Stopwatch watch_;
  std::atomic<const char*> step_ = "";
  std::atomic<int64_t> steps_ = 0;
  std::atomic<int64_t> steps_done_ = 0;
};

}  // namespace assay

#endif  // ASSAY_BASE_ACTIVITY_H_
