#include "runner/serve.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <iostream>

#include "base/fd.h"
#include "proto/wire/channel.h"
#include "runner/crash_handler.h"
#include "runner/request_handler.h"

namespace assay::runner {
namespace {

constexpr size_t kMaxRequestBytes = 256 << 20;

// False at the end of the stream.
absl::StatusOr<bool> ReceiveRequest(wire::FrameReader& frames, wire::Request& request) {
  std::array<char, 1 << 16> chunk;
  while (true) {
    ASSAY_ASSIGN_OR_RETURN(const bool complete, frames.Next(request));
    if (complete) return true;
    const ssize_t got = TEMP_FAILURE_RETRY(read(wire::kSocketFd, chunk.data(), chunk.size()));
    if (got == 0 || (got < 0 && errno == ECONNRESET)) return false;
    if (got < 0) return SystemError("cannot read from the daemon");
    frames.Append({chunk.data(), static_cast<size_t>(got)});
  }
}

// The daemon takes what was printed before a reply as that request's. A kernel may have turned
// buffering back on.
void FlushOutput() {
  std::cout.flush();
  std::clog.flush();
  std::fflush(stdout);
  std::fflush(stderr);
}

}  // namespace

absl::Status PrepareProcess() {
  // What a kernel prints just before it crashes is what its author most wants to see.
  std::setvbuf(stdout, nullptr, _IONBF, 0);

  const rlimit no_core = {0, 0};
  if (setrlimit(RLIMIT_CORE, &no_core) != 0) return SystemError("cannot turn off core dumps");

  // A child that kept the socket open would hide the runner's death from the daemon.
  if (fcntl(wire::kSocketFd, F_SETFD, FD_CLOEXEC) != 0) {
    return FailedPrecondition("no socket on descriptor {}: only assayd starts this program",
                              wire::kSocketFd);
  }
  fcntl(wire::kArenaFd, F_SETFD, FD_CLOEXEC);  // `--list-gpus` needs no arena.
  const int error = pthread_atfork(nullptr, nullptr, [] { close(wire::kSocketFd); });
  if (error != 0) return SystemError("cannot watch for forks", error);
  return InstallCrashHandler(wire::kSocketFd);
}

absl::Status SendToDaemon(const google::protobuf::MessageLite& message) {
  return WithContext(WriteAll(wire::kSocketFd, wire::Frame(message)), "the daemon's socket");
}

void Exit(const absl::Status& status) {
  if (!status.ok()) fmt::print(stderr, "assay-runner: {}\n", Message(status));
  _exit(status.ok() ? 0 : 1);
}

absl::Status ServeRequests(Device& device, Code& code) {
  RequestHandler handler(device, code, wire::kArenaFd);
  wire::FrameReader frames(kMaxRequestBytes);
  wire::Request request;
  wire::Reply reply;
  while (true) {
    ASSAY_ASSIGN_OR_RETURN(const bool more, ReceiveRequest(frames, request));
    if (!more) return absl::OkStatus();
    WatchRequest(request.id());
    handler.Answer(request, reply);
    FlushOutput();
    WatchRequest(std::nullopt);
    ASSAY_RETURN_IF_ERROR(SendToDaemon(reply));
  }
}

}  // namespace assay::runner
