#include "server/ops/sweep/attention.h"

#include "server/ops/error/attention.h"
#include "server/ops/sweep/shapes.h"

namespace assay::ops {
namespace {

// Each entry is {queries, keys, depth, value depth}, for a call with one head.
constexpr auto kAttentionLengths = std::to_array<std::array<int64_t, 4>>(
    {{1, 1, 1, 1},     {2, 2, 2, 2},    {3, 5, 4, 4},     {5, 3, 4, 4},    {1, 9, 8, 8},
     {9, 1, 8, 8},     {7, 7, 3, 5},    {16, 16, 16, 16}, {17, 33, 9, 4},  {33, 17, 32, 32},
     {9, 65, 64, 64},  {65, 31, 5, 17}, {5, 7, 128, 128}, {3, 4, 257, 80}, {4, 3, 33, 257},
     {130, 131, 4, 4}, {2, 257, 8, 8},  {1025, 3, 4, 4},  {0, 3, 4, 4},    {3, 3, 4, 0}});

Fill Between(double low, double high) { return {Fill::Uniform{low, high}}; }

Variant AttentionVariant(DType dtype, const AttentionSizes& s, Attrs attrs,
                         const AttentionValues& values) {
  return {values.q.name,
          std::move(attrs),
          {{{dtype, {s.batch, s.heads, s.queries, s.depth}}, values.q.fill},
           {{dtype, {s.batch, s.key_heads, s.keys, s.depth}}, values.k},
           {{dtype, {s.batch, s.key_heads, s.keys, s.value_depth}}, values.v}}};
}

std::vector<Grid> SizeGrids() {
  const Factor causal = Choice("causal", 0, 2);
  const Factor one_batch = {"B", {{1}}};
  const Factor batches = {"B", {{1}, {2, 3}}};
  const Factor own_keys = {.name = "Hkv", .same_as = "H"};
  const Factor model_heads = {"H", {{4}, {12}, {28}, {32}, {48}, {64}}};
  const Factor groups = {.name = "Hkv", .classes = {{1}, {2}, {4}, {8}}, .divides = "H"};
  const Factor decode = {.name = "Lq", .classes = {{1}}, .is_pinned = true};
  const Factor square = {.name = "Lk", .same_as = "Lq"};
  const Factor model_depths = {"D", {{64}, {128}, {72, 80, 96}, {192, 256}}};
  const Factor equal_depths = {.name = "Dv", .same_as = "D"};
  const Ints few = {2, 3, 4, 8, 16};
  const Ints ragged = {33, 67, 100, 129, 200, 257};
  const Ints tiles = {64, 128, 256, 384, 512};
  return {// Self-attention, grouped prefill, and decoding.
          {{batches,
            {"H", {{2, 3, 4}, {8, 12, 16}}},
            own_keys,
            {"Lq", {few, ragged, tiles}},
            square,
            {"D", {{8, 24, 40}, {16, 32}, {64}, {128}, {72, 80, 96, 112}, {160, 192, 256}}},
            equal_depths,
            causal,
            Choice("scaled", 0, 2)}},
          {{one_batch,
            {"H", {{1}, {2}}},
            own_keys,
            {"Lq", {{1024, 2048}, {1031}}},
            square,
            {"D", {{16}, {64}}},
            equal_depths,
            causal}},
          {{batches,
            model_heads,
            groups,
            {"Lq", {few, {33, 67, 100}, {64, 128}}},
            square,
            model_depths,
            equal_depths,
            causal}},
          {{batches,
            model_heads,
            groups,
            decode,
            {"Lk", {few, ragged, tiles, {1024, 2048, 4099, 8192}}},
            model_depths,
            equal_depths}},
          // Other lengths for the keys, which a kernel may split. A causal mask would hide most of
          // them.
          {{batches,
            {"H", {{2, 4}}},
            own_keys,
            {"Lq", {few, ragged, {64, 128}}},
            {"Lk", {ragged, {512, 1024}, {2048, 4099, 8192}, {16384, 32768}}},
            {"D", {{16, 40}, {64}, {128}}},
            equal_depths}},
          {{one_batch,
            {"H", {{4}}},
            {.name = "Hkv", .classes = {{1}, {2}}, .divides = "H"},
            {"Lq", {few, ragged, tiles, {2048, 4099}}},
            {"Lk", {few, ragged, tiles}},
            {"D", {{24, 32}, {128, 192}}},
            {"Dv", {{16, 40}, {64, 128}}},
            causal}}};
}

// Each kind of hard value, in the domains that kernels usually cover.
std::vector<Grid> HardValueGrids(int64_t kinds_of_values) {
  const Factor causal = Choice("causal", 0, 2);
  const Factor hard = Choice("values", 1, kinds_of_values);
  const Factor one_batch = {"B", {{1}}};
  const Factor own_keys = {.name = "Hkv", .same_as = "H"};
  const Factor decode = {.name = "Lq", .classes = {{1}}, .is_pinned = true};
  const Factor square = {.name = "Lk", .same_as = "Lq"};
  const Factor equal_depths = {.name = "Dv", .same_as = "D"};
  return {{{one_batch,
            {"H", {{2}}},
            own_keys,
            {"Lq", {{128}}},
            square,
            {"D", {{64}, {128}}},
            equal_depths,
            hard,
            causal},
           Grid::kAll},
          {{one_batch,
            {"H", {{1}}},
            own_keys,
            {"Lq", {{512}}},
            square,
            {"D", {{32}}},
            equal_depths,
            hard,
            causal},
           Grid::kAll},
          {{one_batch,
            {"H", {{4}}},
            {.name = "Hkv", .classes = {{1}}, .divides = "H"},
            decode,
            {"Lk", {{4096}}},
            {"D", {{64}, {128}}},
            equal_depths,
            hard},
           Grid::kAll},
          {{one_batch,
            {"H", {{1}}},
            own_keys,
            {"Lq", {{65'536}}},
            {"Lk", {{4}}},
            {"D", {{16}}},
            equal_depths,
            {"values", {{kinds_of_values - 1}}}}}};
}

// For the attributes that are swept on request, as far as `given` leaves them free. A window or an
// alignment comes with the causal mask.
std::vector<Grid> MaskAndCapGrids(const Attrs& given) {
  std::vector<Factor> free;
  if (!given.contains("causal_align")) free.push_back(Choice("bottom_right", 0, 2));
  if (!given.contains("window")) free.push_back({"window", {{0}, {1, 2}, {7, 32}, {64, 100}}});
  if (!given.contains("softcap")) free.push_back({"softcap", {{0}, {2}, {30, 50}}});
  if (free.empty()) return {};
  const Factor equal_depths = {.name = "Dv", .same_as = "D"};
  const Factor groups = {.name = "Hkv", .classes = {{1}, {2}}, .divides = "H"};
  const Factor values = {"values", {{0}, {1}}};
  std::vector<Grid> grids = {{{{"B", {{1}}},
                               {"H", {{1, 2}}},
                               groups,
                               {"Lq", {{1}, {2, 3}, {7}}},
                               {"Lk", {{2}, {5, 9}}},
                               {"D", {{2, 4}}},
                               equal_depths,
                               Choice("causal", 0, 2)}},
                             {{{"B", {{1, 2}}},
                               {"H", {{2, 4}}},
                               groups,
                               {"Lq", {{1}, {33, 67}, {128, 256}}},
                               {"Lk", {{40, 100}, {128, 512}, {1031}}},
                               {"D", {{16}, {64}, {128}}},
                               equal_depths,
                               values,
                               Choice("causal", 0, 2)}},
                             {{{"B", {{1}}},
                               {"H", {{2}}},
                               groups,
                               {"Lq", {{67, 200}, {128, 512}}},
                               {.name = "Lk", .same_as = "Lq"},
                               {"D", {{64}, {128}}},
                               equal_depths,
                               values,
                               {"causal", {{1}}}}}};
  for (Grid& grid : grids) Append(grid.factors, free);
  return grids;
}

std::vector<Grid> AttentionGrids(const Attrs& given, int64_t kinds_of_values) {
  std::vector<Grid> grids = SizeGrids();
  Append(grids, HardValueGrids(kinds_of_values));
  Append(grids, MaskAndCapGrids(given));
  return grids;
}

}  // namespace

std::vector<AttentionValues> KindsOfAttentionValues(DType dtype, int64_t depth) {
  // As far below zero as scores can be while a sound kernel still tells them apart.
  const double far = std::sqrt(std::min(1e5, 2e6 / std::max<int64_t>(depth, 1)) /
                               std::sqrt(std::max<int64_t>(depth, 1)));
  return {{},
          {{"large_logits", {Fill::Normal{0, 8}}}, {Fill::Normal{0, 8}}},
          // These give scores of magnitude 900 or more, of each sign.
          {{"far_above_zero", Between(14.5, 15.5)}, Between(14.5, 15.5)},
          {{"far_below_zero", Between(-15.5, -14.5)}, Between(14.5, 15.5)},
          {{"lowest", Between(-far, -0.99 * far)}, Between(0.99 * far, far)},
          {{"huge_values"}, {}, Between(2e4, 6e4)},
          {SmallIntegers(dtype), SmallIntegers(dtype).fill},
          {{"peaked", {Fill::Normal{0, 4}}}},
          // Even weights on values of one sign make the longest sums.
          {{"even", Between(-0.02, 0.02)}, {}, Between(15, 25)},
          // And queries of one sign do that for a key's gradient.
          {{"positive", Between(0.5, 1)}}};
}

Variants AttentionSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants;
  const auto add = [&](const AttentionSizes& s, const Attrs& attrs, const Values& q = {},
                       const Fill& k = {}, const Fill& v = {}) {
    variants.push_back(AttentionVariant(dtype, s, attrs, {q, k, v}));
  };
  for (const int64_t causal : {0, 1}) {
    const Attrs attrs = {{"causal", causal}};
    for (const auto [queries, keys, depth, value_depth] : kAttentionLengths) {
      add({1, 1, 1, queries, keys, depth, value_depth}, attrs);
    }
    for (const auto [batch, heads, key_heads] : std::to_array<std::array<int64_t, 3>>(
             {{2, 3, 3}, {1, 4, 2}, {3, 6, 2}, {2, 4, 1}, {0, 2, 1}, {2, 0, 1}})) {
      add({batch, heads, key_heads, 5, 6, 8, 4}, attrs);
    }
    for (const double scale : {1.0, 0.03, -0.5, 0.0}) {
      add({1, 2, 1, 6, 9, 16, 8}, {{"causal", causal}, {"scale", scale}});
    }
    // Most fused kernels support only the usual head sizes, so those sizes get every kind of input.
    const int64_t usual = causal != 0 ? 128 : 64;
    for (const AttentionSizes& s :
         {AttentionSizes{1, 1, 1, 12, 70, 16, 16}, {1, 1, 1, 4, 9, usual, usual}}) {
      for (const auto& [q, k, v] : KindsOfAttentionValues(dtype, s.depth)) add(s, attrs, q, k, v);
    }
    add({2, 6, 2, 3, 4, usual, usual}, {{"causal", causal}, {"scale", 0.3}});
    // These scores are too negative for float16, and fall below a finite value used as a mask.
    add({1, 2, 2, 6, 6, 1, 4}, attrs, {"lowest", Between(-400, -300)}, Between(300, 400));
  }
  add({1, 1, 1, 66, 131, 64, 64}, {{"causal", int64_t{1}}});
  add({1, 1, 1, 2, 131, 64, 64}, {}, {"peaked", {Fill::Normal{0, 4}}});
  // Decoding, with one query and a long cache, often has a kernel of its own.
  add({2, 4, 2, 1, 515, 4, 4}, {}, {"peaked", {Fill::Normal{0, 4}}});
  // A late tile holds the maximum, so exp overflows if it is shifted by an earlier tile's maximum.
  add({1, 1, 1, 8, 1025, 4, 4}, {}, {"large_logits", {Fill::Normal{0, 24}}}, {Fill::Normal{0, 24}});
  // Even weights on values of one sign make the longest sums. Peaked ones show a lost key.
  for (const int64_t keys : {1025, 4099}) {
    add({1, 1, 1, 8, keys, 4, 8}, {}, {"positive", Between(0.05, 0.25)}, {}, Positive().fill);
    add({1, 1, 1, 8, keys, 4, 4}, {}, {"peaked", {Fill::Normal{0, 8}}});
  }
  add({1, 1, 1, kPast16Bits, 2, 1, 1}, {});
  // Indexing does not depend on the dtype, so only float32 runs the costliest shapes.
  if (dtype == DType::kFloat32) {
    add({kPast16Bits / 2, 2, 1, 1, 2, 1, 1}, {});
    add({1, 1, 1, 2, kPast16Bits, 1, 1}, {}, {"peaked", {Fill::Normal{0, 8}}});
    add({1, 1, 1, 520, 520, 2, 2}, {{"causal", int64_t{1}}});
  }
  return variants;
}

Space AttentionSpace(DType dtype, const Attrs& given, const Variants& /*written*/) {
  const auto sizes_at = [](const Point& at) {
    return AttentionSizes{at["B"], at["H"], at["Hkv"], at["Lq"], at["Lk"], at["D"], at["Dv"]};
  };
  const auto cost = [=](const Point& point) {
    const AttentionSizes s = sizes_at(point);
    const double queries = 1.0 * s.batch * s.heads * s.queries;
    return Cost{
        std::max(queries, 1.0 * s.batch * s.key_heads * s.keys) * std::max(s.depth, s.value_depth),
        queries * s.keys * (1.0 * s.depth + s.value_depth)};
  };
  const auto make = [=](const Point& point) {
    Attrs attrs = {{"causal", point["causal"]}};
    if (point["scaled"] != 0) attrs["scale"] = 0.05;
    if (point["bottom_right"] != 0) attrs["causal_align"] = "bottom_right";
    if (point["window"] != 0) attrs["window"] = point["window"];
    if (point["bottom_right"] + point["window"] != 0) attrs["causal"] = int64_t{1};
    if (point["softcap"] != 0) attrs["softcap"] = static_cast<double>(point["softcap"]);
    return AttentionVariant(dtype, sizes_at(point), attrs,
                            KindsOfAttentionValues(dtype, point["D"])[point["values"]]);
  };
  const auto shaped = [=](const std::vector<Shape>& shapes) {
    Variant variant = OneInput(dtype, shapes[0], {});
    variant.inputs.resize(3, {{dtype, shapes.back()}});
    return variant;
  };
  return {AttentionGrids(given, std::ssize(KindsOfAttentionValues(dtype, 1))), cost, make, shaped};
}

}  // namespace assay::ops
