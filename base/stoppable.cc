#include "base/stoppable.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "base/status.h"

namespace assay {
namespace {

struct Stopped {};

thread_local const std::stop_token* current_stop = nullptr;

}  // namespace

absl::Status RunStoppably(const std::stop_token& stop, absl::FunctionRef<absl::Status()> work) {
  const absl::Cleanup restore = [outer = std::exchange(current_stop, &stop)] {
    current_stop = outer;
  };
  try {
    return work();
  } catch (const Stopped&) {
    return Cancelled("stopped");
  }
}

void StopPoint() {
  if (current_stop != nullptr && current_stop->stop_requested()) throw Stopped();
}

std::stop_token CurrentStop() {
  return current_stop != nullptr ? *current_stop : std::stop_token();
}

}  // namespace assay
