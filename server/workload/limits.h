// What one job may ask of a host. A refusal is RESOURCE_EXHAUSTED, and names the member.
#ifndef ASSAY_SERVER_WORKLOAD_LIMITS_H_
#define ASSAY_SERVER_WORKLOAD_LIMITS_H_

#include <cstdint>

namespace assay {

struct Limits {
  int64_t max_cases_per_job = 5'000'000;
  // A case's tensors, with every copy of them that it needs.
  // A large sweep's float16 input, its copy and its output need 12.3 GiB.
  int64_t max_case_bytes = int64_t{13} << 30;
  // A 16,384³ `matmul` fits, and takes minutes.
  int64_t max_reference_gigaflops = 10'000;
  int64_t max_workspace_bytes = int64_t{4} << 30;
  // A longer timeout is cut to this.
  int64_t max_timeout_seconds = 1800;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_LIMITS_H_
