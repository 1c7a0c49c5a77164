// The way into Python. assay_runner/steps.py has the steps, and what they take and answer.
#ifndef ASSAY_RUNNER_PYTHON_BRIDGE_H_
#define ASSAY_RUNNER_PYTHON_BRIDGE_H_

#include <string>

#include "absl/status/statusor.h"
#include "nlohmann/json.hpp"
#include "runner/device.h"
#include "wire/runner.pb.h"

namespace assay::runner {

class Bridge {
 public:
  using Callback = void(const char* step, const char* question);

  explicit Bridge(Callback* callback) : callback_(callback) {}

  // Does no more than call Python, so that it can be timed.
  void Run(const char* step, const std::string& question = "{}");
  // For the callback. A step with nothing to say gives none.
  void set_answer(const char* answer) { answer_ = answer; }
  // An answer that tells of a refusal or a fault becomes that error.
  absl::StatusOr<nlohmann::json> TakeAnswer();
  // All of the above, for a step that is not timed.
  absl::StatusOr<nlohmann::json> Ask(const char* step,
                                     const nlohmann::json& question = nlohmann::json::object());

 private:
  Callback* callback_;
  std::string answer_;
};

// What the step `bind` is told of a request.
nlohmann::json DescribeRequest(const wire::Request& request);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_PYTHON_BRIDGE_H_
