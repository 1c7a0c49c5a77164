#include "runner/guards/rng_guard.h"

#include "runner/fault.h"

namespace assay::runner {
namespace {

absl::Status WriteRng(RngCell& cell, AssayRng state) {
  cell.state = state;
  return cell.memory.CopyIn(cell.address, &cell.state, sizeof state);
}

}  // namespace

absl::StatusOr<RngGuard> RngGuard::Enter(RngCell& cell, AssayRng state) {
  RngGuard guard(cell, state);
  ASSAY_RETURN_IF_ERROR(WriteRng(cell, state));
  return guard;
}

RngGuard::~RngGuard() {
  if (cell_ != nullptr) NoteUnrestored(WriteRng(*cell_, previous_));
}

absl::Status RngGuard::CheckLeak() const {
  AssayRng now = {};
  ASSAY_RETURN_IF_ERROR(cell_->memory.CopyOut(&now, cell_->address, sizeof now));
  if (now.seed == set_.seed && now.offset == set_.offset) return absl::OkStatus();
  return KernelFault(Fault::kLeakedState,
                     "the kernel wrote to `call->rng`, which it may only read");
}

}  // namespace assay::runner
