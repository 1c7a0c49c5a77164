// Spawns programs with the right environment, and uploaded code inside bubblewrap.
#ifndef ASSAY_SERVER_HOST_SPAWN_SPAWNER_H_
#define ASSAY_SERVER_HOST_SPAWN_SPAWNER_H_

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "server/host/spawn/process.h"

namespace assay::host {

struct GpuAccess {
  // For CUDA_VISIBLE_DEVICES.
  std::string uuid;
  // Such as "/dev/nvidia3".
  std::string node;
  // Its compute mode allows one process at a time.
  bool exclusive_process = false;

  bool is_mig() const { return uuid.starts_with("MIG-"); }
};

struct SpawnRequest {
  // Its `env` adds to the spawner's.
  Command command = {};
  // Set for a program that is uploaded code or reads it. It then runs under the limits, and in the
  // sandbox.
  bool untrusted = false;
  // Null hides every GPU.
  const GpuAccess* gpu = nullptr;
  // If set, `gpu` is ignored and the program sees every GPU that the daemon does.
  bool all_gpus = false;

  // What the sandbox shows beside the system, at the same paths as outside.
  std::vector<std::filesystem::path> readable = {};
  std::filesystem::path writable = {};
  // Shown as the system is: read-only, and without what is hidden in them.
  std::vector<std::filesystem::path> installed = {};
  // In the sandbox, the command's folder is a new, empty one in memory.
  bool fresh_folder = false;
};

struct SpawnerOptions {
  bool sandbox = true;
  // Shown in every sandbox, beside /usr: assay's own parts, and toolchains.
  std::vector<std::filesystem::path> system = {};
  // These are never shown, even if they lie inside a folder that is.
  std::vector<std::filesystem::path> hidden = {};
  ProcessLimits limits = {};
  // Shown as /etc/hosts.
  std::filesystem::path hosts_file = {};
};

// Safe to use from several threads.
class Spawner {
 public:
  // Tries the sandbox once.
  explicit Spawner(SpawnerOptions options);

  bool sandboxed() const { return options_.sandbox && refusal_.empty(); }
  // Why untrusted code cannot run; empty if it can.
  const std::string& refusal() const { return refusal_; }
  // A protection that the sandbox lacks on this host; empty if it has them all.
  const std::string& weakness() const { return weakness_; }
  const ProcessLimits& limits() const { return options_.limits; }
  const Variables& environment() const { return environment_; }

  absl::StatusOr<std::unique_ptr<Process>> Start(SpawnRequest spawn) const;

 private:
  Command Confine(const SpawnRequest& spawn) const;
  absl::Status TrySandbox() const;

  SpawnerOptions options_;
  Variables environment_;
  // Bubblewrap, with the arguments that every sandbox has.
  std::vector<std::string> bubblewrap_;
  // What those show.
  std::vector<std::filesystem::path> shown_;
  std::string refusal_;
  std::string weakness_;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_SPAWNER_H_
