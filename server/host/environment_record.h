// What a job records of the machine that ran it.
#ifndef ASSAY_SERVER_HOST_ENVIRONMENT_RECORD_H_
#define ASSAY_SERVER_HOST_ENVIRONMENT_RECORD_H_

#include "assay/v1/host.pb.h"
#include "server/host/compile/toolchain.h"
#include "server/host/pool/gpus.h"

namespace assay::host {

v1::Environment DescribeEnvironment(const Toolchain& toolchain, const GpuInventory& gpus);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_ENVIRONMENT_RECORD_H_
