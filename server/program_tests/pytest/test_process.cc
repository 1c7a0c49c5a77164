#include "server/program_tests/pytest/test_process.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>

#include "server/host/python/stack.h"
#include "server/host/spawn/scratch.h"

namespace assay::program_tests::pytest {
namespace {

using Wake = host::Process::Event;

constexpr size_t kLongestLine = 4 << 20;
constexpr Seconds kTimeForStack(1);

absl::StatusOr<Fd> MemoryFile(const char* name, std::string_view text) {
  Fd file(memfd_create(name, MFD_CLOEXEC));
  if (!file) return host::AsServiceFault(SystemError("cannot make a memfd"));
  ASSAY_RETURN_IF_ERROR(host::AsServiceFault(WriteAll(file.get(), text)));
  return file;
}

}  // namespace

absl::StatusOr<TestProcess> TestProcess::Start(const nlohmann::json& order, Fork fork,
                                               const std::string& root, size_t max_output_bytes) {
  TestProcess started(max_output_bytes);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return host::AsServiceFault(SystemError("cannot make a socket"));
  }
  started.events_ = Fd(ends[0]);
  const Fd theirs(ends[1]);
  const std::string text = order.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  ASSAY_ASSIGN_OR_RETURN(const Fd order_file, MemoryFile("assay-order", text));
  ASSAY_ASSIGN_OR_RETURN(started.stack_, MemoryFile("assay-stack", ""));
  ASSAY_ASSIGN_OR_RETURN(started.process_,
                         fork({theirs.get(), started.stack_.get(), order_file.get()}));
  started.root_ = root;
  return started;
}

absl::StatusOr<Event> TestProcess::Next(Clock::time_point deadline, Seconds allowed,
                                        const std::stop_token& stop) {
  size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    Wake wake = process_->Wait(deadline, stop, std::ref(output_), {events_.get(), POLLIN, 0});
    if (wake == Wake::kSocket && Clock::now() > deadline + kTimeForStack) wake = Wake::kDeadline;
    if (wake != Wake::kSocket && wake != Wake::kOutput) return End(wake, allowed, stop);
    const size_t searched = unread_.size();
    if (wake == Wake::kSocket && !Receive()) return End(wake, allowed, stop);
    end = unread_.find('\n', searched);
  }
  std::optional<Event> event = ParseEvent(std::string_view(unread_).substr(0, end));
  unread_.erase(0, end + 1);
  if (!event) return End(Wake::kSocket, allowed, stop);
  return *std::move(event);
}

bool TestProcess::Receive() {
  std::array<char, 1 << 16> chunk;
  const ssize_t size = recv(events_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (size > 0) unread_.append(chunk.data(), size);
  // The process itself is watched from now on.
  if (size == 0 || (size < 0 && errno == ECONNRESET)) events_.Close();
  return unread_.size() <= kLongestLine;
}

absl::StatusOr<Event> TestProcess::End(Wake cause, Seconds allowed, const std::stop_token& stop) {
  if (cause == Wake::kDeadline) {
    process_->Signal(host::PythonStackSignal());
    AwaitExit(kTimeForStack, stop);
  }
  const host::Exit exit = process_->End(std::ref(output_));
  has_ended_ = true;
  Ended ended = {CheckId::kCrash, exit.Text()};
  switch (cause) {
    case Wake::kStopped:
      return Cancelled("stopped");
    case Wake::kDeadline:
      ended = {CheckId::kTimeout,
               fmt::format("did not finish within the timeout of {:g} s", allowed.count())};
      break;
    case Wake::kOverLimit:
      ended.message = process_->excess();
      break;
    case Wake::kSocket:
      ended.message = "wrote to descriptor 3, which is assay's";
      break;
    default:
      if (exit.killed()) return Unavailable("pytest {} from outside", exit.Text());
  }
  std::string stack(1 << 16, '\0');
  stack.resize(ReadAt(stack_.get(), 0, stack.data(), std::ssize(stack)).value_or(0));
  const std::string place = host::InnermostFrame(stack, root_);
  if (!place.empty()) ended.message += ", at " + place;
  ended.stack = host::WithoutPlumbing(stack);
  return ended;
}

void TestProcess::Answer(bool go_on) const {
  // If the process is gone, the next wait says so.
  send(events_.get(), go_on ? "y" : "n", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

std::string TestProcess::TakeOutput(std::string_view first) {
  process_->BeginCase(0);
  std::string text = output_.Take();
  if (!first.empty()) {
    host::CappedOutput both(max_output_bytes_);
    both(std::string(absl::StripTrailingAsciiWhitespace(std::string(first))));
    both(text.empty() ? "\n" : "\n\nIt printed:\n");
    both(text);
    text = both.Take();
  }
  absl::StrReplaceAll({{root_, ""}}, &text);
  return text;
}

void TestProcess::AwaitExit(Seconds patience, const std::stop_token& stop) {
  if (has_ended_) return;
  const auto deadline = DeadlineIn(patience);
  while (process_->Wait(deadline, stop, std::ref(output_)) == Wake::kOutput) {
  }
}

}  // namespace assay::program_tests::pytest
