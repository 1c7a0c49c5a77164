#include "server/host/spawn/census.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

namespace assay::host {
namespace {

Fd OpenAt(int folder, const std::string& path) {
  return Fd(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::vector<pid_t> ListProcesses(int proc) {
  std::vector<pid_t> pids;
  alignas(dirent64) std::array<char, 1 << 14> entries;
  lseek(proc, 0, SEEK_SET);
  for (ssize_t size = 0; (size = getdents64(proc, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      if (const pid_t pid = std::strtol(entry->d_name, nullptr, 10); pid > 0) pids.push_back(pid);
      at += entry->d_reclen;
    }
  }
  return pids;
}

bool OnSameFileSystem(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) != 0 || fstat(b, &second) != 0 || first.st_dev == second.st_dev;
}

int64_t StatusField(const char* status, const char* name) {
  const char* at = std::strstr(status, name);
  return at == nullptr ? 0 : std::strtoll(at + std::strlen(name), nullptr, 10);
}

}  // namespace

Census::Census(pid_t leader, bool sandboxed, int64_t hard_task_limit)
    : leader_(leader),
      sandboxed_(sandboxed),
      hard_task_limit_(hard_task_limit),
      host_proc_(OpenAt(AT_FDCWD, "/proc")),
      load_average_(OpenAt(AT_FDCWD, "/proc/loadavg")) {}

std::vector<pid_t> Census::Members() {
  if (sandbox_proc_) return ListProcesses(proc());
  std::vector<pid_t> members = ListProcesses(proc());
  std::erase_if(members, [this](pid_t pid) { return getsid(pid) != leader_; });
  if (!sandboxed_) return members;
  for (const pid_t pid : members) {
    Fd inner = OpenAt(host_proc_.get(), fmt::format("{}/root/proc", pid));
    if (!inner || OnSameFileSystem(inner.get(), host_proc_.get())) continue;
    sandbox_proc_ = std::move(inner);
    // The limit is set only once the sandbox exists, so that it counts the sandbox's tasks and not
    // every task of the daemon's user.
    const rlimit limit{static_cast<rlim_t>(hard_task_limit_),
                       static_cast<rlim_t>(hard_task_limit_)};
    prlimit(pid, RLIMIT_NPROC, &limit, nullptr);
  }
  return sandbox_proc_ ? ListProcesses(proc()) : members;
}

int64_t Census::CountProcesses() {
  // The file ends with the number that the newest process or thread was given.
  std::array<char, 128> text{};
  const bool known = pread(load_average_.get(), text.data(), text.size() - 1, 0) > 0;
  const char* last_word = known ? std::strrchr(text.data(), ' ') : nullptr;
  const int64_t newest = last_word == nullptr ? 0 : std::strtoll(last_word, nullptr, 10);
  if (newest == 0 || newest != newest_pid_) processes_ = std::ssize(Members());
  newest_pid_ = newest;
  return processes_;
}

bool Census::IsBusy() {
  for (const pid_t pid : Members()) {
    const Fd threads = OpenAt(proc(), fmt::format("{}/task", pid));
    for (const pid_t thread : ListProcesses(threads.get())) {
      std::array<char, 256> status{};
      const Fd file = OpenAt(threads.get(), fmt::format("{}/status", thread));
      if (read(file.get(), status.data(), status.size() - 1) > 0 &&
          std::strstr(status.data(), "\nState:\tR") != nullptr)
        return true;
    }
  }
  return false;
}

Usage Census::Measure() {
  Usage usage;
  for (const pid_t pid : Members()) {
    std::array<char, 4096> status{};
    const Fd file = OpenAt(proc(), fmt::format("{}/status", pid));
    if (read(file.get(), status.data(), status.size() - 1) <= 0) continue;
    usage.tasks += StatusField(status.data(), "\nThreads:");
    usage.private_bytes += 1024 * StatusField(status.data(), "\nRssAnon:");
    usage.private_bytes += 1024 * StatusField(status.data(), "\nVmSwap:");
    usage.shared_bytes += 1024 * StatusField(status.data(), "\nRssShmem:");
  }
  return usage;
}

}  // namespace assay::host
