#include "server/host/python/fork_servers.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "server/host/spawn/capped_output.h"
#include "server/host/spawn/packets.h"
#include "server/host/spawn/scratch.h"

namespace assay::host {
namespace {

// Each holds some hundreds of megabytes.
constexpr size_t kMostIdleServers = 8;
constexpr Seconds kMostIdleTime(600);
constexpr Seconds kTimeToEnd(2);

std::string DigestOf(std::string_view text) { return Sha256().Update(text).Finish(); }

absl::Status AwaitReady(Process& process, int socket, Seconds timeout, const std::string& label,
                        const std::stop_token& stop) {
  CappedOutput output(4096);
  const OutputSink sink = std::ref(output);
  const auto deadline = DeadlineIn(timeout);
  Process::Event event = Process::Event::kOutput;
  while (event == Process::Event::kOutput)
    event = process.Wait(deadline, stop, sink, {socket, POLLIN, 0});
  if (event == Process::Event::kStopped) return Cancelled("stopped");
  const std::optional<Packet> said = ReceivePacket(socket, {});
  if (said && said->text == "ready") return absl::OkStatus();
  if (said) return InvalidArgument("the Python environment {} {}", label, Printable(said->text));
  std::string what = process.End(sink).Text();
  if (event == Process::Event::kOverLimit) what = process.excess();
  if (event == Process::Event::kDeadline) what = "ran out of time";
  return Unavailable("the Python environment {} {} while it started: {}", label, what,
                     std::string(absl::StripAsciiWhitespace(Printable(output.Take()))));
}

}  // namespace

std::filesystem::path ForkServers::SourcesOf(const std::string& owner) const {
  return options_.scratch_dir / ("python-" + DigestOf(owner).substr(0, 32));
}

absl::StatusOr<std::unique_ptr<Process>> ForkServers::Fork(const Kind& kind, const GpuAccess* gpu,
                                                           const std::string& settings,
                                                           std::vector<int> fds,
                                                           const std::stop_token& stop) {
  // A sandbox keeps showing a folder that was removed, and not the one made in its place.
  struct stat sources = {};
  stat(SourcesOf(kind.owner).c_str(), &sources);
  const std::string key = fmt::format("{} {} {} {} {}", kind.environment->key, kind.role,
                                      gpu != nullptr ? gpu->uuid : "", sources.st_ino, kind.owner);
  return ForkFrom(key, [&] { return Start(kind, gpu, stop); }, settings, std::move(fds), stop);
}

absl::StatusOr<std::unique_ptr<Process>> ForkServers::ForkFrom(const std::string& key,
                                                               Starter start,
                                                               const std::string& settings,
                                                               std::vector<int> fds,
                                                               const std::stop_token& stop) {
  const std::shared_ptr<Slot> slot = Find(key);
  std::unique_lock starting(slot->starting, std::defer_lock);
  while (
      !starting.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20))) {
    if (stop.stop_requested()) return Cancelled("stopped");
  }
  if (slot->server.process == nullptr) {
    ASSAY_ASSIGN_OR_RETURN(slot->server, start());
  }
  starting.unlock();
  auto child = Child::Fork(slot->server.socket.get(), settings, std::move(fds));
  if (!child.ok()) {
    Drop(key, slot);
    return child.status();
  }
  return Process::Adopt(*std::move(child), spawner_.limits(), slot);
}

void ForkServers::Keep(const std::string& key, Server server) {
  const std::shared_ptr<Slot> slot = Find(key);
  const std::lock_guard starting(slot->starting);
  if (slot->server.process == nullptr) slot->server = std::move(server);
}

void ForkServers::Dismiss(const std::string& key) {
  const std::shared_ptr<Slot> slot = Find(key);
  Drop(key, slot);
  if (slot->server.process == nullptr) return;
  slot->server.socket.Close();
  Complete(*slot->server.process, kTimeToEnd, 0, {}).IgnoreError();
}

std::shared_ptr<ForkServers::Slot> ForkServers::Find(const std::string& key) {
  std::shared_ptr<Slot> slot;
  {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Slot>& known = slots_[key];
    if (known == nullptr) known = std::make_shared<Slot>();
    known->used = Clock::now();
    slot = known;
  }
  EndIdle();
  return slot;
}

void ForkServers::Drop(const std::string& key, const std::shared_ptr<Slot>& slot) {
  const std::lock_guard lock(mutex_);
  const auto known = slots_.find(key);
  if (known != slots_.end() && known->second == slot) slots_.erase(known);
}

void ForkServers::EndIdle() {
  std::vector<std::shared_ptr<Slot>> ended;  // Once the lock is released.
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<Seconds, std::string>> idle;
  for (const auto& [key, slot] : slots_) {
    if (slot.use_count() == 1) idle.emplace_back(Clock::now() - slot->used, key);
  }
  std::ranges::sort(idle);
  for (size_t i = 0; i < idle.size(); ++i) {
    if (i < kMostIdleServers && idle[i].first < kMostIdleTime) continue;
    ended.push_back(std::move(slots_.extract(idle[i].second).mapped()));
  }
}

absl::StatusOr<SpawnRequest> ForkServers::SpawnOf(const Kind& kind, const GpuAccess* gpu,
                                                  Fd& cache_pin,
                                                  const std::stop_token& stop) const {
  const PythonEnvironment& environment = *kind.environment;
  const std::string cache_key =
      DigestOf(fmt::format("python {} {}", DigestOf(environment.program), kind.owner));
  ASSAY_ASSIGN_OR_RETURN(const std::filesystem::path cache,
                         cache_.Folder(cache_key, cache_pin, stop));
  const std::string tools = std::filesystem::path(environment.program).parent_path();
  return SpawnRequest{
      .command = {.argv = {environment.program, "-u", PythonScripts(options_) / "start.py",
                           kind.role, gpu != nullptr ? "cuda" : "cpu", environment.label},
                  .env = {{"PATH", tools + ":" + spawner_.environment().at("PATH")},
                          {"TRITON_CACHE_DIR", cache / "triton"},
                          {"TORCHINDUCTOR_CACHE_DIR", cache / "inductor"},
                          {"TORCH_EXTENSIONS_DIR", cache / "extensions"},
                          {"CUDA_CACHE_PATH", cache / "cuda"},
                          // The sandbox has no list of users to look the name up in.
                          {"LOGNAME", "assay"}},
                  .folder = "/tmp",
                  .max_file_bytes = spawner_.limits().max_process_memory_bytes},
      .untrusted = true,
      .gpu = gpu,
      .readable = {SourcesOf(kind.owner)},
      .writable = cache,
      .installed = environment.folders};
}

absl::StatusOr<ForkServers::Server> ForkServers::Start(const Kind& kind, const GpuAccess* gpu,
                                                       const std::stop_token& stop) const {
  Fd cache_pin;
  ASSAY_ASSIGN_OR_RETURN(SpawnRequest spawn, SpawnOf(kind, gpu, cache_pin, stop));
  ASSAY_ASSIGN_OR_RETURN(PacketPair control, MakePacketPair());
  spawn.command.fds = {control.theirs.get()};
  ASSAY_ASSIGN_OR_RETURN(std::unique_ptr<Process> process, spawner_.Start(std::move(spawn)));
  control.theirs.Close();
  ASSAY_RETURN_IF_ERROR(
      AwaitReady(*process, control.ours.get(),
                 Seconds(std::max<int64_t>(spawner_.limits().max_compile_seconds, 120)),
                 kind.environment->label, stop));
  // Counting also puts Linux's own limit on the sandbox's tasks.
  process->CountProcesses();
  return Server{std::move(cache_pin), std::move(control.ours), std::move(process)};
}

}  // namespace assay::host
