// Runs a program's tests on a device, one process at a time.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PROGRAM_DRIVER_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PROGRAM_DRIVER_H_

#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "server/program_tests/adapter.h"

namespace assay::program_tests {

struct DriverOptions {
  const Program& program;
  host::Pool& pool;
  DeviceId device;
  // The GPU that the queue chose.
  std::optional<int> gpu;
  // The time allowed for each test.
  Seconds timeout;
  std::optional<uint64_t> shuffle_seed;
  // Whether the job asks for sanitizers, and whether memcheck works on this host.
  bool sanitize;
  bool memcheck;
};

class ProgramDriver {
 public:
  ProgramDriver(const DriverOptions& options, std::stop_token stop)
      : options_(options), stop_(std::move(stop)), ran_on_(options.device) {}

  // As `Program::Run`, and it holds the device while the process lives. With no `enough`, the
  // process is never cut short.
  absl::Status Run(std::span<const std::string> tests, const OutcomeSink& sink,
                   const Enough& enough, Variation variation = Variation::kNone);

  ProgramTraits traits() const { return options_.program.Traits(); }
  // The device that the last process ran on.
  DeviceId ran_on() const { return ran_on_; }

 private:
  const DriverOptions options_;
  const std::stop_token stop_;
  DeviceId ran_on_;
};

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PROGRAM_DRIVER_H_
