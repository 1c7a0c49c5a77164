// Speaks the runner's protocol, well or badly, as each request's entry says. It needs no GPU, and
// refuses to start while its "library" is a file that says "broken".
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>

#include "base/fd.h"
#include "proto/wire/channel.h"
#include "wire/runner.pb.h"

namespace assay {
namespace {

void Send(std::string_view bytes) { WriteAll(wire::kSocketFd, bytes).IgnoreError(); }

[[noreturn]] void Hang() {
  while (true) pause();
}

char* Map(int64_t bytes, int flags, int fd) {
  return static_cast<char*>(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, fd, 0));
}

void Add(const wire::Request& request) {
  char* arena = Map(request.arena_bytes(), MAP_SHARED, wire::kArenaFd);
  const auto at = [&](const wire::Tensor& tensor) {
    return reinterpret_cast<float*>(arena + tensor.offset());
  };
  for (int i = 0; i < request.outputs(0).type().shape(0); ++i) {
    at(request.outputs(0))[i] = at(request.inputs(0))[i] + at(request.inputs(1))[i];
  }
}

void Misbehave(const std::string& how) {
  if (how == "exit") _exit(0);
  if (how == "abort") std::abort();
  if (how == "killed") raise(SIGKILL);
  if (how == "terminated") raise(SIGTERM);
  if (how == "hang") Hang();
  if (how == "garbage") Send("not a frame at all");
  if (how == "print") fmt::print("first{:x<100000}last", "");
  if (how == "memory") {
    constexpr int64_t kBytes = 128 << 20;
    std::memset(Map(kBytes, MAP_PRIVATE | MAP_ANONYMOUS, -1), 1, kBytes);
    Hang();
  }
  if (how == "threads") {
    for (int i = 0; i < 24; ++i) std::thread(Hang).detach();
    Hang();
  }
  std::fflush(stdout);
}

void Answer(const wire::Request& request) {
  const std::string how = request.launches().empty() ? "" : request.entry();
  Misbehave(how);
  wire::Reply reply;
  reply.set_id(how == "wrong_id" ? request.id() + 1 : request.id());
  reply.set_message(std::to_string(getpid()));
  if (how == "assay_add") Add(request);
  if (how == "runner_error") reply.set_runner_error("no device memory");
  if (how == "device_error") reply.set_device_error("an illegal address");
  if (how == "gpu") reply.set_message(std::getenv("CUDA_VISIBLE_DEVICES"));
  if (how == "fork") {
    const pid_t child = fork();
    if (child == 0) Hang();
    reply.set_message(std::to_string(child));
  }
  Send(wire::Frame(reply) + (how == "twice" ? wire::Frame(reply) : ""));
  if (how == "deaf") Hang();
}

int Serve(const std::string& library) {
  wire::Hello hello;
  if (ReadFile(library, 100).value_or("") == "broken") hello.set_error("the GPU is lost");
  Send(wire::Frame(hello));
  wire::FrameReader frames(1 << 26);
  wire::Request request;
  char chunk[4096];
  for (ssize_t size = 0; (size = read(wire::kSocketFd, chunk, sizeof chunk)) > 0;) {
    frames.Append({chunk, static_cast<size_t>(size)});
    while (frames.Next(request).value_or(false)) Answer(request);
  }
  return 0;
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) { return assay::Serve(argv[argc - 1]); }
