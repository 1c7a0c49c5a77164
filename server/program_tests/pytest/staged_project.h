// An uploaded pytest project, laid out on disk, and the sessions that have collected it.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PYTEST_STAGED_PROJECT_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PYTEST_STAGED_PROJECT_H_

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/host/spawn/scratch.h"
#include "server/program_tests/adapter.h"
#include "server/program_tests/pytest/file_share.h"
#include "server/program_tests/pytest/test_process.h"

namespace assay::program_tests::pytest {

// runner/python/assay_pytest/__init__.py describes the processes. After `List`, it is safe to use
// from several threads.
class StagedProject {
 public:
  // For a valid test. The test and the job must outlive it.
  static absl::StatusOr<std::unique_ptr<StagedProject>> Stage(const v1::Test& test,
                                                              const JobContext& job,
                                                              host::Host& host,
                                                              const std::stop_token& stop);
  StagedProject(const StagedProject&) = delete;
  StagedProject& operator=(const StagedProject&) = delete;
  // Lets its sessions end.
  ~StagedProject();

  // The tests of the job's shard, in pytest's order. INVALID_ARGUMENT has pytest's own complaint.
  absl::StatusOr<ListedTests> List(const host::GpuAccess* gpu, const std::stop_token& stop);

  // The key of a session that no other process uses until `Release`. Each has its own copy of the
  // project, so tests that run at the same time do not write over each other's files.
  std::string Reserve(const host::GpuAccess* gpu);
  void Release(const std::string& key);

  // A process that will run `tests`. It may have to collect first, and then leaves out
  // `other_files`.
  absl::StatusOr<TestProcess> Start(const std::string& key, const ProcessOrder& order,
                                    const std::vector<std::string>& tests,
                                    absl::FunctionRef<std::vector<std::string>()> other_files,
                                    const std::stop_token& stop);

  const host::PythonEnvironment& environment() const { return *kind_.environment; }
  // What the session that listed the tests said.
  const Ready& findings() const { return findings_; }
  Seconds time_to_collect() const;

 private:
  struct Session {
    host::ForkServers::Server server;
    std::string root;
    ListedTests tests = {};
    Ready ready = {};
  };
  // How a session ended in this file, or in none if it is empty.
  struct Casualty {
    std::string file;
    Ended ended;
    std::string output;
  };

  StagedProject(const v1::Test& test, const JobContext& job, host::Host& host)
      : spec_(test.pytest()), job_(job), host_(host), share_(job.spec, test) {}

  absl::Status PlaceFiles();
  nlohmann::json OrderToCollect(const host::GpuAccess* gpu) const;
  // A new session. `control` is its socket, if it is to be forked.
  absl::StatusOr<TestProcess> StartSession(const nlohmann::json& order, const host::GpuAccess* gpu,
                                           std::optional<int> control, std::string& root,
                                           const std::stop_token& stop);
  absl::StatusOr<std::variant<Session, Casualty>> Collect(const host::GpuAccess* gpu,
                                                          const std::stop_token& stop);
  std::string KeyOf(const host::GpuAccess* gpu, int number = 0) const;

  const v1::PytestProject& spec_;
  const JobContext& job_;
  host::Host& host_;
  const FileShare share_;
  host::ForkServers::Kind kind_;
  std::unique_ptr<host::ScratchFolder> tree_;
  // By file. Later sessions report these without importing them.
  std::map<std::string, Casualty> casualties_;
  Ready findings_;

  std::mutex mutex_;
  int64_t sessions_started_ = 0;
  // For the key of each session that may be alive, where it has the project.
  std::map<std::string, std::string> roots_;
  std::set<std::string> reserved_;
};

}  // namespace assay::program_tests::pytest

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PYTEST_STAGED_PROJECT_H_
