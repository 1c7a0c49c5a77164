#include "client/report/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/clock.h"
#include "base/text.h"
#include "report/format.h"

namespace assay::client {
namespace {

struct Screen {
  std::mutex mutex;
  bool bar_drawn = false;
  const Clock::time_point start = Clock::now();
  Clock::time_point last_line = start;
  int last_queue_position = 0;
  // The first errno of standard output.
  int output_error = 0;
} screen;

bool TakesEscapes(int fd) {
  const char* kind = std::getenv("TERM");
  return isatty(fd) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void NoteOutputError() {
  if (screen.output_error == 0 && std::ferror(stdout) != 0) screen.output_error = errno;
}

void Put(std::string_view text, FILE* stream) {
  std::fwrite(text.data(), 1, text.size(), stream);
  NoteOutputError();
}

void FlushOutput() {
  std::fflush(stdout);
  NoteOutputError();
}

void EraseBar() {
  if (std::exchange(screen.bar_drawn, false)) Put("\r\033[K", stderr);
}

std::string ProgressText(const Progress& progress) {
  if (progress.cancelling) return "cancelling";
  if (progress.state == v1::JOB_STATE_UNSPECIFIED) return "submitting";
  if (progress.state == v1::JOB_STATE_PREPARING) return "preparing";
  if (progress.state == v1::JOB_STATE_QUEUED && progress.queue_position > 0) {
    return fmt::format("waiting, number {} in the queue", progress.queue_position);
  }
  std::string text =
      fmt::format("{} of {}", Grouped(progress.done), Counted(progress.total, "case"));
  if (progress.failed > 0) text += fmt::format(", {} failed", Grouped(progress.failed));
  if (progress.longest_case) text += "; " + LongCaseText(*progress.longest_case);
  return text;
}

void DrawBar(const Progress& progress, std::string text) {
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  // A line that wraps could not be erased. The terminal's echo of Ctrl-C needs room too.
  const int64_t columns = std::max(1, (known ? size.ws_col : 80) - 3);
  if (std::ssize(text) > columns) text = OneLine(text, std::max<int64_t>(columns - 3, 0));
  const int64_t width = std::min<int64_t>(30, columns - std::ssize(text) - 1);
  std::string bar;
  if (progress.total > 0 && width >= 5) {
    for (int64_t cell = 0; cell < width; ++cell) {
      bar += cell < width * progress.done / progress.total ? "█" : "░";
    }
    bar = Styled(progress.failed > 0 ? Style::kRed : Style::kGreen, bar) + " ";
  }
  Put(fmt::format("\r{}{}\033[K", bar, text), stderr);
  screen.bar_drawn = true;
}

}  // namespace

std::string Styled(Style style, std::string_view text) {
  static const bool colour = [] {
    const char* refusal = std::getenv("NO_COLOR");
    return TakesEscapes(STDOUT_FILENO) && (refusal == nullptr || *refusal == '\0');
  }();
  return colour ? fmt::format("\033[{}m{}\033[0m", static_cast<int>(style), text)
                : std::string(text);
}

void Print(std::string_view text) {
  const std::lock_guard lock(screen.mutex);
  EraseBar();
  Put(text, stdout);
}

void PrintNotice(std::string_view message) {
  const std::lock_guard lock(screen.mutex);
  EraseBar();
  FlushOutput();
  Put("assay: " + Prefixed("", Printable(message)), stderr);
}

void ShowProgress(const Progress& progress) {
  using namespace std::chrono_literals;
  static const bool live = TakesEscapes(STDERR_FILENO);
  const std::lock_guard lock(screen.mutex);
  FlushOutput();
  const Clock::time_point now = Clock::now();
  const std::string text =
      fmt::format("{} ({} s)", ProgressText(progress), (now - screen.start) / 1s);
  if (live) {
    DrawBar(progress, progress.cancelling ? text + "; Ctrl-C again leaves at once" : text);
    return;
  }
  const bool moved = progress.queue_position != screen.last_queue_position;
  if (now - screen.last_line < (moved ? 1s : 10s)) return;
  screen.last_line = now;
  screen.last_queue_position = progress.queue_position;
  Put("assay: " + text + "\n", stderr);
}

void EndProgress() {
  const std::lock_guard lock(screen.mutex);
  EraseBar();
  FlushOutput();
}

absl::Status FinishOutput() {
  const std::lock_guard lock(screen.mutex);
  FlushOutput();
  // A reader such as `head` may stop when it has enough.
  if (screen.output_error == 0 || screen.output_error == EPIPE) return absl::OkStatus();
  return SystemError("cannot write to standard output", screen.output_error);
}

}  // namespace assay::client
