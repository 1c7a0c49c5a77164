// Reads the flags that narrow a sweep.
#ifndef ASSAY_CLIENT_SUITE_SWEEP_FLAGS_H_
#define ASSAY_CLIENT_SUITE_SWEEP_FLAGS_H_

#include "client/suite/suite_loader.h"

namespace assay::client {

absl::Status ReadSweepFlags(const SweepFlags& flags, v1::KernelTest& test);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_SWEEP_FLAGS_H_
