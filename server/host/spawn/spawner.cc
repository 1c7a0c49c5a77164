#include "server/host/spawn/spawner.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "base/text.h"
#include "server/host/spawn/environment.h"

namespace assay::host {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

void Add(Arguments& arguments, std::initializer_list<std::string> more) {
  arguments.insert(arguments.end(), more);
}

void AddMemoryFolder(Arguments& arguments, const std::string& path, const ProcessLimits& limits) {
  const int64_t bytes = std::max<int64_t>(limits.max_process_memory_bytes / 4, 1 << 20);
  Add(arguments, {"--size", std::to_string(bytes), "--tmpfs", path});
}

bool LiesIn(const fs::path& path, const std::vector<fs::path>& folders) {
  return std::ranges::any_of(folders, [&](const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
  });
}

// Adds those of `paths` that are not in `shown` yet to it, and covers what is hidden in them.
void Show(Arguments& arguments, const std::vector<fs::path>& paths,
          const std::vector<fs::path>& hidden, std::vector<fs::path>& shown) {
  std::error_code error;
  for (const fs::path& path : paths) {
    if (LiesIn(path, shown) || !fs::exists(path, error)) continue;
    Add(arguments, {"--ro-bind", path, path});
    shown.push_back(path);
    const fs::path real = fs::canonical(path, error);
    std::vector<fs::path> covered;
    for (const fs::path& given : hidden) {
      const fs::path secret = fs::canonical(given, error);
      if (error || !LiesIn(secret, {real}) || LiesIn(secret, covered)) continue;
      const fs::path inside = (path / secret.lexically_relative(real)).lexically_normal();
      if (fs::is_directory(secret, error)) {
        Add(arguments, {"--size", "4096", "--tmpfs", inside});
      } else {
        Add(arguments, {"--ro-bind", "/dev/null", inside});
      }
      covered.push_back(secret);
    }
  }
}

void AddSystem(Arguments& arguments, const SpawnerOptions& options, std::vector<fs::path>& shown) {
  std::vector<fs::path> paths = {"/usr", "/etc/ld.so.cache", "/etc/alternatives"};
  std::error_code error;
  for (const char* path : {"/bin", "/sbin", "/lib", "/lib64"}) {
    if (fs::is_symlink(path, error)) {
      Add(arguments, {"--symlink", fs::read_symlink(path, error), path});
      shown.emplace_back(path);
    } else {
      paths.emplace_back(path);
    }
  }
  paths.insert(paths.end(), options.system.begin(), options.system.end());
  Show(arguments, paths, options.hidden, shown);
  if (options.hosts_file.empty()) return;
  Add(arguments, {"--ro-bind-try", options.hosts_file, "/etc/hosts"});
}

void AddGpu(Arguments& arguments, const GpuAccess& gpu) {
  Add(arguments, {"--ro-bind", "/sys", "/sys"});
  for (const char* node : {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"}) {
    Add(arguments, {"--dev-bind-try", node, node});
  }
  if (!gpu.node.empty()) Add(arguments, {"--dev-bind", gpu.node, gpu.node});
  if (!gpu.is_mig()) return;
  // These files grant the use of MIG instances. The first three are left out, because they would
  // grant control of the whole card.
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator("/dev/nvidia-caps", error)) {
    const fs::path& node = entry.path();
    const std::string name = node.filename();
    if (name == "nvidia-cap0" || name == "nvidia-cap1" || name == "nvidia-cap2") continue;
    Add(arguments, {"--dev-bind-try", node, node});
  }
}

Arguments CommonArguments(const fs::path& bubblewrap, const SpawnerOptions& options) {
  // No --new-session: the child has no terminal, and must stay in the group that the daemon kills.
  Arguments arguments = {bubblewrap, "--unshare-all", "--unshare-user", "--die-with-parent"};
  Add(arguments, {"--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"});
  Add(arguments, {"--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"});
  AddMemoryFolder(arguments, "/tmp", options.limits);
  AddMemoryFolder(arguments, "/dev/shm", options.limits);
  return arguments;
}

}  // namespace

Spawner::Spawner(SpawnerOptions options)
    : options_(std::move(options)),
      environment_(options_.sandbox ? CleanEnvironment() : InheritedEnvironment()) {
  if (!options_.sandbox) return;
  absl::Status status = NotFound("bubblewrap (bwrap) is not installed");
  if (const fs::path program = FindProgram("bwrap"); !program.empty()) {
    bubblewrap_ = CommonArguments(program, options_);
    AddSystem(bubblewrap_, options_, shown_);
    // This flag needs bubblewrap 0.8 and a writable /proc/sys, which some containers lack.
    bubblewrap_.emplace_back("--disable-userns");
    status = TrySandbox();
    if (!status.ok()) {
      bubblewrap_.pop_back();
      status = TrySandbox();
      if (status.ok())
        weakness_ =
            "uploaded code can make user namespaces, since preventing that needs bubblewrap 0.8 "
            "and a writable /proc/sys";
    }
  }
  if (status.ok()) return;
  if (absl::StrContains(status.message(), "mount proc")) {
    status = WithContext(status,
                         "parts of /proc are covered, as NVIDIA's container runtime does, and no "
                         "other mount of it is whole");
  }
  refusal_ = fmt::format(
      "this daemon takes no uploaded code, because its sandbox cannot start: {}. Its operator can "
      "mend that (see docs/sandbox.md) or pass --no-sandbox",
      Message(status));
}

absl::Status Spawner::TrySandbox() const {
  for (int attempts_left = 2;; --attempts_left) {
    ASSAY_ASSIGN_OR_RETURN(const auto process,
                           Start({.command = {.argv = {"true"}}, .untrusted = true}));
    ASSAY_ASSIGN_OR_RETURN(Completion done, Complete(*process, Seconds(30), 1024, {}));
    if (done.exit.ok()) return absl::OkStatus();
    if (done.exit.killed() && attempts_left > 0) continue;
    absl::StripAsciiWhitespace(&done.output);
    return Unavailable("{}",
                       done.output.empty() ? "bwrap " + done.exit.Text() : Printable(done.output));
  }
}

Command Spawner::Confine(const SpawnRequest& spawn) const {
  const Command& inner = spawn.command;
  Arguments arguments = bubblewrap_;
  if (spawn.gpu != nullptr) AddGpu(arguments, *spawn.gpu);
  std::vector<fs::path> shown = shown_;
  Show(arguments, spawn.installed, options_.hidden, shown);
  if (spawn.fresh_folder) AddMemoryFolder(arguments, inner.folder, options_.limits);
  if (!spawn.writable.empty()) Add(arguments, {"--bind", spawn.writable, spawn.writable});
  for (const fs::path& path : spawn.readable) Add(arguments, {"--ro-bind", path, path});
  Add(arguments, {"--remount-ro", "/dev", "--remount-ro", "/", "--chdir", inner.folder});
  // Bubblewrap itself gets no variable: an LD_PRELOAD would act on it outside the sandbox.
  Add(arguments, {"--setenv", "HOME", "/tmp"});
  for (const auto& [name, value] : inner.env) Add(arguments, {"--setenv", name, value});
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), inner.argv.begin(), inner.argv.end());
  return {.argv = std::move(arguments), .fds = inner.fds, .max_file_bytes = inner.max_file_bytes};
}

absl::StatusOr<std::unique_ptr<Process>> Spawner::Start(SpawnRequest spawn) const {
  if (spawn.untrusted && !refusal_.empty()) return FailedPrecondition("{}", refusal_);
  if (!spawn.all_gpus) {
    spawn.command.env["CUDA_VISIBLE_DEVICES"] = spawn.gpu != nullptr ? spawn.gpu->uuid : "";
  }
  spawn.command.env.insert(environment_.begin(), environment_.end());
  const bool confined = spawn.untrusted && options_.sandbox;
  return Process::Start(confined ? Confine(spawn) : spawn.command, confined,
                        spawn.untrusted ? &options_.limits : nullptr);
}

}  // namespace assay::host
