// ARS4x32-7 (Salmon et al., SC 2011): seven rounds of AES, with round keys that only step. With the
// processor's AES instructions it takes half of Philox's time, and with VAES a quarter.
#ifndef ASSAY_KERNELS_BUILTIN_ARS_H_
#define ASSAY_KERNELS_BUILTIN_ARS_H_

#if defined(__x86_64__) && !defined(__CUDACC__)
#define ASSAY_HAS_ARS

#include <immintrin.h>

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/launch/compiler.h"

namespace assay::builtin {

inline constexpr uint64_t kArsRounds = 7;
inline constexpr uint64_t kArsKeyStep0 = 0x9e3779b97f4a7c15;
inline constexpr uint64_t kArsKeyStep1 = 0xbb67ae8584caa73b;

// Four words for each block from `first` on. As in Philox, the offset has half of the counter.
[[gnu::target("aes,avx"), gnu::noinline]] inline void DrawArsBlocks(AssayRng rng, uint64_t first,
                                                                    int count, uint32_t* words) {
  using Block [[gnu::vector_size(16)]] = uint64_t;
  const Block key = {rng.seed, 0};
  const Block step = {kArsKeyStep0, kArsKeyStep1};
  Block counter = {first, rng.offset};
  for (int i = 0; i < count; ++i, counter += Block{1, 0}) {
    auto bits = __m128i(counter ^ key);
    ASSAY_UNROLL
    for (uint64_t round = 1; round < kArsRounds; ++round) {
      bits = _mm_aesenc_si128(bits, __m128i(key + round * step));
    }
    _mm_storeu_si128(reinterpret_cast<__m128i*>(words) + i,
                     _mm_aesenclast_si128(bits, __m128i(key + kArsRounds * step)));
  }
}

// The same words, for an even `count`, with instructions that take two blocks at once.
[[gnu::target("vaes,avx2"), gnu::noinline]] inline void DrawArsPairs(AssayRng rng, uint64_t first,
                                                                     int count, uint32_t* words) {
  using Pair [[gnu::vector_size(32)]] = uint64_t;
  const Pair key = {rng.seed, 0, rng.seed, 0};
  const Pair step = {kArsKeyStep0, kArsKeyStep1, kArsKeyStep0, kArsKeyStep1};
  Pair counter = {first, rng.offset, first + 1, rng.offset};
  for (int i = 0; i < count / 2; ++i, counter += Pair{2, 0, 2, 0}) {
    auto bits = __m256i(counter ^ key);
    ASSAY_UNROLL
    for (uint64_t round = 1; round < kArsRounds; ++round) {
      bits = _mm256_aesenc_epi128(bits, __m256i(key + round * step));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(words) + i,
                        _mm256_aesenclast_epi128(bits, __m256i(key + kArsRounds * step)));
  }
}

}  // namespace assay::builtin

#endif
#endif  // ASSAY_KERNELS_BUILTIN_ARS_H_
