// Memory with a wide stretch of forbidden addresses on each side.
#ifndef ASSAY_RUNNER_MAPPING_H_
#define ASSAY_RUNNER_MAPPING_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "base/status.h"

namespace assay::runner {

int64_t PageBytes();

constexpr int64_t RoundUp(int64_t number, int64_t step) {
  return (number + step - 1) / step * step;
}

// The margins are address space only. They turn an index that is far out, or that overflowed 32
// bits, into a fault that can be traced to this memory.
class Mapping {
 public:
  // Maps the file `fd` as shared memory, or fresh private memory if `fd` is negative. `bytes` is
  // rounded up to whole pages.
  static absl::StatusOr<Mapping> Create(int64_t bytes, int fd = -1,
                                        int64_t wide_margin = int64_t{16} << 30);
  Mapping() = default;
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  std::byte* data() const { return memory_.data(); }
  int64_t size() const { return std::ssize(memory_); }
  std::span<const std::byte> with_margins() const { return reserved_; }

 private:
  std::span<std::byte> reserved_;
  std::span<std::byte> memory_;
};

}  // namespace assay::runner

#endif  // ASSAY_RUNNER_MAPPING_H_
