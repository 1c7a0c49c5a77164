// The calls on which an operator is tested when a test gives no inputs.
#ifndef ASSAY_SERVER_OPS_SWEEP_SWEEP_H_
#define ASSAY_SERVER_OPS_SWEEP_SWEEP_H_

#include <optional>
#include <vector>

#include "base/status.h"
#include "server/ops/operator.h"

namespace assay::ops {

// The numbers in [first, first + count).
struct DrawRange {
  int64_t first = 0;
  int64_t count = 0;
};

struct SweepRequest {
  // Every variant keeps these.
  Attrs given = {};
  // Its names are among the operator's `dims`.
  Domain domain = {};
  uint64_t seed = 0;
  bool with_large = false;
  // If there are any, the sweep is the one plain call whose first inputs have these shapes.
  std::vector<Shape> shapes = {};
  // If set, the sweep is these random calls. Each depends on the seed and its number alone.
  std::optional<DrawRange> draws = std::nullopt;
  // Attributes that keep the default which the operator derives.
  std::vector<std::string> derived = {};
  // No variant has the operator's optional input.
  bool without_optional = false;
};

// For a dtype that the operator has. The variants that `Resolve` refuses are left out. If all are,
// the error is the first refusal.
absl::StatusOr<std::vector<Variant>> Sweep(const Operator& op, DType dtype,
                                           const SweepRequest& request = {});

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_SWEEP_SWEEP_H_
