#include "kernels/builtin/scores.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <iterator>

namespace assay::builtin {
namespace {

Mask CausalMask(bool bottom_right, int64_t window) {
  const char* align = bottom_right ? "bottom_right" : "top_left";
  const AssayAttr attrs[] = {
      {"causal", ASSAY_ATTR_INT, 1, 0, nullptr, nullptr, 0, nullptr, 0},
      {"causal_align", ASSAY_ATTR_STRING, 0, 0, align, nullptr, 0, nullptr, 0},
      {"window", ASSAY_ATTR_INT, window, 0, nullptr, nullptr, 0, nullptr, 0},
  };
  AssayCall call = {};
  call.attrs = attrs;
  call.num_attrs = std::size(attrs);
  return Mask(&call);
}

void CheckMask(int64_t queries, int64_t keys, bool bottom_right, int64_t window) {
  const Band band = CausalMask(bottom_right, window).For(queries, keys);
  const auto holds = [](Positions span, int64_t at) { return at >= span.begin && at < span.end; };
  for (int64_t query = 0; query < queries; ++query) {
    for (int64_t key = -1; key <= keys; ++key) {
      const int64_t age = query + (bottom_right ? keys - queries : 0) - key;
      const bool exists = key >= 0 && key < keys;
      const bool seen = exists && age >= 0 && (window == 0 || age < window);
      EXPECT_EQ(holds(band.KeysOf(query, 1), key), seen) << query << " " << key;
      EXPECT_EQ(exists && holds(band.QueriesOf(key, 1), query), seen) << query << " " << key;
    }
  }
}

TEST(MaskTest, QueriesAndKeysAgreeOnWhoSeesWhom) {
  for (const int64_t window : {int64_t{0}, int64_t{1}, int64_t{3}, int64_t{8}, INT64_MAX}) {
    for (const bool bottom_right : {false, true}) {
      SCOPED_TRACE(testing::Message() << window << " " << bottom_right);
      CheckMask(2, 7, bottom_right, window);
      CheckMask(5, 5, bottom_right, window);
      CheckMask(7, 2, bottom_right, window);
    }
  }
}

TEST(MaskTest, PositionsAreCutToATile) {
  const Positions span = {kTile + 3, 3 * kTile + 1};
  EXPECT_TRUE(span.InTile(0).IsEmpty());
  EXPECT_EQ(span.InTile(kTile).begin, 3);
  EXPECT_EQ(span.InTile(kTile).end, kTile);
  EXPECT_EQ(span.InTile(3 * kTile).begin, 0);
  EXPECT_EQ(span.InTile(3 * kTile).end, 1);
  EXPECT_TRUE(span.InTile(4 * kTile).IsEmpty());
}

}  // namespace
}  // namespace assay::builtin
