// The driver's own calls, for what the runtime lacks. The runner must start on a host with no
// driver, so it does not link them.
#ifndef ASSAY_RUNNER_CUDA_DRIVER_API_H_
#define ASSAY_RUNNER_CUDA_DRIVER_API_H_

#include <cuda.h>

#include <string_view>

#include "base/status.h"

namespace assay::runner {

struct DriverApi {
  // Looks them up the first time.
  static absl::StatusOr<const DriverApi*> Get();

  decltype(&cuDeviceGetUuid) device_uuid;
  decltype(&cuMemGetAllocationGranularity) granularity;
  decltype(&cuMemAddressReserve) reserve_addresses;
  decltype(&cuMemAddressFree) free_addresses;
  decltype(&cuMemCreate) create;
  decltype(&cuMemRelease) release;
  decltype(&cuMemMap) map;
  decltype(&cuMemUnmap) unmap;
  decltype(&cuMemSetAccess) set_access;
};

// An error is the service's fault.
absl::Status Check(CUresult result, std::string_view what);

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_CUDA_DRIVER_API_H_
