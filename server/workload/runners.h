// How the judge gets a kernel run, without knowing about processes, sandboxes or compilers.
#ifndef ASSAY_SERVER_WORKLOAD_RUNNERS_H_
#define ASSAY_SERVER_WORKLOAD_RUNNERS_H_

#include <absl/functional/function_ref.h>

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "assay/v1/suite.pb.h"
#include "base/clock.h"
#include "base/status.h"
#include "server/workload/arena.h"
#include "server/workload/detectors.h"
#include "server/workload/workload.h"
#include "wire/runner.pb.h"

namespace assay {

// What the daemon saw of one request. Every ending but the first is the kernel's fault.
struct Observation {
  enum Ending : uint8_t {
    kReplied,
    // A signal, an exit, a broken or forged reply, or a limit on memory, processes or output.
    // `reply.crash()` is set if the runner reported a signal.
    kDied,
    kTimedOut,
    // A sanitizer reported an error. The report is in `output`.
    kSanitizer,
  };
  Ending ending = kReplied;
  // For the other endings, such as "the kernel exited with status 0".
  std::string cause;
  // All of this is about loading the library, and the request was not run.
  bool at_load = false;
  wire::Reply reply;
  // The bytes that the kernel printed during this request, capped.
  std::string output;
  // What compute-sanitizer saw and does not count as an error.
  std::string sanitizer_warning;
  // Spent waiting for the device, and then holding it.
  Seconds waited{};
  Seconds held{};
  // It passed a limit on memory or threads in a runner that earlier requests may have filled, so it
  // has to be tried in a fresh one.
  bool may_be_inherited = false;
  // Why the runner was replaced though the kernel did not fail, such as "left a process running".
  std::string left_behind = {};
};

// A runner that one thread has to itself. Destroying this gives it back.
class Runner {
 public:
  virtual ~Runner() = default;

  // Stays readable until the runner is given back, even after its process has died.
  virtual Arena& arena() = 0;
  // The CPU, or one particular GPU.
  virtual DeviceId device() const = 0;

  // Sets `request.id`, holds the device, and runs the request. CANCELLED if it was stopped. Any
  // other error is the service's fault, such as a runner that was killed from outside or that
  // replied with a `runner_error`. After anything but a clean reply, lease another.
  virtual absl::StatusOr<Observation> Run(wire::Request& request, Seconds timeout,
                                          const std::stop_token& stop) = 0;

  // Keeps the process from being used again.
  virtual void Retire() = 0;
  // The kernel is being made to fail, so the metrics must not count this runner's end.
  virtual void ExpectFailure() {}
};

struct LeaseRequest {
  // It points into the job's spec, or is null for the built-in kernels. Those export operator `x`
  // as `assay_x`.
  const v1::KernelCode* code = nullptr;
  DeviceId device = DeviceId::Cpu();
  // The GPU that "cuda" stands for, while that one is in service.
  std::optional<int> gpu = {};
  // The tool of compute-sanitizer to run under. It must be one of the job's detectors.
  std::optional<Detector> tool = {};
  // Take none that has run a request before.
  bool fresh = false;
};

// Gives a runner that has the kernels of kernels/detectors/trials.cu, under `tool` if one is named.
using TrialRunners =
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Runner>>(std::optional<Detector> tool)>;

// The runners of one job. Safe to use from several threads, each holding one runner at most.
class Runners {
 public:
  virtual ~Runners() = default;

  // As those of `Workload`. Preparing comes before any lease. For listing, it readies only Python.
  virtual bool IsSlowToPrepare() const = 0;
  virtual absl::Status Prepare(Preparation& preparation) = 0;

  // Why this host has no `device` for `code`, which is as in a `LeaseRequest`; empty if it has.
  virtual std::string WhyMissing(DeviceId device, const v1::KernelCode* code) const = 0;

  // Under `keep_going`, the diagnostics for code that did not compile; otherwise empty.
  virtual std::string_view WhyNotBuilt(const v1::KernelCode* /*code*/) const { return {}; }

  // Those that the job asks for and that work on this host.
  virtual const DetectorSet& detectors() const = 0;

  // A runner that has loaded no library but the request's. Errors are as for `Run`.
  virtual absl::StatusOr<std::unique_ptr<Runner>> Lease(const LeaseRequest& request,
                                                        const std::stop_token& stop) = 0;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_RUNNERS_H_
