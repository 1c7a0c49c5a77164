// Entries for relu that have the faults which the detectors expose. Both the stand-in's trial
// kernels and the tests' own kernels include them.
#ifndef ASSAY_TESTS_RUNNER_STANDIN_FLAWS_H_
#define ASSAY_TESTS_RUNNER_STANDIN_FLAWS_H_

#include <cstring>

#include "tests/runner/kernels/test_kernel.h"
#include "tests/runner/standin/driver.h"

namespace assay::standin {

// `flaw` runs on the GPU, after the outputs are written.
template <typename Flaw>
void LaunchRelu(const AssayCall* call, Flaw flaw) {
  Launch(static_cast<cudaStream_t>(call->stream), [relu = runner::Relu(call), flaw] {
    relu();
    if (relu.count > 0) flaw(relu);
  });
}

inline void Load(const float* address) {
  Driver::Get().Read(address, sizeof(float));
  [[maybe_unused]] const volatile float loaded = *address;
}

// NOLINTBEGIN(misc-definitions-in-headers): each library includes this once.
KERNEL(reads_past_end) {
  LaunchRelu(call, [](const runner::Relu& relu) { Load(relu.x + relu.count); });
}

// As a sum does that starts from what it finds in shared memory, which is often zero.
KERNEL(reads_shared_memory) {
  LaunchRelu(call, [](const runner::Relu& relu) {
    float found = 0;
    std::memset(&found, Driver::Get().shared_memory, sizeof found);
    for (int64_t i = 0; i < relu.count; ++i) relu.out[i] += found;
  });
}

KERNEL(races) {
  LaunchRelu(call, [](const runner::Relu& relu) {
    if (Driver::Get().LosesRace()) relu.out[0] = -1;
  });
}

KERNEL(misuses_barrier) {
  LaunchRelu(call, [](const runner::Relu& /*relu*/) {
    Driver::Get().Report("synccheck", "Barrier error detected. Invalid arguments");
  });
}

KERNEL(reads_output) {
  LaunchRelu(call, [](const runner::Relu& relu) { Load(relu.out); });
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace assay::standin

#endif  // ASSAY_TESTS_RUNNER_STANDIN_FLAWS_H_
