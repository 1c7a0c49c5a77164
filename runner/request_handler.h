// From a request to its reply.
#ifndef ASSAY_RUNNER_REQUEST_HANDLER_H_
#define ASSAY_RUNNER_REQUEST_HANDLER_H_

#include <optional>
#include <string>
#include <utility>

#include "base/status.h"
#include "runner/arena_view.h"
#include "runner/call_builder.h"
#include "runner/device.h"
#include "runner/leftovers.h"
#include "runner/library.h"
#include "wire/runner.pb.h"

namespace assay::runner {

class RequestHandler {
 public:
  RequestHandler(Device& device, std::string library, int arena_fd)
      : device_(device), library_(std::move(library)), arena_(arena_fd) {}

  void Answer(const wire::Request& request, wire::Reply& reply);

 private:
  absl::Status Run(const wire::Request& request, wire::Reply& reply);

  Device& device_;
  Library library_;
  ArenaView arena_;
  CallBuilder calls_;
  Leftovers leftovers_;
  // Measured once: it takes far longer than most requests.
  std::optional<double> copy_bandwidth_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_REQUEST_HANDLER_H_
