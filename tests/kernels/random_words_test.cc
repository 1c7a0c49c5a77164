#include "kernels/builtin/random_words.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace assay::builtin {
namespace {

// A counter and a key made of the digits of pi. The answers are Random123's.
constexpr AssayRng kPiRng = {.seed = 0x299f31d0a4093822, .offset = 0x0370734413198a2e};
constexpr uint64_t kPiBlock = 0x85a308d3243f6a88;

TEST(RandomWordsTest, PhiloxHasTheSeedAsItsKeyAndTheOffsetAsHalfOfItsCounter) {
  uint32_t words[kBlockWords];
  DrawPhiloxBlock(kPiRng, kPiBlock, words);
  EXPECT_THAT(words, ::testing::ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

template <int kBlocks>
void ExpectTheWordsOfItsBlocks(uint64_t index) {
  constexpr AssayRng kRng = {.seed = 0xfedcba9876543210, .offset = 0xf123456789abcdef};
  uint32_t batch[kBlocks * kBlockWords];
  DrawWords(kRng, index, batch);
  for (int i = 0; i < kBlocks; ++i) {
    uint32_t single[kBlockWords];
    DrawWords(kRng, index * kBlocks + i, single);
    EXPECT_THAT(single, ::testing::ElementsAreArray(batch + i * kBlockWords, kBlockWords));
  }
}

TEST(RandomWordsTest, ABatchHasTheSameWordsAsItsBlocks) {
  ExpectTheWordsOfItsBlocks<12>(0);
  // These cross block 2^32.
  ExpectTheWordsOfItsBlocks<12>((uint64_t{1} << 32) / 12);
  ExpectTheWordsOfItsBlocks<7>((uint64_t{1} << 32) / 7);
}

}  // namespace
}  // namespace assay::builtin
