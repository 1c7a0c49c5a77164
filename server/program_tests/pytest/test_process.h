// One process of pytest's, and the daemon's link to it.
//
// It gets three descriptors. On 3, a socket, it writes each event as a line of JSON. Before its
// first test and after each outcome it waits for "y" to go on, or "n". So what it prints between
// two answers is one test's. Into 4 Python writes its stacks, on a crash or when asked. 5 holds its
// order, as JSON.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PYTEST_TEST_PROCESS_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PYTEST_TEST_PROCESS_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/host/spawn/capped_output.h"
#include "server/host/spawn/process.h"
#include "server/program_tests/pytest/events.h"

namespace assay::program_tests::pytest {

class TestProcess {
 public:
  using Fork =
      absl::FunctionRef<absl::StatusOr<std::unique_ptr<host::Process>>(std::vector<int> fds)>;

  // `root` is where the process has the project, with a final "/". It is known once `fork` has
  // returned.
  static absl::StatusOr<TestProcess> Start(const nlohmann::json& order, Fork fork,
                                           const std::string& root, size_t max_output_bytes);

  // `allowed` is the time until `deadline`, for the message. UNAVAILABLE if it was killed from
  // outside.
  absl::StatusOr<Event> Next(Clock::time_point deadline, Seconds allowed,
                             const std::stop_token& stop);
  void Answer(bool go_on) const;
  // `first`, and then what it has printed since the last call, with paths as the user knows them.
  std::string TakeOutput(std::string_view first);
  // Lets it tear down for that long.
  void AwaitExit(Seconds patience, const std::stop_token& stop);

  std::unique_ptr<host::Process> Release() { return std::move(process_); }

 private:
  explicit TestProcess(size_t max_output_bytes)
      : max_output_bytes_(max_output_bytes), output_(max_output_bytes) {}

  // False if the line has become too long.
  bool Receive();
  absl::StatusOr<Event> End(host::Process::Event cause, Seconds allowed,
                            const std::stop_token& stop);

  size_t max_output_bytes_;
  host::CappedOutput output_;
  std::string root_;
  Fd events_;
  Fd stack_;
  std::string unread_;
  bool has_ended_ = false;
  std::unique_ptr<host::Process> process_;
};

}  // namespace assay::program_tests::pytest

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PYTEST_TEST_PROCESS_H_
