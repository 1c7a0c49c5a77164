#include "base/activity.h"

#include <algorithm>

namespace assay {
namespace {

thread_local Activity* current_activity = nullptr;

}  // namespace

Activity::Activity() { current_activity = this; }
Activity::~Activity() { current_activity = nullptr; }

void Activity::Begin(const std::string& subject) {
  if (current_activity == nullptr) return;
  const std::lock_guard lock(current_activity->mutex_);
  current_activity->subject_ = subject;
  current_activity->watch_ = {};
}

void Activity::Step(const char* step) {
  if (current_activity != nullptr) current_activity->step_.store(step, std::memory_order_relaxed);
}

Activity::View Activity::Look() const {
  const std::lock_guard lock(mutex_);
  View view = {subject_, step_, watch_.Elapsed(), std::nullopt};
  if (const int64_t steps = steps_; steps > 0) {
    view.fraction = std::min(static_cast<double>(steps_done_) / static_cast<double>(steps), 1.0);
  }
  return view;
}

Activity::Loop::Loop(int64_t steps) {
  if (current_activity == nullptr || current_activity->steps_ > 0) return;
  activity_ = current_activity;
  Reached(0);
  activity_->steps_ = steps;
}

Activity::Loop::~Loop() {
  if (activity_ != nullptr) activity_->steps_ = 0;
}

}  // namespace assay
