// Random words by position in the stream that an RNG state names.
#ifndef ASSAY_KERNELS_BUILTIN_RANDOM_WORDS_H_
#define ASSAY_KERNELS_BUILTIN_RANDOM_WORDS_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/philox.h"

namespace assay::builtin {

// Cuts the stream into parts of kCount words, and gives part `index`.
template <int kCount>
ASSAY_HOST_DEVICE void DrawWords(const AssayRng& rng, uint64_t index, uint32_t (&words)[kCount]) {
  constexpr int kBlocks = kCount / kBlockWords;
  const uint64_t first = index * kBlocks;
  for (int i = 0; i < kBlocks; ++i) DrawPhiloxBlock(rng, first + i, words + i * kBlockWords);
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_RANDOM_WORDS_H_
