// Chooses the points of an operator's space that a sweep visits.
#ifndef ASSAY_SERVER_OPS_SWEEP_CROSSING_H_
#define ASSAY_SERVER_OPS_SWEEP_CROSSING_H_

#include <optional>
#include <vector>

#include "server/ops/sweep/space.h"

namespace assay::ops {

// The same arguments always give the same points. Some may come twice.
std::vector<Point> Cross(const Space& space, const Domain& domain, DType dtype);

// A point at random, with sizes between those of the classes too. With `may_be_large`, it may cost
// several times what any point of `Cross` does. Nothing if the domain leaves too few.
std::optional<Point> Draw(const Space& space, const Domain& domain, DType dtype, uint64_t seed,
                          bool may_be_large);

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_CROSSING_H_
