// Sees what a kernel leaves in the process that could change the verdict on the next one.
#ifndef ASSAY_RUNNER_LEFTOVERS_H_
#define ASSAY_RUNNER_LEFTOVERS_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "wire/runner.pb.h"

namespace assay::runner {

// Unlike a guard it puts nothing back, and fails no case: the runner is replaced. What loading the
// library does is allowed, since all of its kernels would meet that anyway.
class Leftovers {
 public:
  // Call it after each request. The first must only have loaded the library.
  void Look(const wire::Request& request, wire::Reply& reply);

 private:
  struct Setting {
    // What a kernel that changes it has done.
    const char* deed;
    uint64_t value;
  };
  struct State {
    std::vector<Setting> settings;
    int64_t threads = 0;
    int64_t page_faults = 0;
    int64_t first_free_descriptor = 0;
  };

  State Read(const wire::Request& request) const;
  int64_t PrivateBytes() const;
  std::string Compare(const State& now, const wire::Request& request);
  std::string CheckMemory(const wire::Request& request);

  Fd stat_;
  Fd statm_;
  Fd timers_;
  State loaded_;
  int64_t threads_ = 0;
  int64_t page_faults_ = 0;
  // As of the last look.
  int64_t private_bytes_ = 0;
  int64_t kept_bytes_ = 0;
  std::set<std::string> entries_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_LEFTOVERS_H_
