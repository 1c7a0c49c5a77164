#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "runner/cuda/cuda.h"
#include "runner/cuda/driver_api.h"
#include "runner/cuda/errors.h"

namespace assay::runner {
namespace {

std::string VersionText(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string UuidText(std::string text, const CUuuid& uuid) {
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<uint8_t>(uuid.bytes[i]));
  }
  return text;
}

// Returns the UUID in the form that CUDA_VISIBLE_DEVICES takes. A MIG instance needs its own UUID,
// because the card's would not select it.
absl::StatusOr<std::string> UuidOf(int device, const cudaDeviceProp& properties) {
  if (std::strstr(properties.name, " MIG ") == nullptr) return UuidText("GPU", properties.uuid);
  ASSAY_ASSIGN_OR_RETURN(const DriverApi* driver, DriverApi::Get());
  CUuuid uuid = {};
  ASSAY_RETURN_IF_ERROR(Check(driver->device_uuid(&uuid, device), "cannot name a MIG instance"));
  return UuidText("MIG", uuid);
}

absl::Status ExplainNoGpu(cudaError_t error, int driver) {
  if (driver == 0 || error == cudaErrorStubLibrary) {
    return Unavailable("this host has no NVIDIA driver");
  }
  if (error == cudaErrorInsufficientDriver) {
    return Unavailable("the NVIDIA driver supports CUDA {}, but assay was built with CUDA {}",
                       VersionText(driver), VersionText(CUDART_VERSION));
  }
  if (error == cudaSuccess || error == cudaErrorNoDevice) {
    return Unavailable("the NVIDIA driver sees no GPU");
  }
  return Check(error, "the NVIDIA driver does not start");
}

}  // namespace

absl::Status DescribeGpus(wire::Hello& hello) {
  hello.set_runtime_cuda_version(VersionText(CUDART_VERSION));
  int driver = 0;
  const cudaError_t asked = cudaDriverGetVersion(&driver);
  if (driver != 0) hello.set_driver_cuda_version(VersionText(driver));
  int count = 0;
  const cudaError_t error = asked == cudaSuccess ? cudaGetDeviceCount(&count) : asked;
  if (error != cudaSuccess || count == 0) return ExplainNoGpu(error, driver);

  for (int i = 0; i < count; ++i) {
    cudaDeviceProp properties = {};
    ASSAY_RETURN_IF_ERROR(
        Check(cudaGetDeviceProperties(&properties, i), fmt::format("cannot query GPU {}", i)));
    wire::Hello::Gpu& gpu = *hello.add_gpus();
    gpu.set_name(properties.name);
    ASSAY_ASSIGN_OR_RETURN(*gpu.mutable_uuid(), UuidOf(i, properties));
    gpu.set_pci_bus_id(fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID,
                                   properties.pciBusID, properties.pciDeviceID));
    gpu.set_compute_capability(properties.major * 10 + properties.minor);
    gpu.set_memory_bytes(static_cast<int64_t>(properties.totalGlobalMem));
    int mode = cudaComputeModeDefault;
    ASSAY_RETURN_IF_ERROR(Check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, i),
                                "cannot read the GPU's compute mode"));
    gpu.set_exclusive_process(mode == cudaComputeModeExclusiveProcess);
  }
  return absl::OkStatus();
}

}  // namespace assay::runner
