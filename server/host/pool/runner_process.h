// One `assay-runner`, from the daemon's end of its socket.
#ifndef ASSAY_SERVER_HOST_POOL_RUNNER_PROCESS_H_
#define ASSAY_SERVER_HOST_POOL_RUNNER_PROCESS_H_

#include <array>
#include <memory>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "server/host/pool/runner_setup.h"
#include "server/host/pool/sanitizer_report.h"
#include "server/host/spawn/capped_output.h"
#include "server/host/spawn/spawner.h"
#include "server/workload/runners.h"

namespace assay::host {

// For one thread at a time.
class RunnerProcess {
 public:
  // Adds the socket and the arena to `spawn`, and waits for the runner's greeting. No kernel has
  // run by then, so any error is the service's fault.
  static absl::StatusOr<std::unique_ptr<RunnerProcess>> Start(const Spawner& spawner,
                                                              SpawnRequest spawn, int arena_fd,
                                                              const std::stop_token& stop);
  // The same for one that `start` makes from those two descriptors.
  static absl::StatusOr<std::unique_ptr<RunnerProcess>> Start(
      absl::FunctionRef<absl::StatusOr<std::unique_ptr<Process>>(std::vector<int> fds)> start,
      const ProcessLimits& limits, int arena_fd, const std::stop_token& stop);

  const wire::Hello& hello() const { return hello_; }

  // As `Runner::Run`. The process is ended unless it can take another request.
  absl::StatusOr<Observation> Exchange(wire::Request& request, Seconds timeout, Sanitizer sanitizer,
                                       const std::stop_token& stop);

  bool ended() const { return ended_; }
  // It is alive and within its limits, and has sent nothing since its last reply.
  bool Quiet();
  // Whether a moment comes, within `patience`, at which none of its threads wants a core.
  bool Rests(Seconds patience, const std::stop_token& stop);
  void End();

 private:
  explicit RunnerProcess(const ProcessLimits& limits)
      : compile_time_(limits.max_compile_seconds),
        output_(limits.max_output_bytes),
        sink_([this](std::string_view bytes) {
          output_(bytes);
          if (sanitized_) reports_(bytes);
        }) {}

  absl::Status Greet(const std::stop_token& stop);
  absl::Status Converse(const wire::Request& request, Seconds timeout, const std::stop_token& stop,
                        Observation& observation);
  // Nothing if the socket is closed.
  std::optional<std::string_view> Receive();
  // Gives a runner that is on its way out a moment to go. Nothing if it had to be killed.
  std::optional<Exit> AwaitExit(const std::stop_token& stop);

  uint64_t NextRequestId();

  const Seconds compile_time_;
  Fd socket_;
  std::unique_ptr<Process> process_;
  CappedOutput output_;
  bool sanitized_ = false;
  SanitizerWatch reports_;
  OutputSink sink_;
  wire::Hello hello_;
  int64_t own_processes_ = 0;
  bool ended_ = false;
  bool has_launched_ = false;
  // In this request.
  bool has_compiled_ = false;
  std::array<uint64_t, 32> request_ids_{};
  size_t request_count_ = 0;
  std::array<char, 1 << 14> received_{};
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_POOL_RUNNER_PROCESS_H_
