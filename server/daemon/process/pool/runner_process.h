// One `assay-runner`, from the daemon's end of its socket.
#ifndef ASSAY_SERVER_DAEMON_PROCESS_POOL_RUNNER_PROCESS_H_
#define ASSAY_SERVER_DAEMON_PROCESS_POOL_RUNNER_PROCESS_H_

#include <array>
#include <memory>
#include <stop_token>

#include "server/daemon/process/spawn/capped_output.h"
#include "server/daemon/process/spawn/launcher.h"
#include "server/harness/work/runners.h"

namespace assay::daemon {

// For one thread at a time.
class RunnerProcess {
 public:
  // Adds the socket and the arena to `launch`, and waits for the runner's greeting. No kernel has
  // run by then, so any error is the service's fault.
  static absl::StatusOr<std::unique_ptr<RunnerProcess>> Start(const Launcher& launcher,
                                                              Launch launch, int arena_fd,
                                                              const std::stop_token& stop);

  const wire::Hello& hello() const { return hello_; }

  // As `harness::Runner::Run`. The process is ended unless it can take another plan.
  absl::StatusOr<harness::Observation> Exchange(wire::Plan& plan, Seconds timeout, bool sanitized,
                                                const std::stop_token& stop);

  bool ended() const { return ended_; }
  // It is alive and within its limits, and has sent nothing since its last reply.
  bool Quiet();

 private:
  explicit RunnerProcess(size_t max_output_bytes)
      : output_(max_output_bytes), sink_(std::ref(output_)) {}

  absl::Status Greet(const std::stop_token& stop);
  absl::Status Converse(const wire::Plan& plan, Seconds timeout, const std::stop_token& stop,
                        harness::Observation& observation);
  // Nothing if the socket is closed.
  std::optional<std::string_view> Receive();
  // Gives a runner that is on its way out a moment to go. Nothing if it had to be killed.
  std::optional<Exit> AwaitExit(const std::stop_token& stop);
  // compute-sanitizer reports from a process of its own, perhaps after the reply.
  void AwaitSanitizer(bool device_failed, const std::stop_token& stop);
  uint64_t NextPlanId();

  Fd socket_;
  std::unique_ptr<Process> process_;
  CappedOutput output_;
  OutputSink sink_;
  wire::Hello hello_;
  int64_t own_processes_ = 0;
  bool ended_ = false;
  std::array<uint64_t, 32> plan_ids_{};
  size_t plan_count_ = 0;
  std::array<char, 1 << 14> received_{};
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_PROCESS_POOL_RUNNER_PROCESS_H_
