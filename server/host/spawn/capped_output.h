// What is kept of a process's output.
#ifndef ASSAY_SERVER_HOST_SPAWN_CAPPED_OUTPUT_H_
#define ASSAY_SERVER_HOST_SPAWN_CAPPED_OUTPUT_H_

#include <cstddef>
#include <string>
#include <string_view>

namespace assay::host {

// Keeps the start and the end, where the first error and the last words are.
class CappedOutput {
 public:
  explicit CappedOutput(size_t max_bytes) : half_(max_bytes / 2) {}

  void operator()(std::string_view bytes);
  // Returns what was kept, and starts again from empty.
  std::string Take();

 private:
  size_t half_;
  std::string head_;
  std::string tail_;
  size_t total_ = 0;
};

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_CAPPED_OUTPUT_H_
