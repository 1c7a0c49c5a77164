// A child process. It ends, with all that it spawned, when its owner is destroyed or the daemon
// ends.
#ifndef ASSAY_SERVER_HOST_SPAWN_CHILD_H_
#define ASSAY_SERVER_HOST_SPAWN_CHILD_H_

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/status.h"

namespace assay::host {

using Variables = std::map<std::string, std::string>;

struct Command {
  // The first is the program's path.
  std::vector<std::string> argv = {};
  // The whole environment.
  Variables env = {};
  std::filesystem::path folder = "/";
  // These become descriptors 3, 4 and so on.
  std::vector<int> fds = {};
  // The largest file that it may write; 0 for no limit.
  int64_t max_file_bytes = 0;
};

struct Exit {
  int status = 0;
  // 0 if it exited.
  int signal = 0;

  // A shell gives 128 + N for a program that signal N ended.
  static Exit FromShell(int status);

  bool ok() const { return status == 0 && signal == 0; }
  // Whether SIGKILL or SIGTERM ended it, as a person, a supervisor or the out-of-memory killer
  // would.
  bool killed() const;
  // Such as "exited with status 1" or "was ended by SIGSEGV (Segmentation fault)".
  std::string Text() const;
};

// It leads a session of its own. The daemon becomes the reaper of its orphans.
class Child {
 public:
  static absl::StatusOr<std::unique_ptr<Child>> Spawn(const Command& command);
  // Has the fork server on the socket `server` make it, with `settings`, and with `fds` as its
  // descriptors from 3 on. runner/python/assay_runner/fork_server.py describes the exchange.
  static absl::StatusOr<std::unique_ptr<Child>> Fork(int server, std::string_view settings,
                                                     std::vector<int> fds);
  ~Child() { End(); }

  pid_t pid() const { return pid_; }
  // Readable once it has exited.
  int pidfd() const { return pidfd_.get(); }
  // Its standard output and error, as one pipe that does not block.
  int output() const { return output_.get(); }

  // To the child alone.
  void Signal(int number) const;
  // Kills what is left of its process group and waits for that to go.
  Exit End();

 private:
  Child() = default;
  Exit EndForked();

  pid_t pid_ = 0;
  Fd pidfd_;
  Fd output_;
  Fd lifeline_;
  // Its lifeline is then a socket, on which the server tells how it ended.
  bool is_forked_ = false;
  std::optional<Exit> exit_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_CHILD_H_
