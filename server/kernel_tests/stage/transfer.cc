#include "server/kernel_tests/stage/transfer.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <random>

#include "base/parallel.h"
#include "server/workload/selection.h"

namespace assay::kernel_tests {
namespace {

constexpr int64_t kBlockBytes = 128 << 10;

int64_t BlockElements(const TensorType& type) { return kBlockBytes / SizeOf(type.dtype); }

uint64_t HashBytes(uint64_t seed, const std::byte* bytes, int64_t count) {
  return Mix(seed, std::string_view(reinterpret_cast<const char*>(bytes), count));
}

// Secret, so that no kernel can make a change that keeps a fingerprint.
uint64_t FingerprintSeed() {
  static const uint64_t seed = uint64_t{std::random_device()()} << 32 | std::random_device()();
  return seed;
}

// Calls `copy(elements before it in the range, offset in the span, count, stride)` for each stretch
// of the range that lies along the last axis. Offsets and strides are in elements. With
// `each_place_once`, it leaves out what zero strides repeat, so that no two threads write one
// place.
template <typename Copy>
void ForEachRow(const Placement& placement, int64_t begin, int64_t count, bool each_place_once,
                Copy copy) {
  const Shape& shape = placement.type.shape;
  Shape index = Unravel(begin, shape);
  for (int64_t done = 0; done < count;) {
    int64_t offset = 0;
    bool repeats = false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      offset += index[axis] * placement.strides[axis];
      repeats |= placement.strides[axis] == 0 && index[axis] > 0;
    }
    const int64_t length = std::min(count - done, shape.back() - index.back());
    const int64_t step = placement.strides.back();
    if (!each_place_once || !repeats)
      copy(done, offset, each_place_once && step == 0 ? 1 : length, step);
    done += length;
    index.back() = 0;
    for (size_t axis = shape.size() - 1; axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

// `packed` holds the elements of the range. With `scatter` they go into `span`, else out of it.
void Move(const Placement& placement, int64_t begin, int64_t count, std::byte* packed,
          std::byte* span, bool scatter) {
  Dispatch(placement.type.dtype, [&]<typename T>() {
    ForEachRow(placement, begin, count, scatter,
               [&](int64_t done, int64_t at, int64_t n, int64_t stride) {
                 for (int64_t i = 0; i < n; ++i) {
                   std::byte* here = packed + (done + i) * sizeof(T);
                   std::byte* there = span + (at + i * stride) * sizeof(T);
                   std::memcpy(scatter ? there : here, scatter ? here : there, sizeof(T));
                 }
               });
  });
}

std::byte* BlockScratch() {
  thread_local std::vector<std::complex<double>> scratch(kBlockBytes /
                                                         sizeof(std::complex<double>));
  return reinterpret_cast<std::byte*>(scratch.data());
}

}  // namespace

Fingerprints WriteSpan(const ops::Input& input, const Placement& placement, std::byte gap,
                       std::byte* span) {
  const TensorType& type = input.type();
  const int64_t size = SizeOf(type.dtype);
  const int64_t block = BlockElements(type);
  const bool dense = placement.IsDense();
  if (placement.span_bytes != type.bytes()) FillBytes(span, placement.span_bytes, gap);
  Fingerprints fingerprints(input.held() == nullptr ? (type.elements() + block - 1) / block : 0);
  ParallelBlocks(type.elements(), block, [&](int64_t begin, int64_t count) {
    if (dense && input.held() != nullptr) return input.Read({begin, count}, span + begin * size);
    // Through private memory: what is in the arena may change before it is fingerprinted.
    std::byte* packed = BlockScratch();
    input.Read({begin, count}, packed);
    if (!fingerprints.empty()) {
      fingerprints[begin / block] = HashBytes(FingerprintSeed(), packed, count * size);
    }
    if (dense) {
      std::memcpy(span + begin * size, packed, count * size);
    } else {
      Move(placement, begin, count, packed, span, /*scatter=*/true);
    }
  });
  return fingerprints;
}

int64_t FirstChange(const ops::Input& written, const Fingerprints& fingerprints,
                    const ops::Input& span) {
  const int64_t size = SizeOf(written.type().dtype);
  const int64_t block = BlockElements(written.type());
  const int64_t total = written.type().elements();
  std::atomic<int64_t> first = total;
  ParallelBlocks(total, block, [&](int64_t begin, int64_t count) {
    const std::byte* now = span.held() + begin * size;
    const bool same =
        fingerprints.empty()
            ? std::memcmp(now, written.held() + begin * size, count * size) == 0
            : HashBytes(FingerprintSeed(), now, count * size) == fingerprints[begin / block];
    if (same) return;
    std::byte* before = BlockScratch();
    written.Read({begin, count}, before);
    const int64_t byte = std::mismatch(before, before + count * size, now).first - before;
    const int64_t at = begin + std::min(byte / size, count - 1);
    for (int64_t seen = first; at < seen && !first.compare_exchange_weak(seen, at);) {
    }
  });
  return first == total ? -1 : first.load();
}

ops::Input ReadSpan(const Placement& placement, const std::byte* span) {
  if (placement.IsDense()) return ops::Input::Viewing(placement.type, span);
  return ops::Input::Held(placement.type, [&](int64_t begin, int64_t count, void* out) {
    Move(placement, begin, count, static_cast<std::byte*>(out), const_cast<std::byte*>(span),
         /*scatter=*/false);
  });
}

ops::Input CopyOf(const ops::Input& view) {
  return ops::Input::Held(view.type(), [&](int64_t begin, int64_t count, void* out) {
    view.Read({begin, count}, out);
  });
}

int64_t FirstChangedGap(const Placement& placement, std::byte gap, const std::byte* span) {
  const TensorType& type = placement.type;
  if (placement.span_bytes == type.bytes()) return -1;
  std::vector<std::byte> blanked(span, span + placement.span_bytes);
  ParallelBlocks(type.elements(), BlockElements(type), [&](int64_t begin, int64_t count) {
    std::byte* blanks = BlockScratch();
    std::fill_n(blanks, count * SizeOf(type.dtype), gap);
    Move(placement, begin, count, blanks, blanked.data(), /*scatter=*/true);
  });
  return FirstOtherByte(blanked, gap);
}

int64_t FirstOtherByte(std::span<const std::byte> bytes, std::byte pattern) {
  if (bytes.empty() ||
      (bytes[0] == pattern && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0)) {
    return -1;
  }
  return std::ranges::find_if(bytes, [&](std::byte byte) { return byte != pattern; }) -
         bytes.begin();
}

void FillBytes(std::byte* bytes, int64_t count, std::byte pattern) {
  ParallelBlocks(count, 8 * kBlockBytes, [&](int64_t begin, int64_t length) {
    std::memset(bytes + begin, static_cast<int>(pattern), length);
  });
}

uint64_t HashElements(const ops::Input& held) {
  std::atomic<uint64_t> sum = 0;
  ParallelBlocks(held.type().bytes(), 8 * kBlockBytes, [&](int64_t begin, int64_t count) {
    sum += HashBytes(begin, held.held() + begin, count);
  });
  return sum;
}

}  // namespace assay::kernel_tests
