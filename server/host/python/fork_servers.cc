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
  const std::string key = fmt::format("{} {} {} {} {}", kind.environment->key, kind.framework,
                                      gpu != nullptr ? gpu->uuid : "", sources.st_ino, kind.owner);
  const std::shared_ptr<Server> server = Find(key);
  {
    std::unique_lock starting(server->starting, std::defer_lock);
    while (!starting.try_lock_until(std::chrono::system_clock::now() +
                                    std::chrono::milliseconds(20))) {
      if (stop.stop_requested()) return Cancelled("stopped");
    }
    if (server->process == nullptr) ASSAY_RETURN_IF_ERROR(Start(kind, gpu, *server, stop));
  }
  auto child = Child::Fork(server->socket.get(), settings, std::move(fds));
  if (!child.ok()) {
    Drop(key, server);
    return child.status();
  }
  return Process::Adopt(*std::move(child), spawner_.limits(), server);
}

std::shared_ptr<ForkServers::Server> ForkServers::Find(const std::string& key) {
  std::shared_ptr<Server> server;
  {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Server>& known = servers_[key];
    if (known == nullptr) known = std::make_shared<Server>();
    known->used = Clock::now();
    server = known;
  }
  EndIdle();
  return server;
}

void ForkServers::Drop(const std::string& key, const std::shared_ptr<Server>& server) {
  const std::lock_guard lock(mutex_);
  const auto known = servers_.find(key);
  if (known != servers_.end() && known->second == server) servers_.erase(known);
}

void ForkServers::EndIdle() {
  std::vector<std::shared_ptr<Server>> ended;  // Once the lock is released.
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<Seconds, std::string>> idle;
  for (const auto& [key, server] : servers_) {
    if (server.use_count() == 1) idle.emplace_back(Clock::now() - server->used, key);
  }
  std::ranges::sort(idle);
  for (size_t i = 0; i < idle.size(); ++i) {
    if (i < kMostIdleServers && idle[i].first < kMostIdleTime) continue;
    ended.push_back(std::move(servers_.extract(idle[i].second).mapped()));
  }
}

absl::StatusOr<SpawnRequest> ForkServers::SpawnOf(const Kind& kind, const GpuAccess* gpu,
                                                  Server& server,
                                                  const std::stop_token& stop) const {
  const PythonEnvironment& environment = *kind.environment;
  const std::string cache_key =
      DigestOf(fmt::format("python {} {}", DigestOf(environment.program), kind.owner));
  ASSAY_ASSIGN_OR_RETURN(const std::filesystem::path cache,
                         cache_.Folder(cache_key, server.cache_pin, stop));
  const std::string tools = std::filesystem::path(environment.program).parent_path();
  return SpawnRequest{
      .command = {.argv = {environment.program, "-u", PythonScripts(options_) / "start.py",
                           kind.framework, gpu != nullptr ? "cuda" : "cpu", environment.label},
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

absl::Status ForkServers::Start(const Kind& kind, const GpuAccess* gpu, Server& server,
                                const std::stop_token& stop) const {
  ASSAY_ASSIGN_OR_RETURN(SpawnRequest spawn, SpawnOf(kind, gpu, server, stop));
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
  server.socket = std::move(control.ours);
  server.process = std::move(process);
  return absl::OkStatus();
}

}  // namespace assay::host
