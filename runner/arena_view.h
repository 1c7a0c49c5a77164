// The runner's mapping of the arena.
#ifndef ASSAY_RUNNER_ARENA_VIEW_H_
#define ASSAY_RUNNER_ARENA_VIEW_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/status.h"
#include "runner/mapping.h"
#include "wire/runner.pb.h"

namespace assay::runner {

class ArenaView {
 public:
  explicit ArenaView(int fd) : fd_(fd) {}

  // Takes on the request's size and guard pages. It makes no system call if they have not changed.
  absl::Status Follow(const wire::Request& request);

  std::byte* data() const { return mapping_.data(); }

 private:
  struct Pages {
    int64_t offset;
    int64_t bytes;
  };

  absl::Status Protect(int protection) const;

  int fd_;
  int64_t bytes_ = 0;
  Mapping mapping_;
  std::vector<Pages> guards_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_ARENA_VIEW_H_
