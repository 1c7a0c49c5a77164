// From a request to its reply.
#ifndef ASSAY_RUNNER_REQUEST_HANDLER_H_
#define ASSAY_RUNNER_REQUEST_HANDLER_H_

#include <optional>
#include <string>
#include <utility>

#include "base/status.h"
#include "runner/arena_view.h"
#include "runner/device.h"
#include "runner/kernel.h"
#include "runner/leftovers.h"
#include "wire/runner.pb.h"

namespace assay::runner {

class RequestHandler {
 public:
  RequestHandler(Device& device, Code& code, int arena_fd)
      : device_(device), code_(code), arena_(arena_fd) {}

  void Answer(const wire::Request& request, wire::Reply& reply);

 private:
  absl::Status Run(const wire::Request& request, wire::Reply& reply);

  Device& device_;
  Code& code_;
  ArenaView arena_;
  Leftovers leftovers_;
  // Measured once: it takes far longer than most requests.
  std::optional<double> copy_bandwidth_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_REQUEST_HANDLER_H_
