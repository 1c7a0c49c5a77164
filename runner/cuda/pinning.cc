#include "runner/cuda/pinning.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "runner/mapping.h"

namespace assay::runner {
namespace {

// Pinning has a fixed cost that a small copy does not earn back.
constexpr int64_t kLeastPinnedBytes = 1 << 20;

// Whole pages, as [begin, end).
using PageRange = std::pair<int64_t, int64_t>;

// The ranges are disjoint, since CUDA refuses to pin a page twice or to copy a partly pinned span.
std::vector<PageRange> TransferredPages(const wire::Request& request) {
  std::vector<PageRange> ranges;
  const auto add = [&, page = PageBytes()](int64_t offset, int64_t bytes) {
    if (bytes > 0) ranges.emplace_back(offset / page * page, RoundUp(offset + bytes, page));
  };
  for (const wire::Span& buffer : request.buffers()) add(buffer.offset(), buffer.bytes());
  for (const wire::Launch& launch : request.launches()) {
    for (const wire::Copy& load : launch.loads()) add(load.from(), load.bytes());
    for (const wire::Copy& store : launch.stores()) {
      add(store.to(), store.bytes() * (int64_t{launch.repeats()} + 1));
    }
  }
  std::ranges::sort(ranges);
  std::vector<PageRange> merged;
  for (const auto& [begin, end] : ranges) {
    if (merged.empty() || begin > merged.back().second) merged.emplace_back(begin, end);
    merged.back().second = std::max(merged.back().second, end);
  }
  return merged;
}

}  // namespace

std::vector<PinnedPages> PinTransfers(const wire::Request& request, std::byte* arena) {
  std::vector<PinnedPages> pinned;
  for (const auto& [begin, end] : TransferredPages(request)) {
    if (end - begin < kLeastPinnedBytes) continue;
    // A failure to pin is ignored. If its cause is serious, the first copy reports it.
    if (cudaHostRegister(arena + begin, end - begin, cudaHostRegisterDefault) != cudaSuccess) break;
    pinned.emplace_back(arena + begin);
  }
  return pinned;
}

}  // namespace assay::runner
