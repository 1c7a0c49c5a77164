// The rate of a plain copy, on either device.
#ifndef ASSAY_RUNNER_COPY_RATE_H_
#define ASSAY_RUNNER_COPY_RATE_H_

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstdint>

#include "base/status.h"

namespace assay::runner {

// Bytes read plus written per second, in the quickest of a few copies of `bytes`. That is a
// ceiling to compare kernels with, and noise only ever lowers it. `copy` returns its seconds.
inline absl::StatusOr<double> BestCopyRate(int64_t bytes,
                                           absl::FunctionRef<absl::StatusOr<double>()> copy) {
  double best = 0;
  for (int i = 0; i < 5; ++i) {
    ASSAY_ASSIGN_OR_RETURN(const double seconds, copy());
    best = std::max(best, 2.0 * static_cast<double>(bytes) / seconds);
  }
  return best;
}

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_COPY_RATE_H_
