// How an input's elements share memory, in the `broadcast` and `shared` layouts.
#ifndef ASSAY_SERVER_KERNEL_TESTS_STAGE_OVERLAP_H_
#define ASSAY_SERVER_KERNEL_TESTS_STAGE_OVERLAP_H_

#include <optional>

namespace assay::kernel_tests {

struct Overlap {
  bool operator==(const Overlap&) const = default;

  // The axis whose stride is 0.
  std::optional<int> repeated_axis = std::nullopt;
  // The earlier input that this one is a view of, maybe with the last two axes swapped.
  std::optional<int> view_of = std::nullopt;
  bool is_transposed = false;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_STAGE_OVERLAP_H_
