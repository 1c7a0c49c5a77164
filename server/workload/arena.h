// The memory that the daemon shares with one runner.
#ifndef ASSAY_SERVER_WORKLOAD_ARENA_H_
#define ASSAY_SERVER_WORKLOAD_ARENA_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/fd.h"
#include "base/status.h"

namespace assay {

// A memfd cut into slots, with guard pages on both sides of each. A slot keeps its place while it
// is large enough, so that most cases touch only warm pages and change no mapping.
//
// The file is sealed against shrinking, so the runner cannot make the daemon fault. Its contents
// are hostile, and may change at any time.
class Arena {
 public:
  struct Slot {
    int64_t offset;
    int64_t bytes;

    int64_t end() const { return offset + bytes; }
  };

  // Guard pages are never touched, so they cost only address space. They are wide enough to catch a
  // stray row.
  static constexpr int64_t kGuardBytes = 1 << 20;

  static absl::StatusOr<std::unique_ptr<Arena>> Create();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  // Makes slot i hold at least `sizes[i]` bytes. This may move `data()` and every slot.
  absl::Status Reserve(std::span<const int64_t> sizes);

  // Gives the memory back to the system if the slots hold more than `keep_bytes` in all.
  void Trim(int64_t keep_bytes);

  int fd() const { return fd_.get(); }
  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }
  std::span<const Slot> slots() const { return slots_; }
  // The most memory that the slots can take up.
  int64_t capacity() const;

 private:
  explicit Arena(Fd fd) : fd_(std::move(fd)) {}

  absl::Status Grow(int64_t size);

  Fd fd_;
  std::byte* data_ = nullptr;
  int64_t size_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_ARENA_H_
