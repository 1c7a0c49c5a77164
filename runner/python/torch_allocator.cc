// Stands in for the two functions behind PyTorch's CPU allocator, which has no hook that can be set
// without building against PyTorch. Loaded before it and globally, these are found first.
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

// Gives null for memory that is not to be guarded.
void* (*allocate_guarded)(size_t bytes) = nullptr;
// False for memory that is not its own.
bool (*free_guarded)(void* address) = nullptr;
std::atomic<bool> was_called = false;
// For memory that is not guarded; negative to leave it as it is.
std::atomic<int> fill_byte = -1;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" void assay_use_heap(void* (*allocate)(size_t), bool (*free)(void*)) {
  allocate_guarded = allocate;
  free_guarded = free;
}

extern "C" void assay_fill_with(int byte) { fill_byte = byte; }

// False if this PyTorch was linked so that it finds its own.
extern "C" bool assay_was_called() { return was_called; }

namespace c10 {

void* alloc_cpu(size_t bytes) {
  constexpr size_t kAlignment = 64;
  was_called.store(true, std::memory_order_relaxed);
  if (bytes == 0) return nullptr;
  void* address = allocate_guarded != nullptr ? allocate_guarded(bytes) : nullptr;
  if (address != nullptr) return address;
  if (posix_memalign(&address, kAlignment, bytes) != 0) throw std::bad_alloc();
  if (const int byte = fill_byte; byte >= 0) std::memset(address, byte, bytes);
  return address;
}

void free_cpu(void* address) {
  if (free_guarded == nullptr || !free_guarded(address)) std::free(address);
}

}  // namespace c10
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
