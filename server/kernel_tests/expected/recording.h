// Expected values kept in memory, so that one reference serves every device, mode and layout.
#ifndef ASSAY_SERVER_KERNEL_TESTS_EXPECTED_RECORDING_H_
#define ASSAY_SERVER_KERNEL_TESTS_EXPECTED_RECORDING_H_

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "server/ops/expectation.h"

namespace assay::kernel_tests {

class Recording final : public ops::Expectation {
 public:
  explicit Recording(std::span<const TensorType> outputs);

  void Exact(int output, ops::Run run, const void* elements) override;
  void Near(int output, ops::Run run, ops::Bounded expected) override;
  void Independent(int output, int64_t groups) override { outputs_[output].groups = groups; }

  void Replay(ops::Expectation& expect) const;

  // A view of one output's values: in its own dtype if they are exact, else widened.
  ops::Input Values(int output) const;

 private:
  struct Output {
    TensorType type;
    std::once_flag allocated;
    // `values` holds elements of the dtype if there are no bounds, and doubles otherwise.
    std::unique_ptr<double[]> values;
    std::unique_ptr<double[]> bounds;
    std::unique_ptr<double[]> chances;
    std::once_flag has_poles;
    std::unique_ptr<bool[]> poles;
    int64_t groups = 1;
  };

  std::vector<Output> outputs_;
};

// Float64 for a float type and complex128 for a complex one; any other type itself.
DType Widened(DType dtype);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_EXPECTED_RECORDING_H_
