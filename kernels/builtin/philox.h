// Random words by position in the stream that an RNG state names: Philox4x32-10 (Salmon et al.,
// SC 2011). The tests hold it to the known answers of Random123, which conda-forge lacks.
#ifndef ASSAY_KERNELS_BUILTIN_PHILOX_H_
#define ASSAY_KERNELS_BUILTIN_PHILOX_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/launch/compiler.h"

#if defined(__x86_64__) && !defined(__CUDACC__)
#define ASSAY_PHILOX_AVX2
#include <immintrin.h>
#endif

namespace assay::builtin {

inline constexpr int kPhiloxRounds = 10;
inline constexpr int kBlockWords = 4;
inline constexpr uint64_t kPhiloxFactor0 = 0xd2511f53;
inline constexpr uint64_t kPhiloxFactor1 = 0xcd9e8d57;
inline constexpr uint32_t kPhiloxKeyStep0 = 0x9e3779b9;
inline constexpr uint32_t kPhiloxKeyStep1 = 0xbb67ae85;

// The offset has half of the counter to itself, so that no two states share a block, however near
// their offsets are.
ASSAY_HOST_DEVICE inline void DrawBlock(const AssayRng& rng, uint64_t block, uint32_t* words) {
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

#ifdef ASSAY_PHILOX_AVX2
// A round waits for the one before, so several vectors of four blocks go through it side by side.
inline constexpr int kPhiloxWays = 4;
inline constexpr int kAvx2Blocks = 4 * kPhiloxWays;

// DrawBlock for `count` blocks, a multiple of kAvx2Blocks. Each word sits in the low half of a
// 64-bit lane, which spares the shuffles that take most of the time when the compiler vectorizes
// it.
[[gnu::target("avx2"), gnu::noinline]] inline void DrawBlocksWithAvx2(AssayRng rng, uint64_t first,
                                                                      int count, uint32_t* words) {
  using Lanes [[gnu::vector_size(32)]] = uint64_t;
  const __m256i factors[] = {_mm256_set1_epi64x(kPhiloxFactor0),
                             _mm256_set1_epi64x(kPhiloxFactor1)};
  for (int done = 0; done < count; done += kAvx2Blocks) {
    Lanes ways[kPhiloxWays][kBlockWords];
    // This order is undone by the interleaving below.
    Lanes blocks = Lanes{0, 2, 1, 3} + (first + done);
    ASSAY_UNROLL
    for (auto& x : ways) {
      x[0] = blocks;
      x[1] = blocks >> 32;
      x[2] = Lanes{} + rng.offset;
      x[3] = Lanes{} + (rng.offset >> 32);
      blocks += 4;
    }
    ASSAY_UNROLL
    for (uint64_t round = 0; round < kPhiloxRounds; ++round) {
      ASSAY_UNROLL
      for (auto& x : ways) {
        const auto left = Lanes(_mm256_mul_epu32(__m256i(x[0]), factors[0]));
        const auto right = Lanes(_mm256_mul_epu32(__m256i(x[2]), factors[1]));
        x[0] = x[1] ^ (rng.seed + round * kPhiloxKeyStep0) ^ right >> 32;
        x[2] = x[3] ^ ((rng.seed >> 32) + round * kPhiloxKeyStep1) ^ left >> 32;
        x[1] = right;
        x[3] = left;
      }
    }
    auto* to = reinterpret_cast<__m256i*>(words + done * kBlockWords);
    ASSAY_UNROLL
    for (const auto& x : ways) {
      const auto front = _mm256_blend_epi32(__m256i(x[0]), __m256i(x[1] << 32), 0xaa);
      const auto back = _mm256_blend_epi32(__m256i(x[2]), __m256i(x[3] << 32), 0xaa);
      _mm256_storeu_si256(to++, _mm256_unpacklo_epi64(front, back));
      _mm256_storeu_si256(to++, _mm256_unpackhi_epi64(front, back));
    }
  }
}
#endif

// Cuts the stream into parts of kCount words, and gives part `index`.
template <int kCount>
ASSAY_HOST_DEVICE void DrawWords(const AssayRng& rng, uint64_t index, uint32_t (&words)[kCount]) {
  constexpr int kBlocks = kCount / kBlockWords;
#ifdef ASSAY_PHILOX_AVX2
  if (kBlocks % kAvx2Blocks == 0 && __builtin_cpu_supports("avx2")) {
    return DrawBlocksWithAvx2(rng, index * kBlocks, kBlocks, words);
  }
#endif
  for (int i = 0; i < kBlocks; ++i) DrawBlock(rng, index * kBlocks + i, words + i * kBlockWords);
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_PHILOX_H_
