#include "runner/cuda/driver_api.h"

#include <cuda_runtime_api.h>

#include "runner/cuda/errors.h"

namespace assay::runner {
namespace {

template <typename Function>
absl::Status LookUp(const char* name, Function& function) {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  // Asks for the CUDA 12.0 versions, in which cuDeviceGetUuid gives a MIG instance's own UUID.
  const cudaError_t error =
      cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault);
#else
  const cudaError_t error = cudaGetDriverEntryPoint(name, &found, cudaEnableDefault);
#endif
  function = reinterpret_cast<Function>(found);
  ASSAY_RETURN_IF_ERROR(Check(error, fmt::format("cannot look up {}", name)));
  return found != nullptr ? absl::OkStatus() : Unavailable("the NVIDIA driver lacks {}", name);
}

absl::StatusOr<DriverApi> LookUpAll() {
  DriverApi api = {};
  ASSAY_RETURN_IF_ERROR(LookUp("cuDeviceGetUuid", api.device_uuid));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemGetAllocationGranularity", api.granularity));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemAddressReserve", api.reserve_addresses));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemAddressFree", api.free_addresses));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemCreate", api.create));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemRelease", api.release));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemMap", api.map));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemUnmap", api.unmap));
  ASSAY_RETURN_IF_ERROR(LookUp("cuMemSetAccess", api.set_access));
  return api;
}

}  // namespace

absl::StatusOr<const DriverApi*> DriverApi::Get() {
  static const absl::StatusOr<DriverApi> api = LookUpAll();
  ASSAY_RETURN_IF_ERROR(api.status());
  return &*api;
}

// The runtime numbers its errors as the driver does, and has their texts.
absl::Status Check(CUresult result, std::string_view what) {
  return Check(static_cast<cudaError_t>(result), what);
}

}  // namespace assay::runner
