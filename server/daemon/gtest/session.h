// Runs some of a program's tests in one process.
#ifndef ASSAY_SERVER_DAEMON_GTEST_SESSION_H_
#define ASSAY_SERVER_DAEMON_GTEST_SESSION_H_

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "server/daemon/gtest/program.h"
#include "server/daemon/gtest/transcript.h"

namespace assay::daemon {

struct SessionOptions {
  const Program* program = nullptr;
  std::string device = {};
  // For each test.
  Seconds timeout{};
  // Tests keep their relative order under one seed, whichever of them are picked.
  std::optional<int> shuffle_seed = {};
  bool sanitize = false;
  // The GPU that the queue chose.
  std::optional<int> gpu = {};
};

class Session {
 public:
  Session(SessionOptions options, std::stop_token stop)
      : options_(std::move(options)), stop_(std::move(stop)) {}

  // Holds the device while the process lives, and passes on outcomes in the order in which the
  // tests ran. If it passes on none, the program died without saying in which of several tests.
  // Any error but CANCELLED is the service's fault.
  // `enough` is asked as one test follows another, and ends the process there by saying yes.
  absl::Status Run(std::span<const std::string> tests, const Transcript::Sink& sink,
                   const std::function<bool()>& enough = nullptr);

  // Of the last process.
  const std::string& ran_on() const { return ran_on_; }

 private:
  absl::Status Follow(std::span<const std::string> tests, const Devices::Claim& claim,
                      const Transcript::Sink& sink, const std::function<bool()>& enough) const;
  // ABORTED if `cut` said yes, which is asked after each piece of output.
  absl::StatusOr<ProgramEnd> Watch(const RunningProgram& running, Transcript& transcript,
                                   const std::function<bool()>& cut) const;

  const SessionOptions options_;
  const std::stop_token stop_;
  std::string ran_on_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_GTEST_SESSION_H_
