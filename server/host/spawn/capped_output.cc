#include "server/host/spawn/capped_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace assay::host {

void CappedOutput::operator()(std::string_view bytes) {
  total_ += bytes.size();
  const size_t for_head = std::min(bytes.size(), half_ - head_.size());
  head_.append(bytes.substr(0, for_head));
  tail_.append(bytes.substr(for_head));
  if (tail_.size() > 2 * half_) tail_.erase(0, tail_.size() - half_);
}

std::string CappedOutput::Take() {
  if (tail_.size() > half_) tail_.erase(0, tail_.size() - half_);
  const size_t dropped = std::exchange(total_, 0) - head_.size() - tail_.size();
  std::string text = std::exchange(head_, {});
  if (dropped > 0) {
    text += fmt::format("\n[{} left out]\n", Counted(static_cast<int64_t>(dropped), "byte"));
  }
  return text += std::exchange(tail_, {});
}

}  // namespace assay::host
