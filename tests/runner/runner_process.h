// A real assay-runner, and requests for it, as the daemon would make them.
#ifndef ASSAY_TESTS_RUNNER_RUNNER_PROCESS_H_
#define ASSAY_TESTS_RUNNER_RUNNER_PROCESS_H_

#include <assay/kernel.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"
#include "proto/wire/channel.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// The arena has slots for the input, the output and spare copies, with guard pages between them.
inline constexpr int64_t kSlotBytes = 2 << 20;
inline constexpr int64_t kInputSlot = 1 * kSlotBytes;
inline constexpr int64_t kOutputSlot = 3 * kSlotBytes;
inline constexpr int64_t kSpareSlot = 5 * kSlotBytes;
inline constexpr int64_t kArenaBytes = 6 * kSlotBytes;

// Four floats each. The output ends on a guard page.
inline constexpr int64_t kTensorBytes = 16;
inline constexpr int64_t kInput = kInputSlot + 68;
inline constexpr int64_t kOutput = kOutputSlot + kSlotBytes - kTensorBytes;

using Floats = std::vector<float>;

inline void SetSpan(wire::Span* span, int64_t offset, int64_t bytes) {
  span->set_offset(offset);
  span->set_bytes(bytes);
}

inline void SetCopy(wire::Copy* copy, int64_t from, int64_t to) {
  copy->set_from(from);
  copy->set_to(to);
  copy->set_bytes(kTensorBytes);
}

// It poisons the output first.
inline wire::Launch* AddLaunch(wire::Request& request) {
  wire::Launch* launch = request.add_launches();
  wire::Fill* fill = launch->add_fills();
  SetSpan(fill->mutable_span(), kOutput, kTensorBytes);
  fill->set_byte(0xff);
  return launch;
}

inline wire::Request EagerRequest(const std::string& entry) {
  wire::Request request;
  request.set_entry(entry);
  request.set_arena_bytes(kArenaBytes);
  request.set_max_workspace_bytes(1 << 20);
  for (const int slot : {0, 2, 4})
    SetSpan(request.add_guard_pages(), slot * kSlotBytes, kSlotBytes);
  for (const int64_t offset : {kInput, kOutput}) {
    SetSpan(request.add_buffers(), offset, kTensorBytes);
    wire::Tensor* tensor = offset == kInput ? request.add_inputs() : request.add_outputs();
    tensor->mutable_type()->set_code(kDLFloat);
    tensor->mutable_type()->set_bits(32);
    tensor->mutable_type()->add_shape(4);
    tensor->add_strides(1);
    tensor->set_offset(offset);
  }
  AddLaunch(request);
  return request;
}

// The input is the decoy, and the replay loads the real one from the spare slot.
inline wire::Request GraphRequest(const std::string& entry) {
  wire::Request request = EagerRequest(entry);
  request.set_graph(true);
  SetCopy(AddLaunch(request)->add_loads(), kSpareSlot, kInput);
  return request;
}

// For `Argument` in a test kernel.
inline wire::Request WithArgument(wire::Request request, int64_t n) {
  wire::Attr* attr = request.add_attrs();
  attr->set_name("n");
  attr->set_i(n);
  return request;
}

// The fields of a reply that report a problem.
inline std::vector<std::string> Problems(const wire::Reply& reply) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  wire::Reply::GetReflection()->ListFields(reply, &fields);
  std::vector<std::string> problems;
  for (const auto* field : fields) {
    const int number = field->number();
    if (number == wire::Reply::kStatusFieldNumber ||
        (number >= wire::Reply::kLoadErrorFieldNumber &&
         number <= wire::Reply::kRetireFieldNumber)) {
      problems.emplace_back(field->name());
    }
  }
  return problems;
}

template <typename... Names>
auto Reports(Names... names) {
  return testing::ResultOf(Problems, testing::ElementsAre(names...));
}

inline auto IsClean() { return testing::ResultOf(Problems, testing::IsEmpty()); }

class RunnerProcess {
 public:
  explicit RunnerProcess(std::vector<std::string> command, std::vector<std::string> env = {}) {
    std::array<int, 2> pair = {};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()), 0);
    socket_ = Fd(pair[0]);
    // Copies above the runner's own descriptors, so that setting one up cannot close another.
    const Fd theirs(fcntl(Fd(pair[1]).get(), F_DUPFD_CLOEXEC, 10));
    const Fd arena(fcntl(arena_.get(), F_DUPFD_CLOEXEC, 10));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), wire::kSocketFd);
    posix_spawn_file_actions_adddup2(&actions, arena.get(), wire::kArenaFd);
    EXPECT_EQ(posix_spawn(&pid_, command[0].c_str(), &actions, nullptr, Pointers(command).data(),
                          Pointers(env).data()),
              0);
    posix_spawn_file_actions_destroy(&actions);
    Grow(kArenaBytes);
    Write(kInput, {-1, 2, -3, 4});
    Write(kSpareSlot, {5, -6, 7, -8});
  }
  RunnerProcess(const RunnerProcess&) = delete;
  RunnerProcess& operator=(const RunnerProcess&) = delete;
  ~RunnerProcess() {
    if (pid_ != 0) Wait();
  }

  // Nothing if the runner has gone.
  template <typename Message>
  std::optional<Message> Receive() {
    Message message;
    std::array<char, 4096> chunk;
    while (!frames_.Next(message).value()) {
      const ssize_t got = read(socket_.get(), chunk.data(), chunk.size());
      if (got <= 0) return std::nullopt;
      frames_.Append({chunk.data(), static_cast<size_t>(got)});
    }
    return message;
  }

  const wire::Hello& hello() {
    if (!hello_) hello_ = Receive<wire::Hello>().value();
    return *hello_;
  }

  void Send(wire::Request request) {
    EXPECT_EQ(hello().error(), "");
    request.set_id(++last_id_);
    EXPECT_TRUE(WriteAll(socket_.get(), wire::Frame(request)).ok());
  }

  wire::Reply Run(const wire::Request& request) {
    Send(request);
    wire::Reply reply = Receive<wire::Reply>().value_or(wire::Reply());
    EXPECT_EQ(reply.id(), last_id_) << output();
    return reply;
  }

  // Hangs up, and returns the status of `waitpid`.
  int Wait() {
    socket_.Close();
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

  pid_t pid() const { return pid_; }
  void Grow(int64_t bytes) { EXPECT_EQ(ftruncate(arena_.get(), bytes), 0); }

  template <typename T = float>
  std::vector<T> Read(int64_t offset, int count = 4) const {
    std::vector<T> values(count);
    EXPECT_TRUE(ReadAt(arena_.get(), offset, values.data(), count * sizeof(T)).ok());
    return values;
  }

  void Write(int64_t offset, const Floats& values) {
    EXPECT_EQ(pwrite(arena_.get(), values.data(), kTensorBytes, offset), kTensorBytes);
  }

  std::string output() const {
    std::string text(1 << 16, '\0');
    text.resize(ReadAt(output_.get(), 0, text.data(), std::ssize(text)).value());
    return text;
  }

 private:
  static std::vector<char*> Pointers(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
    return pointers;
  }

  Fd arena_{memfd_create("arena", MFD_CLOEXEC)};
  Fd output_{memfd_create("output", MFD_CLOEXEC)};
  Fd socket_;
  pid_t pid_ = 0;
  wire::FrameReader frames_{1 << 20};
  std::optional<wire::Hello> hello_;
  uint64_t last_id_ = 0x0102030405060700;
};

inline std::string KernelPath(const std::string& name) {
  return fmt::format("{}/lib{}.so", TEST_KERNELS, name);
}

inline RunnerProcess CpuRunner(const std::string& library = "cpu_kernels",
                               std::vector<std::string> env = {}) {
  return RunnerProcess({ASSAY_RUNNER, "--device", "cpu", "--library", KernelPath(library)},
                       std::move(env));
}

}  // namespace assay::runner

#endif  // ASSAY_TESTS_RUNNER_RUNNER_PROCESS_H_
