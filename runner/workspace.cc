#include "runner/workspace.h"

#include "base/text.h"
#include "runner/fault.h"

namespace assay::runner {
namespace {

// This differs from both poisons, so that copying poison over a band shows too.
constexpr uint8_t kBandByte = 0xa5;

}  // namespace

absl::StatusOr<Workspace> Workspace::Reserve(Device& device, int64_t bytes) {
  if (bytes == 0) return Workspace(device, {});
  ASSAY_ASSIGN_OR_RETURN(const Scratch scratch, device.ReserveScratch(bytes));
  for (const std::span<std::byte> band : {scratch.before, scratch.after}) {
    if (band.empty()) continue;
    ASSAY_RETURN_IF_ERROR(device.Fill(band.data(), kBandByte, std::ssize(band)));
  }
  return Workspace(device, scratch);
}

absl::Status Workspace::Poison(int64_t launch) const {
  if (bytes().empty()) return absl::OkStatus();
  return device_->Fill(bytes().data(), ScratchPoison(launch), std::ssize(bytes()));
}

absl::Status Workspace::CheckBands() const {
  for (const std::span<std::byte> band : {scratch_.after, scratch_.before}) {
    ASSAY_ASSIGN_OR_RETURN(const int64_t changed, FirstOtherThan(kBandByte, band, *device_));
    if (changed == std::ssize(band)) continue;
    return KernelFault(
        Fault::kWorkspaceOverrun,
        fmt::format("the kernel wrote at byte {} of its workspace, which has {}",
                    band.data() + changed - bytes().data(), Counted(std::ssize(bytes()), "byte")));
  }
  return absl::OkStatus();
}

}  // namespace assay::runner
