// Keeps a job from listing the same headers again for each of its kernels.
#ifndef ASSAY_CLIENT_SUITE_CODE_HEADER_SETS_H_
#define ASSAY_CLIENT_SUITE_CODE_HEADER_SETS_H_

#include "assay/v1/job.pb.h"

namespace assay::client {

// Moves the headers that several kernels use into `spec.header_sets`. A small job is left as it is,
// which a daemon from before that field can run too.
void ShareHeaders(v1::JobSpec& spec);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_CODE_HEADER_SETS_H_
