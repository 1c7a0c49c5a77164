#include "runner/cuda/fenced_allocation.h"

#include "base/text.h"
#include "runner/fault.h"
#include "runner/mapping.h"

namespace assay::runner {

absl::StatusOr<std::unique_ptr<FencedAllocation>> FencedAllocation::Create(int64_t bytes,
                                                                           size_t fence_bytes) {
  ASSAY_ASSIGN_OR_RETURN(const DriverApi* driver, DriverApi::Get());
  std::unique_ptr<FencedAllocation> allocation(new FencedAllocation(*driver, fence_bytes));
  ASSAY_RETURN_IF_ERROR(WithContext(
      allocation->Map(bytes), fmt::format("cannot allocate {} on the GPU", BytesText(bytes))));
  return allocation;
}

absl::Status FencedAllocation::Map(int64_t bytes) {
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  size_t granule = 0;
  ASSAY_RETURN_IF_ERROR(
      Check(driver_.granularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
            "cuMemGetAllocationGranularity"));
  bytes_ = RoundUp(bytes, static_cast<int64_t>(granule));
  ASSAY_RETURN_IF_ERROR(
      Check(driver_.reserve_addresses(&reserved_, bytes_ + 2 * fence_bytes_, 0, 0, 0),
            "cuMemAddressReserve"));

  CUmemGenericAllocationHandle handle = 0;
  ASSAY_RETURN_IF_ERROR(Check(driver_.create(&handle, bytes_, &properties, 0), "cuMemCreate"));
  const CUresult mapped = driver_.map(reserved_ + fence_bytes_, bytes_, 0, handle, 0);
  // The mapping keeps the memory alive without its handle.
  NoteUnrestored(Check(driver_.release(handle), "cuMemRelease"));
  ASSAY_RETURN_IF_ERROR(Check(mapped, "cuMemMap"));
  mapped_ = reserved_ + fence_bytes_;

  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  return Check(driver_.set_access(mapped_, bytes_, &access, 1), "cuMemSetAccess");
}

FencedAllocation::~FencedAllocation() {
  if (mapped_ != 0) NoteUnrestored(Check(driver_.unmap(mapped_, bytes_), "cuMemUnmap"));
  if (reserved_ == 0) return;
  NoteUnrestored(
      Check(driver_.free_addresses(reserved_, bytes_ + 2 * fence_bytes_), "cuMemAddressFree"));
}

}  // namespace assay::runner
