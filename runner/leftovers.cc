#include "runner/leftovers.h"

#include <absl/hash/hash.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstring>

#include "base/text.h"

namespace assay::runner {
namespace {

// The numbers in a file of /proc, from 1, as proc(5) counts its fields. Text reads as 0.
std::array<uint64_t, 40> ProcFields(const Fd& file) {
  std::array<char, 1024> text = {};
  std::array<uint64_t, 40> fields = {};
  if (pread(file.get(), text.data(), text.size() - 1, 0) <= 0) return fields;
  // The second field of `stat` is a name in parentheses, which may hold spaces.
  const char* name_end = std::strrchr(text.data(), ')');
  const char* at = name_end != nullptr ? name_end : text.data();
  for (size_t i = name_end != nullptr ? 2 : 1; i < fields.size() && at != nullptr; ++i) {
    fields[i] = std::strtoull(at, nullptr, 10);
    at = std::strchr(at + 1, ' ');
  }
  return fields;
}

uint64_t WorkingFolder() {
  struct stat folder = {};
  stat(".", &folder);
  return absl::HashOf(folder.st_dev, folder.st_ino);
}

uint64_t FileMask() {
  const mode_t mask = umask(0);
  umask(mask);
  return mask;
}

uint64_t AllowedCores() {
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof cores, &cores);
  return absl::HashOf(std::string_view(reinterpret_cast<const char*>(&cores), sizeof cores));
}

uint64_t ResourceLimits() {
  uint64_t hash = 0;
  for (const auto resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE,
                              RLIMIT_NPROC, RLIMIT_STACK}) {
    rlimit limit = {};
    getrlimit(resource, &limit);
    // Libraries raise this one for themselves, which harms nobody.
    hash = absl::HashOf(
        hash, resource == RLIMIT_NOFILE ? std::min<rlim_t>(limit.rlim_cur, 1024) : limit.rlim_cur);
  }
  return hash;
}

// `caught` has a bit for each signal with a handler. SIGCHLD's flags count even with none.
uint64_t SignalActions(uint64_t caught) {
  uint64_t hash = 0;
  for (uint64_t rest = caught | 1U << (SIGCHLD - 1); rest != 0; rest &= rest - 1) {
    struct sigaction action = {};
    sigaction(std::countr_zero(rest) + 1, nullptr, &action);
    hash = absl::HashOf(hash, reinterpret_cast<uintptr_t>(action.sa_handler), action.sa_flags);
  }
  return hash;
}

uint64_t EnvironmentVariables() {
  uint64_t hash = 0;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    hash = absl::HashOf(hash, std::string_view(*variable));
  }
  return hash;
}

bool IsAlarmSet() {
  return std::ranges::any_of(std::array{ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}, [](auto clock) {
    itimerval timer = {};
    getitimer(clock, &timer);
    return timerisset(&timer.it_value);
  });
}

// Those of `timer_create`.
uint64_t Timers(const Fd& list) {
  std::array<char, 1024> text;
  return std::max<ssize_t>(pread(list.get(), text.data(), text.size(), 0), 0);
}

}  // namespace

Leftovers::State Leftovers::Read(const wire::Request& request) const {
  enum StatField : uint8_t {
    kFaults = 10,
    kNice = 19,
    kThreads = 20,
    kBlocked = 32,
    kIgnored,
    kCaught
  };
  const auto stat = ProcFields(stat_);
  const Fd free(fcntl(stat_.get(), F_DUPFD_CLOEXEC, 0));
  return {
      .settings = {{"changed how signals are handled",
                    absl::HashOf(stat[kBlocked], stat[kIgnored], SignalActions(stat[kCaught]))},
                   {"left an alarm set", IsAlarmSet() ? 1U : 0U},
                   {"left a timer", Timers(timers_)},
                   {"changed the working folder", WorkingFolder()},
                   {"changed the umask", FileMask()},
                   // Python has a guard for that, and its frameworks set variables of their own.
                   {"changed the environment", request.has_python() ? 0 : EnvironmentVariables()},
                   {"changed a resource limit", ResourceLimits()},
                   {"changed its priority", stat[kNice]},
                   {"changed the cores that it may run on", AllowedCores()}},
      .threads = static_cast<int64_t>(stat[kThreads]),
      .page_faults = static_cast<int64_t>(stat[kFaults]),
      .first_free_descriptor = free ? free.get() : INT32_MAX};
}

int64_t Leftovers::PrivateBytes() const {
  enum StatmField : uint8_t { kResident = 2, kShared };
  const auto statm = ProcFields(statm_);
  return static_cast<int64_t>(statm[kResident] - statm[kShared]) * sysconf(_SC_PAGESIZE);
}

void Leftovers::Look(const wire::Request& request, wire::Reply& reply) {
  if (request.most_kept_bytes() <= 0) return;
  const bool is_first = !stat_;
  if (is_first) {
    stat_ = Fd(open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
    statm_ = Fd(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
    timers_ = Fd(open("/proc/self/timers", O_RDONLY | O_CLOEXEC));
  }
  if (is_first || reply.set_itself_up()) {
    loaded_ = Read(request);
    private_bytes_ = PrivateBytes();
    threads_ = 1;  // Threads from loading are looked at with those of the first launch.
    return;
  }
  const State now = Read(request);
  reply.set_started_threads(now.threads > std::exchange(threads_, now.threads));
  reply.set_left_behind(Compare(now, request));
  if (!reply.left_behind().empty()) reply.set_retire(true);
}

std::string Leftovers::Compare(const State& now, const wire::Request& request) {
  constexpr int64_t kMostOpenFiles = 256;
  for (size_t i = 0; i < now.settings.size(); ++i) {
    if (now.settings[i].value != loaded_.settings[i].value) return now.settings[i].deed;
  }
  if (now.first_free_descriptor - loaded_.first_free_descriptor > kMostOpenFiles) {
    return fmt::format("left more than {} files open", kMostOpenFiles);
  }
  // Memory cannot grow without a page fault, and reading its size is not free.
  if (std::exchange(page_faults_, now.page_faults) == now.page_faults) return "";
  return CheckMemory(request);
}

std::string Leftovers::CheckMemory(const wire::Request& request) {
  const auto growth = [this] {
    const int64_t before = std::exchange(private_bytes_, PrivateBytes());
    return private_bytes_ - before;
  };
  // A first call may well set up a table or a library that stays.
  const bool is_first = entries_.insert(request.entry()).second;
  const int64_t grown = growth();
  if (!is_first) kept_bytes_ += grown;
  if (kept_bytes_ <= request.most_kept_bytes()) return "";
  malloc_trim(0);  // What it has freed is not its to answer for.
  kept_bytes_ += growth();
  if (kept_bytes_ <= request.most_kept_bytes()) return "";
  return fmt::format("kept more than {} of memory from call to call",
                     BytesText(request.most_kept_bytes()));
}

}  // namespace assay::runner
