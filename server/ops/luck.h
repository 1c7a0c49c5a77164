// How unlucky a correct kernel may be before the `accuracy` check fails it.
#ifndef ASSAY_SERVER_OPS_LUCK_H_
#define ASSAY_SERVER_OPS_LUCK_H_

#include <algorithm>
#include <cmath>

#include "server/ops/operator.h"

namespace assay::ops {

struct Luck {
  // The chance that a correct kernel fails a case, as for `distribution`.
  static constexpr double kFalseAlarms = 1e-9;

  // The chance is shared among the elements, and among the few random parts of each one's error.
  explicit Luck(const Call& call) {
    double elements = 1;
    for (const TensorType& output : call.outputs)
      elements += static_cast<double>(output.elements());
    tail = std::log(16 * elements / kFalseAlarms);
    deviations = std::sqrt(2 * tail);
  }

  // The most that the root mean square of the errors may be, each as a share of its chance part:
  // one deviation, and what one unlucky group adds to that.
  double MostOverall(int64_t independent_groups) const {
    return 1 / deviations +
           1 / std::sqrt(static_cast<double>(std::max<int64_t>(independent_groups, 1)));
  }

  // An event of probability exp(-tail) must still pass.
  double tail;
  // How many standard deviations of a normal variable that is.
  double deviations;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_LUCK_H_
