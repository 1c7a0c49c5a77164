// Tells the daemon which signal is ending the runner. Through a sandbox it could not otherwise
// tell SIGSEGV from `exit(139)`, nor learn the address.
#ifndef ASSAY_RUNNER_CRASH_HANDLER_H_
#define ASSAY_RUNNER_CRASH_HANDLER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/status.h"
#include "runner/mapping.h"

namespace assay::runner {

// Call it once, on the thread that runs kernels. It leaves every signal to AddressSanitizer if
// that is preloaded, whose report says more.
absl::Status InstallCrashHandler(int socket);

// Sets the request that a crash is reported as the reply to. With none, a crash sends nothing.
void WatchRequest(std::optional<uint64_t> id);

// The places that a faulting address is reported against.
void WatchArena(const Mapping& arena);
void WatchWorkspace(const Mapping& mapping, std::span<const std::byte> workspace);
// Gives the allocation in whose margins an address lies, if any. A signal handler calls it.
using AllocationFinder = std::span<const std::byte>(uintptr_t address);
void WatchAllocations(AllocationFinder* find);

// Before it reports a crash, the handler raises `signal`, on which an interpreter prints its stack.
void PrintTracebacksWith(int signal);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CRASH_HANDLER_H_
