// A stand-in for the driver's own calls, which the runner looks up through the runtime.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <map>
#include <string_view>

#include "tests/runner/standin/driver.h"

namespace assay::standin {
namespace {

constexpr size_t kPageBytes = 2 << 20;

std::byte* Pointer(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

CUresult GetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = UuidOf(Driver::Get().visible.at(device), Driver::Get().config.mig != 0);
  return CUDA_SUCCESS;
}

CUresult GetGranularity(size_t* bytes, const CUmemAllocationProp* /*properties*/,
                        CUmemAllocationGranularity_flags /*option*/) {
  *bytes = kPageBytes;
  return Driver::Get().config.can_fence != 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult ReserveAddresses(CUdeviceptr* address, size_t bytes, size_t /*alignment*/,
                          CUdeviceptr /*wanted*/, unsigned long long /*flags*/) {
  if (bytes % kPageBytes != 0) return CUDA_ERROR_INVALID_VALUE;
  void* start = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *address = reinterpret_cast<CUdeviceptr>(start);
  return start == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult FreeAddresses(CUdeviceptr address, size_t bytes) {
  return munmap(Pointer(address), bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// A handle is its size.
CUresult Create(CUmemGenericAllocationHandle* handle, size_t bytes,
                const CUmemAllocationProp* /*properties*/, unsigned long long /*flags*/) {
  *handle = bytes;
  return bytes > 0 && bytes % kPageBytes == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult Release(CUmemGenericAllocationHandle /*handle*/) { return CUDA_SUCCESS; }

CUresult Map(CUdeviceptr /*address*/, size_t bytes, size_t offset,
             CUmemGenericAllocationHandle handle, unsigned long long /*flags*/) {
  return offset == 0 && bytes == handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// A mapping is of no use before this.
CUresult SetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access, size_t count) {
  if (count != 1 || access->flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
    return CUDA_ERROR_INVALID_VALUE;
  return static_cast<CUresult>(Driver::Get().Map(Pointer(address), bytes));
}

CUresult Unmap(CUdeviceptr address, size_t /*bytes*/) {
  return static_cast<CUresult>(Driver::Get().Unmap(Pointer(address)));
}

// `Real` holds each stand-in to the type in NVIDIA's header.
template <auto Standin, typename Real>
void* As() {
  const Real function = Standin;
  return reinterpret_cast<void*>(function);
}

cudaError_t LookUp(const char* name, void** function) {
  static const std::map<std::string_view, void*> functions = {
      {"cuDeviceGetUuid", As<GetUuid, decltype(&cuDeviceGetUuid)>()},
      {"cuMemGetAllocationGranularity",
       As<GetGranularity, decltype(&cuMemGetAllocationGranularity)>()},
      {"cuMemAddressReserve", As<ReserveAddresses, decltype(&cuMemAddressReserve)>()},
      {"cuMemAddressFree", As<FreeAddresses, decltype(&cuMemAddressFree)>()},
      {"cuMemCreate", As<Create, decltype(&cuMemCreate)>()},
      {"cuMemRelease", As<Release, decltype(&cuMemRelease)>()},
      {"cuMemMap", As<Map, decltype(&cuMemMap)>()},
      {"cuMemSetAccess", As<SetAccess, decltype(&cuMemSetAccess)>()},
      {"cuMemUnmap", As<Unmap, decltype(&cuMemUnmap)>()}};
  *function = functions.contains(name) ? functions.at(name) : nullptr;
  return cudaSuccess;
}

}  // namespace
}  // namespace assay::standin

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): CUDA's are in camel case.
#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned /*version*/, unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* /*result*/) {
  return assay::standin::LookUp(name, function);
}
#else
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* /*result*/) {
  return assay::standin::LookUp(name, function);
}
#endif
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
