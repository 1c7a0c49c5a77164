#include "server/daemon/stop_signal.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace assay::daemon {
namespace {

int signal_pipe = -1;

void NoteSignal(int /*signal*/) {
  const int saved = errno;
  [[maybe_unused]] const ssize_t written = write(signal_pipe, "", 1);
  errno = saved;
}

// Signals are ignored through an empty handler, because children would inherit SIG_IGN or a blocked
// mask.
void DropSignal(int /*signal*/) {}

void HandleSignal(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

absl::StatusOr<StopSignal> StopSignal::Install(bool is_private) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return SystemError("cannot make a pipe");
  signal_pipe = ends[1];
  HandleSignal(SIGTERM, NoteSignal);
  HandleSignal(SIGINT, is_private ? DropSignal : NoteSignal);
  // People send SIGHUP to make a daemon reload its files, which this one does by itself.
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) HandleSignal(signal, DropSignal);
  return StopSignal(Fd(ends[0]), is_private);
}

bool StopSignal::Wait(std::chrono::milliseconds patience) const {
  std::array<pollfd, 2> sources = {
      {{signals_.get(), POLLIN, 0}, {watch_input_ ? STDIN_FILENO : -1, POLLIN, 0}}};
  poll(sources.data(), sources.size(), static_cast<int>(patience.count()));
  std::array<char, 4096> bytes;
  if (read(signals_.get(), bytes.data(), 1) == 1) return true;
  return sources[1].revents != 0 && read(STDIN_FILENO, bytes.data(), bytes.size()) <= 0;
}

}  // namespace assay::daemon
