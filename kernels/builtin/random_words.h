// Random words by position in the stream that an RNG state names. A processor with AES instructions
// has another stream than a GPU, as the kernel interface allows.
#ifndef ASSAY_KERNELS_BUILTIN_RANDOM_WORDS_H_
#define ASSAY_KERNELS_BUILTIN_RANDOM_WORDS_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/ars.h"
#include "kernels/builtin/philox.h"

namespace assay::builtin {

// Cuts the stream into parts of kCount words, and gives part `index`.
template <int kCount>
ASSAY_HOST_DEVICE void DrawWords(const AssayRng& rng, uint64_t index, uint32_t (&words)[kCount]) {
  constexpr int kBlocks = kCount / kBlockWords;
  const uint64_t first = index * kBlocks;
#ifdef ASSAY_HAS_ARS
  if (__builtin_cpu_supports("aes") && __builtin_cpu_supports("avx2")) {
    const bool in_pairs = kBlocks % 2 == 0 && __builtin_cpu_supports("vaes");
    return (in_pairs ? DrawArsPairs : DrawArsBlocks)(rng, first, kBlocks, words);
  }
#endif
  for (int i = 0; i < kBlocks; ++i) DrawPhiloxBlock(rng, first + i, words + i * kBlockWords);
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_RANDOM_WORDS_H_
