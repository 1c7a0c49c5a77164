#include "server/host/spawn/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "absl/strings/numbers.h"
#include "server/host/spawn/packets.h"

namespace assay::host {
namespace {

// It answers in milliseconds, unless a kernel has stopped it.
constexpr Seconds kForkServerPatience(10);

// A parent-death signal fires when the spawning *thread* ends, so every child is spawned by one
// thread that never ends.
class SpawningThread {
 public:
  static pid_t Run(std::packaged_task<pid_t()> task) {
    static auto* const instance = new SpawningThread;
    std::future<pid_t> result = task.get_future();
    {
      const std::lock_guard lock(instance->mutex_);
      instance->tasks_.push_back(std::move(task));
    }
    instance->added_.notify_one();
    return result.get();
  }

 private:
  SpawningThread() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::thread([this] { Serve(); }).detach();
  }

  [[noreturn]] void Serve() {
    // No handler of the daemon's may run in a child that still shares its memory.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    while (true) {
      std::unique_lock lock(mutex_);
      added_.wait(lock, [this] { return !tasks_.empty(); });
      std::packaged_task<pid_t()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::packaged_task<pid_t()>> tasks_;
};

struct Pipe {
  Fd read;
  Fd write;
};

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// These are prepared before the fork, because the child may not allocate.
struct ExecArguments {
  std::vector<char*> argv;
  std::vector<char*> env;
  const char* folder;
  // The child's descriptors in order, from 0. The last is the lifeline's read end.
  std::vector<int> fds;
  int error_fd;
  rlim_t max_file_bytes;
};

bool PlaceDescriptors(ExecArguments& exec) {
  const int count = static_cast<int>(exec.fds.size());
  for (int& fd : exec.fds) fd = fcntl(fd, F_DUPFD_CLOEXEC, count);
  for (int i = 0; i < count; ++i) {
    if (dup2(exec.fds[i], i) < 0) return false;
  }
  if (close_range(count, ~0U, CLOSE_RANGE_CLOEXEC) != 0) {  // Before Linux 5.11.
    for (int fd = count; fd < FD_SETSIZE; ++fd) fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  // Linux itself kills the group when the pipe's other end closes, however the daemon ends.
  const int lifeline = count - 1;
  fcntl(lifeline, F_SETOWN, -getpid());
  fcntl(lifeline, F_SETSIG, SIGKILL);
  fcntl(lifeline, F_SETFL, O_ASYNC);
  return true;
}

[[noreturn]] void BecomeProgram(ExecArguments& exec, pid_t parent) {
  const int error_fd = fcntl(exec.error_fd, F_DUPFD_CLOEXEC, exec.fds.size());
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const rlimit file_size{exec.max_file_bytes, exec.max_file_bytes};
  if (exec.max_file_bytes > 0) setrlimit(RLIMIT_FSIZE, &file_size);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
      PlaceDescriptors(exec) && chdir(exec.folder) == 0 &&
      sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    // A file that was just written is busy until a sibling's copy of its descriptor closes.
    for (int attempt = 0; attempt < 100; ++attempt) {
      execve(exec.argv[0], exec.argv.data(), exec.env.data());
      if (errno != ETXTBSY) break;
      poll(nullptr, 0, 1);
    }
  }
  const int error = errno;
  _exit(write(error_fd, &error, sizeof error) > 0 ? 127 : 126);
}

// Returns the process id, or a negated error number. It uses vfork, because fork would copy the
// page tables of every arena.
pid_t ForkAndExec(ExecArguments& exec) {
  const pid_t parent = getpid();
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) BecomeProgram(exec, parent);
  return pid < 0 ? -errno : pid;
}

}  // namespace

Exit Exit::FromShell(int status) {
  return status > 128 && status <= 128 + SIGSYS ? Exit{.signal = status - 128} : Exit{status};
}

bool Exit::killed() const { return signal == SIGKILL || signal == SIGTERM; }

std::string Exit::Text() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  const char* name = sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("was ended by signal {}", signal);
  return fmt::format("was ended by SIG{} ({})", name, sigdescr_np(signal));
}

absl::StatusOr<std::unique_ptr<Child>> Child::Spawn(const Command& command) {
  ASSAY_ASSIGN_OR_RETURN(const Fd nothing, Open("/dev/null", O_RDONLY));
  ASSAY_ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSAY_ASSIGN_OR_RETURN(Pipe lifeline, MakePipe());
  ASSAY_ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  std::vector<std::string> env;
  env.reserve(command.env.size());
  for (const auto& [name, value] : command.env) env.push_back(name + "=" + value);
  ExecArguments exec{
      Pointers(command.argv), Pointers(env),
      command.folder.c_str(), {nothing.get(), output.write.get(), output.write.get()},
      errors.write.get(),     static_cast<rlim_t>(command.max_file_bytes)};
  exec.fds.insert(exec.fds.end(), command.fds.begin(), command.fds.end());
  exec.fds.push_back(lifeline.read.get());

  const std::string failure = "cannot start " + command.argv[0];
  const pid_t pid =
      SpawningThread::Run(std::packaged_task<pid_t()>([&exec] { return ForkAndExec(exec); }));
  if (pid < 0) return SystemError(failure, -pid);
  std::unique_ptr<Child> child(new Child);
  child->pid_ = pid;
  child->pidfd_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!child->pidfd_) return SystemError(failure + ": pidfd_open");
  errors.write.Close();
  if (int error = 0; TEMP_FAILURE_RETRY(read(errors.read.get(), &error, sizeof error)) > 0) {
    return SystemError(failure, error);
  }
  fcntl(output.read.get(), F_SETFL, O_NONBLOCK);
  child->output_ = std::move(output.read);
  child->lifeline_ = std::move(lifeline.write);
  // When memory runs out, Linux must kill a child before it kills the daemon.
  WriteFile(fmt::format("/proc/{}/oom_score_adj", pid), "1000").IgnoreError();
  return child;
}

absl::StatusOr<std::unique_ptr<Child>> Child::Fork(int server, std::string_view settings,
                                                   std::vector<int> fds) {
  ASSAY_ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSAY_ASSIGN_OR_RETURN(PacketPair tether, MakePacketPair());
  fds.insert(fds.end(), {output.write.get(), tether.theirs.get()});
  ASSAY_RETURN_IF_ERROR(SendPacket(server, settings, fds));
  tether.theirs.Close();
  const std::optional<Packet> hello = ReceivePacket(tether.ours.get(), kForkServerPatience);
  if (!hello || hello->text != "forked") return Unavailable("the fork server does not answer");

  std::unique_ptr<Child> child(new Child);
  child->is_forked_ = true;
  child->pid_ = hello->sender;
  child->lifeline_ = std::move(tether.ours);
  child->pidfd_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, child->pid_, 0)));
  if (!child->pidfd_)
    return Unavailable("{}", Message(SystemError("cannot watch a forked runner")));
  fcntl(output.read.get(), F_SETFL, O_NONBLOCK);
  child->output_ = std::move(output.read);
  return child;
}

void Child::Signal(int number) const {
  syscall(SYS_pidfd_send_signal, pidfd_.get(), number, nullptr, 0);
}

Exit Child::EndForked() {
  // The group's number is safe to use only while its leader has not been reaped.
  if (syscall(SYS_pidfd_send_signal, pidfd_.get(), 0, nullptr, 0) == 0) kill(-pid_, SIGKILL);
  const std::optional<Packet> report = ReceivePacket(lifeline_.get(), kForkServerPatience);
  lifeline_.Close();
  int code = 0;
  if (!report || !absl::SimpleAtoi(report->text, &code) || code <= -NSIG)
    return {.signal = SIGKILL};
  return code < 0 ? Exit{.signal = -code} : Exit{code};
}

Exit Child::End() {
  if (!exit_ && is_forked_) exit_ = EndForked();
  if (exit_) return *exit_;
  exit_ = Exit{.signal = SIGKILL};
  kill(-pid_, SIGKILL);
  // A process that is stuck in a driver cannot be killed, and must not hold this thread for good.
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  for (int pause_us = 20; std::chrono::steady_clock::now() < give_up;) {
    int status = 0;
    const pid_t ended = waitpid(-pid_, &status, WNOHANG);
    if (ended < 0) break;
    if (ended == pid_) {
      exit_ = WIFEXITED(status) ? Exit{WEXITSTATUS(status), 0} : Exit{0, WTERMSIG(status)};
    } else if (ended == 0) {
      usleep(pause_us);
      pause_us = std::min(pause_us + pause_us / 4, 10'000);
    }
  }
  return *exit_;
}

}  // namespace assay::host
