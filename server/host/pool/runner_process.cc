#include "server/host/pool/runner_process.h"

#include <absl/strings/ascii.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "absl/cleanup/cleanup.h"
#include "base/text.h"
#include "server/host/pool/reply.h"

namespace assay::host {
namespace {

using Event = Process::Event;

// Making a CUDA context can take many seconds on a GPU that was asleep.
constexpr Seconds kStartTimeout(120);
constexpr Seconds kExitTimeout(5);

absl::Status Blame(Observation& observation, Observation::Ending ending, std::string cause) {
  observation.reply.Clear();
  observation.ending = ending;
  observation.cause = std::move(cause);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<RunnerProcess>> RunnerProcess::Start(const Spawner& spawner,
                                                                    SpawnRequest spawn,
                                                                    int arena_fd,
                                                                    const std::stop_token& stop) {
  const auto start = [&](std::vector<int> fds) {
    spawn.command.fds = std::move(fds);
    return spawner.Start(std::move(spawn));
  };
  return Start(start, spawner.limits(), arena_fd, stop);
}

absl::StatusOr<std::unique_ptr<RunnerProcess>> RunnerProcess::Start(
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Process>>(std::vector<int> fds)> start,
    const ProcessLimits& limits, int arena_fd, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("cannot make a socket");
  }
  Fd theirs(ends[1]);
  std::unique_ptr<RunnerProcess> runner(new RunnerProcess(limits));
  runner->socket_ = Fd(ends[0]);
  static_assert(wire::kSocketFd == 3 && wire::kArenaFd == 4);
  ASSAY_ASSIGN_OR_RETURN(runner->process_, start({theirs.get(), arena_fd}));
  theirs.Close();
  ASSAY_RETURN_IF_ERROR(runner->Greet(stop));
  runner->own_processes_ = runner->process_->CountProcesses();
  return runner;
}

absl::Status RunnerProcess::Greet(const std::stop_token& stop) {
  wire::FrameReader frames(kMaxReplyBytes);
  const auto deadline = DeadlineIn(kStartTimeout);
  while (true) {
    const Event event = process_->Wait(deadline, stop, sink_, {socket_.get(), POLLIN, 0});
    if (event == Event::kOutput) continue;
    if (event == Event::kStopped) return Cancelled("stopped");
    if (event == Event::kDeadline) return Unavailable("the runner did not start in time");
    if (event == Event::kOverLimit) return Unavailable("the runner {}", process_->excess());
    const std::optional<std::string_view> bytes = Receive();
    if (!bytes || bytes->empty()) break;
    frames.Append(*bytes);
    ASSAY_ASSIGN_OR_RETURN(const bool whole, frames.Next(hello_));
    if (!whole) continue;
    output_.Take();
    return hello_.error().empty() ? absl::OkStatus() : FailedPrecondition("{}", hello_.error());
  }
  const Exit exit = AwaitExit(stop).value_or(Exit{});
  std::string output = Printable(output_.Take());
  absl::StripAsciiWhitespace(&output);
  return Unavailable("the runner {} while it started{}{}", exit.Text(), output.empty() ? "" : ": ",
                     output);
}

std::optional<std::string_view> RunnerProcess::Receive() {
  const ssize_t size = recv(socket_.get(), received_.data(), received_.size(), MSG_DONTWAIT);
  if (size > 0) return std::string_view(received_.data(), size);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return "";
  return std::nullopt;
}

std::optional<Exit> RunnerProcess::AwaitExit(const std::stop_token& stop) {
  const auto deadline = DeadlineIn(kExitTimeout);
  Event event = Event::kOutput;
  while (event == Event::kOutput) event = process_->Wait(deadline, stop, sink_);
  const Exit exit = process_->End(sink_);
  return event == Event::kExited ? std::optional(exit) : std::nullopt;
}

uint64_t RunnerProcess::NextRequestId() {
  const size_t index = request_count_++ % request_ids_.size();
  // A request of up to 256 bytes is never cut short.
  if (index == 0) TEMP_FAILURE_RETRY(getrandom(request_ids_.data(), sizeof request_ids_, 0));
  return request_ids_[index];
}

absl::Status RunnerProcess::Converse(const wire::Request& request, Seconds timeout,
                                     const std::stop_token& stop, Observation& observation) {
  const std::string frame = wire::Frame(request);
  std::string_view unsent = frame;
  ReplyReader reader(request.id());
  // Only one of the two runs down at a time.
  Seconds run_left = timeout;
  Seconds compile_left = compile_time_;
  while (true) {
    const bool compiling = request.has_python() && reader.compiling();
    has_compiled_ = has_compiled_ || compiling;
    Seconds& left = compiling ? compile_left : run_left;
    const auto deadline = DeadlineIn(left);
    const absl::Cleanup spend = [&] { left = deadline - Clock::now(); };
    if (!unsent.empty()) {
      const ssize_t sent =
          send(socket_.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent > 0) unsent.remove_prefix(sent);
    }
    const int16_t wanted = unsent.empty() ? POLLIN : POLLIN | POLLOUT;
    const Event event = process_->Wait(deadline, stop, sink_, {socket_.get(), wanted, 0});
    if (event == Event::kOutput) continue;
    if (event == Event::kStopped) return Cancelled("stopped");
    if (event == Event::kOverLimit) {
      observation.may_be_inherited = has_launched_;
      return Blame(observation, Observation::kDied, "the kernel " + process_->excess());
    }
    const std::optional<std::string_view> bytes = Receive();
    if (!bytes || (event == Event::kExited && bytes->empty())) break;
    ASSAY_ASSIGN_OR_RETURN(const bool settled, reader.Take(*bytes, observation));
    if (settled) return absl::OkStatus();
    if (Clock::now() >= deadline) {
      return Blame(
          observation, Observation::kTimedOut,
          compiling
              ? fmt::format("compiling the kernel took more than {:g} s (max_compile_seconds)",
                            compile_time_.count())
              : fmt::format("the kernel did not finish within {:g} s", timeout.count()));
    }
  }
  if (const std::optional<Exit> exit = AwaitExit(stop)) return ObserveExit(*exit, observation);
  if (stop.stop_requested()) return Cancelled("stopped");
  return Blame(observation, Observation::kDied, "the kernel closed the runner's socket");
}

absl::StatusOr<Observation> RunnerProcess::Exchange(wire::Request& request, Seconds timeout,
                                                    Sanitizer sanitizer,
                                                    const std::stop_token& stop) {
  sanitized_ = sanitizer != Sanitizer::kNone;
  request.set_id(NextRequestId());
  process_->BeginCase(request.arena_bytes());
  Observation observation;
  const absl::Status status = Converse(request, timeout, stop, observation);
  const wire::Reply& reply = observation.reply;
  const bool replied = status.ok() && observation.ending == Observation::kReplied;
  const bool device_failed = !reply.device_error().empty();
  const bool launched = !request.launches().empty();
  const bool awaits_exit = replied && sanitized_ &&
                           (device_failed || (launched && sanitizer == Sanitizer::kReportsByExit));
  if (awaits_exit) {
    socket_.Close();
    AwaitExit(stop);
  }
  has_launched_ = has_launched_ || launched;
  observation.left_behind = reply.left_behind();
  // A compiler may keep helpers.
  if (replied && std::exchange(has_compiled_, false)) own_processes_ = process_->CountProcesses();
  // A process that the kernel left behind goes with the runner, so that none outlives its case.
  if (replied && !awaits_exit && process_->CountProcesses() > own_processes_)
    observation.left_behind = "left a process running";
  ended_ = !replied || awaits_exit || reply.retire() || device_failed ||
           !reply.load_error().empty() || !observation.left_behind.empty();
  if (ended_) process_->End(sink_);
  ASSAY_RETURN_IF_ERROR(status);

  observation.output = output_.Take();
  const SanitizerReports reports = reports_.Take();
  observation.sanitizer_warning = Printable(reports.warning);
  if (reports.checked.ok() && reports.finding.empty()) return observation;
  End();
  ASSAY_RETURN_IF_ERROR(reports.checked);
  observation.ending = Observation::kSanitizer;
  observation.cause = Printable(reports.finding);
  return observation;
}

void RunnerProcess::End() {
  ended_ = true;
  process_->End([](std::string_view) {});
}

bool RunnerProcess::Rests(Seconds patience, const std::stop_token& stop) {
  const auto deadline = DeadlineIn(patience);
  while (process_->IsBusy()) {
    if (Clock::now() >= deadline || stop.stop_requested()) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool RunnerProcess::Quiet() {
  const OutputSink discard = [](std::string_view) {};  // Output between two cases is neither's.
  return !ended_ && process_->Wait({}, {}, discard, {socket_.get(), POLLIN, 0}) == Event::kDeadline;
}

}  // namespace assay::host
