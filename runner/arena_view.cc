#include "runner/arena_view.h"

#include <sys/mman.h>

#include <algorithm>

#include "runner/crash_handler.h"

namespace assay::runner {

absl::Status ArenaView::Follow(const wire::Request& request) {
  if (request.arena_bytes() != bytes_) {
    ASSAY_ASSIGN_OR_RETURN(mapping_, Mapping::Create(request.arena_bytes(), fd_));
    bytes_ = request.arena_bytes();
    guards_.clear();
    WatchArena(mapping_);
  }
  const auto same = [](const Pages& old, const wire::Span& span) {
    return old.offset == span.offset() && old.bytes == span.bytes();
  };
  const auto& wanted = request.guard_pages();
  if (std::equal(guards_.begin(), guards_.end(), wanted.begin(), wanted.end(), same)) {
    return absl::OkStatus();
  }
  ASSAY_RETURN_IF_ERROR(Protect(PROT_READ | PROT_WRITE));
  guards_.clear();
  for (const wire::Span& span : wanted) guards_.push_back({span.offset(), span.bytes()});
  return Protect(PROT_NONE);
}

absl::Status ArenaView::Protect(int protection) const {
  for (const Pages& pages : guards_) {
    if (mprotect(data() + pages.offset, pages.bytes, protection) != 0) {
      return SystemError("cannot set the arena's guard pages");
    }
  }
  return absl::OkStatus();
}

}  // namespace assay::runner
