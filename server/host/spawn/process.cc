#include "server/host/spawn/process.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "server/host/spawn/capped_output.h"

namespace assay::host {
namespace {

constexpr std::chrono::milliseconds kMeasureEvery(25);
constexpr int64_t kMostPrintedBytes = 256 << 20;

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Start(const Command& command, bool sandboxed,
                                                        const ProcessLimits* limits) {
  ASSAY_ASSIGN_OR_RETURN(std::unique_ptr<Child> child, Child::Spawn(command));
  return Watch(std::move(child), sandboxed, limits);
}

absl::StatusOr<std::unique_ptr<Process>> Process::Adopt(std::unique_ptr<Child> child,
                                                        const ProcessLimits& limits,
                                                        std::shared_ptr<void> parent) {
  ASSAY_ASSIGN_OR_RETURN(auto process, Watch(std::move(child), /*sandboxed=*/false, &limits));
  process->parent_ = std::move(parent);
  return process;
}

absl::StatusOr<std::unique_ptr<Process>> Process::Watch(std::unique_ptr<Child> child,
                                                        bool sandboxed,
                                                        const ProcessLimits* limits) {
  std::unique_ptr<Process> process(new Process);
  process->stop_event_ = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!process->stop_event_) return SystemError("cannot make an eventfd");
  process->child_ = std::move(child);
  process->sandboxed_ = sandboxed;
  process->next_measure_ = Clock::now() + kMeasureEvery;
  if (limits != nullptr) {
    process->limits_ = *limits;
    // Linux's own limit is set higher, so that OverLimit sees the excess first and can name it.
    process->census_.emplace(process->child_->pid(), sandboxed, 2 * limits->max_tasks);
  }
  return process;
}

Process::Event Process::Wait(Clock::time_point deadline, const std::stop_token& stop,
                             const OutputSink& sink, pollfd socket) {
  const std::stop_callback wake(stop, [this] { eventfd_write(stop_event_.get(), 1); });
  while (true) {
    if (stop.stop_requested()) return Event::kStopped;
    if (OverLimit()) return Event::kOverLimit;
    // The socket comes first: output that was written before it was ready is then seen as well.
    std::array<pollfd, 4> fds = {{socket,
                                  {output_open_ ? child_->output() : -1, POLLIN, 0},
                                  {child_->pidfd(), POLLIN, 0},
                                  {stop_event_.get(), POLLIN, 0}}};
    const auto now = Clock::now();
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(
        std::clamp<Clock::duration>(deadline - now, {}, kMeasureEvery));
    if (poll(fds.data(), fds.size(), static_cast<int>(pause.count())) < 0) continue;
    if (fds[1].revents != 0) ReadOutput(sink);
    if (fds[0].revents != 0) return Event::kSocket;
    if (fds[2].revents != 0) return Event::kExited;
    if (now >= deadline) return Event::kDeadline;
    if (fds[1].revents != 0) return Event::kOutput;
    if (eventfd_t count = 0; fds[3].revents != 0) eventfd_read(stop_event_.get(), &count);
  }
}

void Process::ReadOutput(const OutputSink& sink) {
  // Enough to empty the largest pipe, and bounded, because a writer may never pause.
  std::array<char, 1 << 16> chunk;
  for (int reads = 0; reads < 16; ++reads) {
    const ssize_t size = read(child_->output(), chunk.data(), chunk.size());
    if (size == 0) output_open_ = false;
    if (size <= 0) return;
    printed_bytes_ += size;
    sink({chunk.data(), static_cast<size_t>(size)});
  }
}

Exit Process::End(const OutputSink& sink) {
  const Exit exit = child_->End();
  ReadOutput(sink);
  // Bubblewrap passes a signal on as a shell does.
  return sandboxed_ && exit.signal == 0 ? Exit::FromShell(exit.status) : exit;
}

void Process::BeginCase(int64_t arena_bytes) {
  printed_bytes_ = 0;
  arena_bytes_ = arena_bytes;
}

bool Process::OverLimit() {
  if (!census_) return false;
  if (printed_bytes_ > kMostPrintedBytes) {
    excess_ = fmt::format("printed more than {}", BytesText(kMostPrintedBytes));
  } else if (Clock::now() >= next_measure_) {
    const Usage usage = census_->Measure();
    next_measure_ = Clock::now() + kMeasureEvery;
    const int64_t bytes =
        usage.private_bytes + std::max<int64_t>(usage.shared_bytes - arena_bytes_, 0);
    if (usage.tasks > limits_.max_tasks) {
      excess_ = fmt::format("ran more than {} processes and threads (max_tasks)",
                            Grouped(limits_.max_tasks));
    } else if (bytes > limits_.max_process_memory_bytes) {
      excess_ = fmt::format("used more than {} of memory (max_process_memory_bytes)",
                            BytesText(limits_.max_process_memory_bytes));
    }
  }
  return !excess_.empty();
}

absl::StatusOr<Completion> Complete(Process& process, Seconds timeout, size_t max_output_bytes,
                                    const std::stop_token& stop) {
  CappedOutput output(max_output_bytes);
  const OutputSink sink = std::ref(output);
  const auto deadline = DeadlineIn(timeout);
  Process::Event event = Process::Event::kOutput;
  while (event == Process::Event::kOutput) event = process.Wait(deadline, stop, sink);
  const Exit exit = process.End(sink);
  switch (event) {
    case Process::Event::kStopped:
      return Cancelled("stopped");
    case Process::Event::kDeadline:
      return DeadlineExceeded("ran for more than {:g} s", timeout.count());
    case Process::Event::kOverLimit:
      return ResourceExhausted("{}", process.excess());
    default:
      return Completion{exit, output.Take()};
  }
}

}  // namespace assay::host
