#include "kernels/builtin/philox.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace assay::builtin {
namespace {

// Random123's known answer for a counter and a key made of the digits of pi.
TEST(PhiloxTest, TheSeedIsTheKeyAndTheOffsetIsHalfOfTheCounter) {
  uint32_t words[kBlockWords];
  DrawWords({.seed = 0x299f31d0a4093822, .offset = 0x0370734413198a2e}, 0x85a308d3243f6a88, words);
  EXPECT_THAT(words, ::testing::ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(PhiloxTest, ABatchHasTheSameWordsAsItsBlocks) {
  constexpr int kBlocks = 48;
  constexpr AssayRng kRng = {.seed = 0xfedcba9876543210, .offset = 0xf123456789abcdef};
  // The second batch crosses block 2^32.
  for (const uint64_t index : {uint64_t{0}, (uint64_t{1} << 32) / kBlocks}) {
    uint32_t batch[kBlocks * kBlockWords];
    uint32_t single[kBlocks * kBlockWords];
    DrawWords(kRng, index, batch);
    for (int i = 0; i < kBlocks; ++i)
      DrawBlock(kRng, index * kBlocks + i, single + i * kBlockWords);
    EXPECT_THAT(batch, ::testing::ElementsAreArray(single));
  }
}

}  // namespace
}  // namespace assay::builtin
