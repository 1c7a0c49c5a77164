// A child under watch: its output, its limits, a deadline and a stop request.
#ifndef ASSAY_SERVER_HOST_SPAWN_PROCESS_H_
#define ASSAY_SERVER_HOST_SPAWN_PROCESS_H_

#include <poll.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/host/spawn/census.h"
#include "server/host/spawn/child.h"
#include "server/host/spawn/process_limits.h"

namespace assay::host {

using OutputSink = std::function<void(std::string_view)>;

// For one thread at a time.
class Process {
 public:
  enum class Event : uint8_t { kSocket, kOutput, kExited, kDeadline, kStopped, kOverLimit };

  // `limits` is null for assay's own code. `sandboxed` says that the command is bubblewrap.
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Command& command, bool sandboxed,
                                                        const ProcessLimits* limits);
  // For a child that leads a session in which it must stay. It keeps its `parent` alive.
  static absl::StatusOr<std::unique_ptr<Process>> Adopt(std::unique_ptr<Child> child,
                                                        const ProcessLimits& limits,
                                                        std::shared_ptr<void> parent);

  // Passes output to `sink`, up to what was printed before `socket` became ready.
  Event Wait(Clock::time_point deadline, const std::stop_token& stop, const OutputSink& sink,
             pollfd socket = {-1, 0, 0});

  void Signal(int number) const { child_->Signal(number); }
  // Kills it if it still runs, and passes on the rest of its output.
  Exit End(const OutputSink& sink);

  // Resets the count of printed bytes. Up to `arena_bytes` of shared memory do not count against
  // the memory limit.
  void BeginCase(int64_t arena_bytes);
  // Measures now, unless that was done a moment ago.
  bool OverLimit();
  // Says which limit was exceeded: "used more than 8 GiB of memory (max_process_memory_bytes)".
  const std::string& excess() const { return excess_; }

  // Always 0 for assay's own code.
  int64_t CountProcesses() { return census_ ? census_->CountProcesses() : 0; }
  bool IsBusy() { return census_ && census_->IsBusy(); }

 private:
  Process() = default;
  static absl::StatusOr<std::unique_ptr<Process>> Watch(std::unique_ptr<Child> child,
                                                        bool sandboxed,
                                                        const ProcessLimits* limits);

  void ReadOutput(const OutputSink& sink);

  std::shared_ptr<void> parent_;
  std::unique_ptr<Child> child_;
  bool sandboxed_ = false;
  ProcessLimits limits_;
  std::optional<Census> census_;
  Fd stop_event_;
  bool output_open_ = true;
  int64_t printed_bytes_ = 0;
  int64_t arena_bytes_ = 0;
  Clock::time_point next_measure_;
  std::string excess_;
};

struct Completion {
  Exit exit;
  std::string output;
};

// Waits for the end, with the output capped. The errors are CANCELLED, and DEADLINE_EXCEEDED and
// RESOURCE_EXHAUSTED with messages that lack a subject: "ran for more than 5 s".
absl::StatusOr<Completion> Complete(Process& process, Seconds timeout, size_t max_output_bytes,
                                    const std::stop_token& stop);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_PROCESS_H_
