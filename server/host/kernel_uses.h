// The uploaded code that a job's spec refers to.
#ifndef ASSAY_SERVER_HOST_KERNEL_USES_H_
#define ASSAY_SERVER_HOST_KERNEL_USES_H_

#include <string>
#include <vector>

#include "assay/v1/job.pb.h"

namespace assay::host {

// It points into the spec.
struct KernelUse {
  const v1::KernelCode* code;
  // Its place in the spec, after the test's origin: "gather.yaml:12:5: kernels[0]".
  std::string field;
  // It is a reference, or makes inputs, or verifies.
  bool is_judge = false;
  bool needs_grad = false;
};

std::vector<KernelUse> KernelUses(const v1::JobSpec& spec);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_KERNEL_USES_H_
