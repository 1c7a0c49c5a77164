#include "client/connection/private_daemon.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

namespace assay::client {
namespace {

namespace fs = std::filesystem;

constexpr int kReadyFd = 3;
constexpr std::string_view kSocket = "/socket";

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string DaemonProgram() {
  std::error_code error;
  const fs::path beside = fs::read_symlink("/proc/self/exe", error).replace_filename("assayd");
  return !error && access(beside.c_str(), X_OK) == 0 ? beside.string() : "assayd";
}

absl::StatusOr<std::string> MakeFolder() {
  const std::string name = "/assay-XXXXXX";
  std::string parent = Variable("TMPDIR");
  const bool fits = parent.size() + name.size() + kSocket.size() < sizeof(sockaddr_un::sun_path);
  if (!parent.starts_with('/') || !fits) parent = "/tmp";
  std::string folder = parent + name;
  if (mkdtemp(folder.data()) == nullptr) {
    return Unavailable("{}", Message(SystemError("cannot make a folder in " + parent)));
  }
  return folder;
}

// Compiled kernels outlive the daemon, unless the user has nowhere to keep them.
std::string CacheFolder(const std::string& fallback) {
  std::string parent = Variable("XDG_CACHE_HOME");
  if (!parent.starts_with('/')) parent = Variable("HOME") + "/.cache";
  const std::string cache = parent + "/assay";
  std::error_code ignored;
  if (parent != "/.cache") fs::create_directories(cache, ignored);
  return access(cache.c_str(), W_OK) == 0 ? cache : fallback + "/cache";
}

absl::Status MakePipe(Fd& read_end, Fd& write_end) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  read_end = Fd(ends[0]);
  write_end = Fd(ends[1]);
  return absl::OkStatus();
}

// Returns an errno.
int Spawn(std::vector<std::string> words, int input, int log, int ready, pid_t& pid) {
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ready, kReadyFd);
  // In a session of its own, the daemon does not get the terminal's Ctrl-C.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Start() {
  std::unique_ptr<PrivateDaemon> daemon(new PrivateDaemon);
  Fd input;
  Fd ready;
  ASSAY_RETURN_IF_ERROR(MakePipe(input, daemon->lifeline_));
  ASSAY_RETURN_IF_ERROR(MakePipe(daemon->ready_, ready));
  daemon->log_ = Fd(memfd_create("assayd-log", MFD_CLOEXEC));
  if (!daemon->log_) return SystemError("cannot make a log for assayd");
  ASSAY_ASSIGN_OR_RETURN(daemon->folder_, MakeFolder());

  const std::string& folder = daemon->folder_;
  const int error =
      Spawn({DaemonProgram(), "--private", "--listen", daemon->endpoint().target, "--state-dir",
             folder, "--cache-dir", CacheFolder(folder), "--ready-fd", std::to_string(kReadyFd)},
            input.get(), daemon->log_.get(), ready.get(), daemon->pid_);
  if (error == ENOENT) {
    return Unavailable(
        "there is no assayd beside assay or on PATH, so tests cannot run on this machine. "
        "Install it, or name a host with --server or ASSAY_SERVER");
  }
  if (error != 0) return Unavailable("{}", Message(SystemError("cannot start assayd", error)));
  return daemon;
}

PrivateDaemon::~PrivateDaemon() {
  using namespace std::chrono_literals;
  lifeline_.Close();
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  while (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(500us);
  }
  // The daemon removes its own folder, unless it never started or it crashed.
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(folder_, ignored);
}

Endpoint PrivateDaemon::endpoint() const {
  return {.address = "the private assayd",
          .target = fmt::format("unix:{}{}", folder_, kSocket),
          .local = true};
}

absl::Status PrivateDaemon::AwaitReady() const {
  char letter = 0;
  if (TEMP_FAILURE_RETRY(read(ready_.get(), &letter, 1)) == 1) return absl::OkStatus();
  return Unavailable("the private assayd did not start\n{}", Log());
}

std::string PrivateDaemon::Log() const {
  std::string tail(2000, '\0');
  const int64_t start = std::max<int64_t>(0, lseek(log_.get(), 0, SEEK_END) - std::ssize(tail));
  tail.resize(ReadAt(log_.get(), start, tail.data(), std::ssize(tail)).value_or(0));
  return tail;
}

}  // namespace assay::client
