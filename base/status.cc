#include "base/status.h"

#include <system_error>

#include "base/no_room.h"

namespace assay {

absl::Status SystemError(std::string_view what, int error) {
  const absl::Status status(absl::ErrnoToStatusCode(error),
                            fmt::format("{}: {}", what, std::generic_category().message(error)));
  return absl::IsResourceExhausted(status) ? AsNoRoom(status) : status;
}

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return Reworded(status, fmt::format("{}: {}", context, Message(status)));
}

}  // namespace assay
