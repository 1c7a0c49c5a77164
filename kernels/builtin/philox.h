// Philox4x32-10 (Salmon et al., SC 2011). Random123 has it too, but conda-forge lacks that.
#ifndef ASSAY_KERNELS_BUILTIN_PHILOX_H_
#define ASSAY_KERNELS_BUILTIN_PHILOX_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/launch/compiler.h"

namespace assay::builtin {

inline constexpr int kPhiloxRounds = 10;
inline constexpr int kBlockWords = 4;
inline constexpr uint64_t kPhiloxFactor0 = 0xd2511f53;
inline constexpr uint64_t kPhiloxFactor1 = 0xcd9e8d57;
inline constexpr uint32_t kPhiloxKeyStep0 = 0x9e3779b9;
inline constexpr uint32_t kPhiloxKeyStep1 = 0xbb67ae85;

// The offset fills the upper half of the counter and `block` the lower, so that no two RNG states
// share a block, however near their offsets are.
ASSAY_HOST_DEVICE inline void DrawPhiloxBlock(const AssayRng& rng, uint64_t block,
                                              uint32_t* words) {
  const auto low = [](uint64_t bits) { return static_cast<uint32_t>(bits); };
  uint32_t x[] = {low(block), low(block >> 32), low(rng.offset), low(rng.offset >> 32)};
  ASSAY_UNROLL
  for (uint32_t round = 0; round < kPhiloxRounds; ++round) {
    const uint64_t left = x[0] * kPhiloxFactor0;
    const uint64_t right = x[2] * kPhiloxFactor1;
    x[0] = x[1] ^ (low(rng.seed) + round * kPhiloxKeyStep0) ^ low(right >> 32);
    x[2] = x[3] ^ (low(rng.seed >> 32) + round * kPhiloxKeyStep1) ^ low(left >> 32);
    x[1] = low(right);
    x[3] = low(left);
  }
  ASSAY_UNROLL
  for (int i = 0; i < kBlockWords; ++i) words[i] = x[i];
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_PHILOX_H_
