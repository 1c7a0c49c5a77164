#include "server/program_tests/pytest/staged_project.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "server/host/spawn/packets.h"

namespace assay::program_tests::pytest {
namespace {

// Each costs a new collection.
constexpr size_t kMostCasualties = 50;
constexpr Seconds kTimeToFinish(2);

// A wrong guess costs time, and changes no result.
bool ImportsTorch(const v1::File& file, const std::string& stored) {
  if (!file.path().ends_with(".py")) return false;
  const std::string text = "\n" + ReadFile(stored, 16 << 20).value_or("");
  return absl::StrContains(text, "\nimport torch") || absl::StrContains(text, "\nfrom torch") ||
         absl::StrContains(text, "importorskip(\"torch");
}

}  // namespace

absl::StatusOr<std::unique_ptr<StagedProject>> StagedProject::Stage(const v1::Test& test,
                                                                    const JobContext& job,
                                                                    host::Host& host,
                                                                    const std::stop_token& stop) {
  std::unique_ptr<StagedProject> project(new StagedProject(test, job, host));
  ASSAY_ASSIGN_OR_RETURN(const host::NamedPython python,
                         host.pythons().Choose(job.spec.options().python()));
  ASSAY_ASSIGN_OR_RETURN(auto environment, host.pythons().Describe(python, stop));
  project->kind_ = {job.owner, std::move(environment), "pytest"};
  ASSAY_RETURN_IF_ERROR(project->PlaceFiles());
  return project;
}

StagedProject::~StagedProject() {
  for (const auto& [key, root] : roots_) host_.fork_servers().Dismiss(key);
}

absl::Status StagedProject::PlaceFiles() {
  ASSAY_ASSIGN_OR_RETURN(tree_,
                         host::ScratchFolder::Create(host_.fork_servers().SourcesOf(job_.owner)));
  const std::filesystem::path uploaded = tree_->path() / "uploaded";
  ASSAY_RETURN_IF_ERROR(host::MakeFolders(uploaded));
  // Variables and poison must be in place before PyTorch is imported.
  const bool may_preload = environment().packages.contains("torch") && spec_.env().empty() &&
                           !job_.spec.options().poison();
  bool preloads = false;
  for (const v1::File& file : spec_.files()) {
    ASSAY_ASSIGN_OR_RETURN(const std::string stored, job_.files.Path(file.digest()));
    const std::filesystem::path place = uploaded / file.path();
    // Outside the sandbox nothing would keep a test from changing a stored file through its link.
    ASSAY_RETURN_IF_ERROR(
        host::PlaceFile(stored, place, host_.spawner().sandboxed() && !file.executable()));
    if (file.executable() && chmod(place.c_str(), 0700) != 0) {
      return host::AsServiceFault(SystemError("chmod"));
    }
    preloads = preloads || (may_preload && ImportsTorch(file, stored));
  }
  if (preloads) kind_.role = "pytest+torch";
  return absl::OkStatus();
}

Seconds StagedProject::time_to_collect() const {
  // An import may compile an extension.
  return Seconds(host_.spawner().limits().max_compile_seconds);
}

std::string StagedProject::KeyOf(const host::GpuAccess* gpu, int number) const {
  return fmt::format("{} {} {}", tree_->path().string(), gpu != nullptr ? gpu->uuid : "", number);
}

std::string StagedProject::Reserve(const host::GpuAccess* gpu) {
  const std::lock_guard lock(mutex_);
  for (int number = 0;; ++number) {
    if (const auto [key, is_new] = reserved_.insert(KeyOf(gpu, number)); is_new) return *key;
  }
}

void StagedProject::Release(const std::string& key) {
  const std::lock_guard lock(mutex_);
  reserved_.erase(key);
}

nlohmann::json StagedProject::OrderToCollect(const host::GpuAccess* gpu) const {
  const v1::RunOptions& options = job_.spec.options();
  nlohmann::json fatal = nlohmann::json::object();
  for (const auto& [file, casualty] : casualties_) {
    fatal[file] = {{"kind", "failed"},
                   {"check", Name(casualty.ended.check)},
                   {"message", "collecting it " + casualty.ended.message},
                   {"details", casualty.output}};
  }
  return {{"uploaded", (tree_->path() / "uploaded").string()},
          {"own_temporary_folder", host_.spawner().sandboxed()},
          {"working_folder", spec_.working_folder()},
          {"paths", spec_.paths()},
          {"args", spec_.args()},
          {"env", host::Variables(spec_.env().begin(), spec_.env().end())},
          {"wrapper", nlohmann::json::array()},
          {"has_gpu", gpu != nullptr},
          {"keep_leaks", options.leaks() == v1::RunOptions::LEAKS_KEEP},
          {"poison", options.poison()},
          {"fatal_files", fatal},
          {"left_out_files", share_.OthersFiles()}};
}

absl::StatusOr<TestProcess> StagedProject::StartSession(const nlohmann::json& order,
                                                        const host::GpuAccess* gpu,
                                                        std::optional<int> control,
                                                        std::string& root,
                                                        const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const int64_t number = ++sessions_started_;
  lock.unlock();
  // The sandbox's /tmp is its own, and the uploaded files are read-only there.
  std::string folder = fmt::format("/tmp/assay-{}-{}", tree_->path().filename().string(), number);
  if (std::error_code error; !host_.spawner().sandboxed()) {
    // Python sees its working folder with links resolved.
    folder = std::filesystem::canonical(tree_->path(), error) / std::to_string(number);
    if (error) return Unavailable("{}: {}", tree_->path().string(), error.message());
  }
  root = folder + "/project/";
  const std::string settings = nlohmann::json{{"folder", folder}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
  const auto fork = [&](std::vector<int> fds) {
    if (control) fds.push_back(*control);
    auto process = host_.fork_servers().Fork(kind_, gpu, settings, fds, stop);
    // The server may have died while it was idle.
    if (!absl::IsUnavailable(process.status())) return process;
    return host_.fork_servers().Fork(kind_, gpu, settings, fds, stop);
  };
  return TestProcess::Start(order, fork, root, host_.spawner().limits().max_output_bytes);
}

absl::StatusOr<std::variant<StagedProject::Session, StagedProject::Casualty>>
StagedProject::Collect(const host::GpuAccess* gpu, const std::stop_token& stop) {
  Session session;
  ASSAY_ASSIGN_OR_RETURN(host::PacketPair control, host::MakePacketPair());
  ASSAY_ASSIGN_OR_RETURN(
      TestProcess process,
      StartSession(OrderToCollect(gpu), gpu, control.theirs.get(), session.root, stop));
  control.theirs.Close();
  const auto deadline = DeadlineIn(time_to_collect());
  std::string file;
  while (true) {
    ASSAY_ASSIGN_OR_RETURN(Event event, process.Next(deadline, time_to_collect(), stop));
    if (auto* collecting = std::get_if<Collecting>(&event)) {
      file = std::move(collecting->file);
      if (!file.empty()) process.TakeOutput("");
    } else if (auto* tests = std::get_if<ListedTests>(&event)) {
      std::ranges::move(*tests, std::back_inserter(session.tests));
      if (std::ssize(session.tests) <= job_.limits.max_cases_per_job) continue;
      return ResourceExhausted("pytest collects more than {} tests (max_cases_per_job)",
                               Grouped(job_.limits.max_cases_per_job));
    } else if (const auto* ended = std::get_if<Ended>(&event)) {
      return Casualty{file, *ended, process.TakeOutput(ended->stack)};
    } else if (auto* ready = std::get_if<Ready>(&event)) {
      session.ready = std::move(*ready);
      break;
    }
  }
  if (session.ready.why_no_forks.empty()) {
    session.server = {.socket = std::move(control.ours), .process = process.Release()};
  } else {
    process.AwaitExit(kTimeToFinish, stop);
  }
  return session;
}

absl::StatusOr<ListedTests> StagedProject::List(const host::GpuAccess* gpu,
                                                const std::stop_token& stop) {
  while (true) {
    ASSAY_ASSIGN_OR_RETURN(auto collected, Collect(gpu, stop));
    if (auto* session = std::get_if<Session>(&collected)) {
      findings_ = std::move(session->ready);
      if (findings_.why_no_forks.empty()) {
        roots_[KeyOf(gpu)] = session->root;
        host_.fork_servers().Keep(KeyOf(gpu), std::move(session->server));
      }
      std::erase_if(session->tests, [&](const ListedTest& test) { return !share_.Has(test.file); });
      return std::move(session->tests);
    }
    const Casualty& casualty = std::get<Casualty>(collected);
    if (casualty.file.empty() || casualties_.size() == kMostCasualties ||
        !casualties_.emplace(casualty.file, casualty).second) {
      return InvalidArgument("pytest {} before it ran a test:\n{}", casualty.ended.message,
                             Printable(std::string(absl::StripAsciiWhitespace(casualty.output))));
    }
  }
}

absl::StatusOr<TestProcess> StagedProject::Start(
    const std::string& key, const ProcessOrder& order, const std::vector<std::string>& tests,
    absl::FunctionRef<std::vector<std::string>()> other_files, const std::stop_token& stop) {
  const v1::RunOptions& options = job_.spec.options();
  nlohmann::json told = {{"tests", tests},
                         {"keep_leaks_of_tests", options.leaks() == v1::RunOptions::LEAKS_KEEP ||
                                                     order.variation == Variation::kLeaksKept},
                         {"is_rerun", order.enough == nullptr},
                         {"poison_tests", order.variation != Variation::kNoPoison}};
  std::string root;
  if (!findings_.why_no_forks.empty() || order.memcheck) {
    told.update(OrderToCollect(order.gpu));
    for (const std::string& file : other_files()) told["left_out_files"].push_back(file);
    if (order.memcheck) {
      told["wrapper"] = host_.compiler().toolchain().ComputeSanitizerCommand("memcheck");
      told["wrapper"].push_back("--require-cuda-init=no");
      // In PyTorch's cache, an access past one tensor lands in the next.
      told["env"]["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1";
    }
    return StartSession(told, order.gpu, std::nullopt, root, stop);
  }

  const auto collect_again = [&]() -> absl::StatusOr<host::ForkServers::Server> {
    ASSAY_ASSIGN_OR_RETURN(auto collected, Collect(order.gpu, stop));
    auto* session = std::get_if<Session>(&collected);
    if (session == nullptr || session->server.process == nullptr) {
      return Unavailable("pytest did not collect the tests as it did when the job began");
    }
    const std::lock_guard lock(mutex_);
    roots_[key] = session->root;
    return std::move(session->server);
  };
  const auto fork = [&](std::vector<int> fds) {
    auto process = host_.fork_servers().ForkFrom(key, collect_again, "{}", std::move(fds), stop);
    const std::lock_guard lock(mutex_);
    root = roots_[key];
    return process;
  };
  return TestProcess::Start(told, fork, root, host_.spawner().limits().max_output_bytes);
}

}  // namespace assay::program_tests::pytest
