#include "runner/crash_handler.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "wire/runner.pb.h"

namespace assay::runner {
namespace {

struct Region {
  std::atomic<uintptr_t> begin, end, origin;

  void Set(const Mapping& mapping, const std::byte* first) {
    const auto start = reinterpret_cast<uintptr_t>(mapping.with_margins().data());
    begin.store(start, std::memory_order_relaxed);
    end.store(start + mapping.with_margins().size(), std::memory_order_relaxed);
    origin.store(reinterpret_cast<uintptr_t>(first), std::memory_order_relaxed);
  }
  bool Holds(uintptr_t address) const { return begin <= address && address < end; }
};

struct Watched {
  int socket = -1;
  pid_t pid = 0;
  uintptr_t stack_top = 0;
  std::atomic<bool> in_request;
  std::atomic<bool> dying;
  std::atomic<uint64_t> request_id;
  Region arena;
  Region workspace;
  std::atomic<uint64_t> workspace_bytes;
  std::atomic<AllocationFinder*> find_allocation;
  std::atomic<int> traceback_signal;
} watched;

// A framed Reply in Protobuf's wire format. Protobuf itself allocates, and the heap may be locked
// or damaged.
class CrashFrame {
 public:
  CrashFrame(uint32_t signal, wire::Crash::Place place, uint64_t offset, uint64_t bytes = 0) {
    constexpr int kVarint = 0, kFixed64 = 1, kMessage = 2, kFixed32 = 5;
    Put(wire::Reply::kIdFieldNumber, kFixed64, watched.request_id.load());
    Put(wire::Reply::kCrashFieldNumber, kMessage, uint8_t{0});
    const uint8_t crash = size_;
    Put(wire::Crash::kSignalFieldNumber, kFixed32, signal);
    Put(wire::Crash::kPlaceFieldNumber, kVarint, static_cast<uint8_t>(place));
    Put(wire::Crash::kOffsetFieldNumber, kFixed64, offset);
    Put(wire::Crash::kBytesFieldNumber, kFixed64, bytes);
    bytes_[crash - 1] = size_ - crash;
    bytes_[0] = size_ - sizeof(uint32_t);
  }

  void Send() const { send(watched.socket, bytes_.data(), size_, MSG_NOSIGNAL); }

 private:
  template <typename T>
  void Put(int field, int wire_type, T value) {
    bytes_[size_++] = field << 3 | wire_type;
    std::memcpy(&bytes_[size_], &value, sizeof value);
    size_ += sizeof value;
  }

  std::array<uint8_t, 64> bytes_ = {};
  uint8_t size_ = sizeof(uint32_t);
};

// The stack is mapped from its top down to the stack pointer, unless it has outgrown its limit.
bool IsStackOverflow(uintptr_t address, const ucontext_t& context) {
#ifdef __x86_64__
  const auto pointer = static_cast<uintptr_t>(context.uc_mcontext.gregs[REG_RSP]);
#else
  const uintptr_t pointer = context.uc_mcontext.sp;
#endif
  constexpr uintptr_t kBelowPointer = 4096;
  return gettid() == watched.pid && address + kBelowPointer >= pointer &&
         address < watched.stack_top;
}

CrashFrame Describe(uint32_t signal, const siginfo_t& info, const ucontext_t& context) {
  // SI_KERNEL is a fault with no address, such as a misaligned vector load.
  const bool has_address =
      (signal == SIGSEGV || signal == SIGBUS) && info.si_code > 0 && info.si_code != SI_KERNEL;
  if (!has_address) return {signal, wire::Crash::PLACE_NONE, 0};
  const auto address = reinterpret_cast<uintptr_t>(info.si_addr);
  if (IsStackOverflow(address, context)) return {signal, wire::Crash::PLACE_STACK, 0};
  if (watched.arena.Holds(address)) {
    return {signal, wire::Crash::PLACE_ARENA, address - watched.arena.origin};
  }
  if (watched.workspace_bytes > 0 && watched.workspace.Holds(address)) {
    return {signal, wire::Crash::PLACE_WORKSPACE, address - watched.workspace.origin,
            watched.workspace_bytes};
  }
  if (AllocationFinder* const find = watched.find_allocation) {
    if (const std::span<const std::byte> near = find(address); !near.empty()) {
      return {signal, wire::Crash::PLACE_ALLOCATION,
              address - reinterpret_cast<uintptr_t>(near.data()), near.size()};
    }
  }
  return {signal, wire::Crash::PLACE_ELSEWHERE, address};
}

void RaiseNow(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
}

void OnFatalSignal(int signal, siginfo_t* info, void* context) {
  if (getpid() == watched.pid) {
    // Of several threads that fault together, the first reports and ends the process.
    while (watched.dying.exchange(true)) pause();
    const bool sent = info->si_code == SI_USER || info->si_code == SI_TKILL;
    const bool from_outside = sent && info->si_pid != watched.pid;
    if (watched.in_request && !from_outside) {
      if (watched.traceback_signal != 0) RaiseNow(watched.traceback_signal);
      Describe(signal, *info, *static_cast<const ucontext_t*>(context)).Send();
    }
  }
  prctl(PR_SET_DUMPABLE, 0);  // A core dump that is piped to a program ignores RLIMIT_CORE.
  std::signal(signal, SIG_DFL);
  RaiseNow(signal);
  _exit(128 + signal);  // The first process of a PID namespace cannot signal itself.
}

bool AddressSanitizerIsPreloaded() {
  const char* preloaded = std::getenv("LD_PRELOAD");
  return preloaded != nullptr && std::string_view(preloaded).find("asan") != std::string_view::npos;
}

}  // namespace

absl::Status InstallCrashHandler(int socket) {
  if (AddressSanitizerIsPreloaded()) return absl::OkStatus();
  watched.socket = socket;
  watched.pid = getpid();
  watched.stack_top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));

  // The handler must run after the kernel has used up the ordinary stack.
  static std::array<std::byte, 256 << 10> spare_stack;
  const stack_t stack = {.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  if (sigaltstack(&stack, nullptr) != 0) return SystemError("cannot set a signal stack");

  struct sigaction action = {};
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGSEGV, SIGSYS,
                           SIGTERM, SIGTRAP, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ}) {
    if (sigaction(signal, &action, nullptr) != 0) return SystemError("cannot handle a signal");
  }
  return absl::OkStatus();
}

void WatchRequest(std::optional<uint64_t> id) {
  watched.request_id.store(id.value_or(0), std::memory_order_relaxed);
  watched.workspace_bytes.store(0, std::memory_order_relaxed);
  watched.in_request.store(id.has_value(), std::memory_order_release);
}

void WatchAllocations(AllocationFinder* find) { watched.find_allocation = find; }

void PrintTracebacksWith(int signal) { watched.traceback_signal = signal; }

void WatchArena(const Mapping& arena) { watched.arena.Set(arena, arena.data()); }

void WatchWorkspace(const Mapping& mapping, std::span<const std::byte> workspace) {
  watched.workspace.Set(mapping, workspace.data());
  watched.workspace_bytes.store(workspace.size(), std::memory_order_relaxed);
}

}  // namespace assay::runner
