#include "server/daemon/daemon.h"

#include <future>
#include <thread>

#include "base/parallel.h"
#include "base/version.h"
#include "server/daemon/execution/host_executor.h"
#include "server/daemon/log/log.h"
#include "server/daemon/rpc/service.h"
#include "server/kernel_tests/kernel_workload.h"

namespace assay::daemon {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using std::chrono::steady_clock;

// Completes the settings that depend on the host's GPUs.
void SuitToGpus(const v1::Environment& environment, Config& config) {
  // One worker stages or judges while another holds the GPU.
  if (config.jobs.workers == 0) config.jobs.workers = CoreCount() + 2 * environment.gpus_size();
  std::vector<int64_t>& budgets = config.jobs.budget.gpu_bytes;
  for (const v1::Gpu& gpu : environment.gpus()) {
    budgets.push_back(config.device_memory_bytes > 0 ? config.device_memory_bytes
                                                     : gpu.memory_bytes() / 10 * 9);
  }
  if (budgets.empty()) return;
  config.device_memory_bytes = std::ranges::min(budgets);
  // One worker is left for the CPU even if every GPU hangs.
  config.jobs.budget.batches_per_gpu =
      std::max<int>((config.jobs.workers - 1) / environment.gpus_size(), 2);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Start(Config config) {
  std::unique_ptr<Daemon> daemon(new Daemon(std::move(config)));
  ASSAY_ASSIGN_OR_RETURN(daemon->authenticator_, Authenticator::Make(daemon->config_.access));
  ASSAY_RETURN_IF_ERROR(daemon->OpenState());
  const std::vector<v1::Operator> operators = kernel_tests::DescribeOperators();
  daemon->metrics_ = MakeMetrics(operators);
  ASSAY_RETURN_IF_ERROR(daemon->StartJobs());
  ASSAY_RETURN_IF_ERROR(daemon->Listen(operators));
  ASSAY_RETURN_IF_ERROR(daemon->ServeMetricsAndHealth());
  ASSAY_RETURN_IF_ERROR(daemon->ServePage());
  daemon->UpdateHealth();
  LogInfo("serving", {{"version", kVersion},
                      {"listen", daemon->servers_[0]->address().Text()},
                      {"metrics", daemon->config_.metrics_listen},
                      {"state_dir", daemon->state_->path().string()},
                      {"workers", daemon->config_.jobs.workers}});
  return daemon;
}

Daemon::~Daemon() {
  if (!Close()) std::_Exit(EXIT_FAILURE);
}

absl::Status Daemon::OpenState() {
  ASSAY_ASSIGN_OR_RETURN(state_, StateDir::Lock(config_.state_dir, config_.min_free_disk_bytes));
  ASSAY_ASSIGN_OR_RETURN(store_, JobStore::Open(state_->path() / "jobs.db", config_.files.durable));
  indexer_ = std::make_unique<Indexer>(*store_, /*eager=*/!config_.is_private);
  history_.emplace(*store_, *indexer_);
  ASSAY_ASSIGN_OR_RETURN(files_, FileStore::Open(*state_, config_.files));
  return absl::OkStatus();
}

absl::Status Daemon::StartJobs() {
  std::error_code error;
  const std::filesystem::path program = std::filesystem::canonical("/proc/self/exe", error);
  if (error) return SystemError("/proc/self/exe", error.value());
  host::HostOptions options = {
      .prefix = program.parent_path().parent_path(),
      .cache_dir = std::filesystem::absolute(config_.cache_dir, error),
      .scratch_dir = state_->path() / "scratch",
      .sandbox = !config_.no_sandbox,
      .hidden_paths = {state_->path()},
      .workers = config_.jobs.workers > 0 ? config_.jobs.workers : CoreCount(),
      .compilers = config_.compilers,
      .process_limits = config_.process_limits,
      .takes_any_python = config_.is_private};
  ASSAY_ASSIGN_OR_RETURN(options.pythons, NamedPythons(config_));
  for (const std::string& secret : {config_.access.tls_key, config_.access.token_file}) {
    if (!secret.empty()) options.hidden_paths.push_back(std::filesystem::absolute(secret, error));
  }
  ASSAY_ASSIGN_OR_RETURN(executor_,
                         MakeExecutor(std::move(options), config_.case_limits, *metrics_));

  const v1::Host host = executor_->DescribeHost();
  if (!host.uploaded_code_refusal().empty()) {
    LogWarning("uploaded code will be refused", {{"reason", host.uploaded_code_refusal()}});
  }
  if (!host.sandbox_weakness().empty()) {
    LogWarning("the sandbox lacks a protection", {{"reason", host.sandbox_weakness()}});
  }
  SuitToGpus(host.environment(), config_);
  jobs_ = std::make_unique<JobManager>(
      JobManager::Parts{*state_, *store_, *files_, *executor_, *metrics_, *indexer_}, config_.jobs);
  metrics_->SetReader([this] {
    Readings readings = jobs_->Read();
    readings.free_disk_bytes = state_->FreeBytes();
    const v1::Host now = executor_->DescribeHost();
    readings.devices.assign(now.devices().begin(), now.devices().end());
    return readings;
  });
  return jobs_->Recover(!config_.no_resume);
}

absl::Status Daemon::Listen(const std::vector<v1::Operator>& operators) {
  Backend backend = {*authenticator_,       *jobs_, *history_, *files_, *executor_, *metrics_, {},
                     config_.stream_limits, {}};
  backend.operators.mutable_operators()->Add(operators.begin(), operators.end());
  for (const LimitSetting& limit : LimitSettings(config_))
    backend.limits[limit.name] = *limit.value;
  ASSAY_ASSIGN_OR_RETURN(const ListenAddress address, ListenAddress::Parse(config_.listen));
  ASSAY_ASSIGN_OR_RETURN(auto server,
                         RpcServer::Start(address, config_.access, config_.jobs.max_request_bytes,
                                          MakeAssayService(std::move(backend))));
  servers_.push_back(std::move(server));
  return absl::OkStatus();
}

absl::Status Daemon::ServeMetricsAndHealth() {
  if (config_.metrics_listen != "off") {
    ASSAY_ASSIGN_OR_RETURN(ListenAddress address, ListenAddress::Parse(config_.metrics_listen));
    if (address.host == "localhost") address.host = "127.0.0.1";
    ASSAY_ASSIGN_OR_RETURN(metrics_endpoint_, ServeMetrics(metrics_, address.Text()));
    address.port = metrics_endpoint_->port();
    config_.metrics_listen = address.Text();
  }
  if (config_.health_listen != "off") {
    ASSAY_ASSIGN_OR_RETURN(const auto address, ListenAddress::Parse(config_.health_listen));
    ASSAY_ASSIGN_OR_RETURN(auto server, RpcServer::Start(address, {}, 0, nullptr));
    LogInfo("serving health checks", {{"listen", server->address().Text()}});
    servers_.push_back(std::move(server));
  }
  return absl::OkStatus();
}

absl::Status Daemon::ServePage() {
  if (config_.web_listen == "off") return absl::OkStatus();
  ASSAY_ASSIGN_OR_RETURN(const auto address, ListenAddress::Parse(config_.web_listen));
  site_.emplace(*jobs_, *store_, *history_, *executor_);
  ASSAY_ASSIGN_OR_RETURN(web_, WebServer::Start(address, config_.access, *authenticator_, *site_));
  LogInfo("serving the page", {{"url", web_->url()}});
  return absl::OkStatus();
}

std::string Daemon::Addresses() const {
  return fmt::format("{} {}", servers_[0]->address().Text(), config_.metrics_listen);
}

void Daemon::Serve(const StopSignal& stop) {
  const seconds expiry_period(
      std::min({int64_t{60}, config_.kept_jobs.max_age_seconds, config_.kept_files.max_age_seconds,
                config_.kept_kernels.max_age_seconds}));
  auto next_expiry = steady_clock::now();
  while (!stop.Wait(seconds(1))) {
    UpdateHealth();
    ReloadTokens();
    if (steady_clock::now() < next_expiry) continue;
    Expire();
    next_expiry = steady_clock::now() + expiry_period;
  }
}

void Daemon::UpdateHealth() {
  const v1::Host host = executor_->DescribeHost();
  for (const auto& server : servers_) {
    server->SetHealth("assay.v1.Assay", true);
    for (const v1::DeviceStatus& device : host.devices()) {
      server->SetHealth(device.name(), device.healthy());
    }
  }
}

void Daemon::ReloadTokens() {
  const absl::StatusOr<bool> changed = authenticator_->Reload();
  if (changed.value_or(false)) LogInfo("tokens reloaded");
  if (std::exchange(token_file_status_, changed.status()) != changed.status() && !changed.ok()) {
    LogWarning("keeping the old tokens", {{"error", Message(changed.status())}});
  }
}

void Daemon::Expire() {
  const WallTime now = std::chrono::system_clock::now();
  // Files go first: on a full disk, removing jobs needs room.
  const int files = files_->Expire(config_.kept_files, now);
  executor_->ExpireKernels(seconds(config_.kept_kernels.max_age_seconds),
                           config_.kept_kernels.max_bytes);
  const absl::StatusOr<int> jobs = jobs_->Expire(config_.kept_jobs, now);
  if (!jobs.ok()) LogWarning("cannot expire jobs", {{"error", Message(jobs.status())}});
  if (files + jobs.value_or(0) > 0) {
    LogInfo("expired", {{"jobs", jobs.value_or(0)}, {"files", files}});
  }
}

void Daemon::Drain(const StopSignal& stop) {
  for (const auto& server : servers_) server->MarkDraining();
  jobs_->Drain();
  LogInfo("draining", {{"seconds", config_.drain_seconds}});
  const auto deadline = steady_clock::now() + seconds(config_.drain_seconds);
  while (!jobs_->IsIdle() && steady_clock::now() < deadline) {
    if (stop.Wait(milliseconds(20))) return;
  }
}

bool Daemon::Close() {
  if (jobs_ == nullptr) return true;
  jobs_->Close();
  indexer_->Stop();
  // Time for watchers to take their last results. gRPC's own grace cannot give it: that always
  // runs out while an idle client stays connected.
  const auto deadline = steady_clock::now() + seconds(config_.is_private ? 0 : 2);
  while (jobs_->HasWatchers() && steady_clock::now() < deadline) {
    std::this_thread::sleep_for(milliseconds(5));
  }
  std::packaged_task<void()> stop_servers([this] {
    for (const auto& server : servers_) server->Stop(milliseconds(config_.is_private ? 0 : 100));
    web_.reset();
  });
  const std::future<void> stopped = stop_servers.get_future();
  std::thread(std::move(stop_servers)).detach();
  if (stopped.wait_for(milliseconds(500)) != std::future_status::ready) {
    LogWarning("leaving calls behind that do not end; a client may be suspended");
    return false;
  }
  if (metrics_endpoint_ != nullptr) metrics_endpoint_->Disconnect();
  jobs_.reset();
  executor_.reset();
  indexer_.reset();
  store_.reset();
  return true;
}

}  // namespace assay::daemon
