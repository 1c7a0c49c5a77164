#include "server/ops/sweep/paged_attention.h"

#include <random>

#include "server/ops/rules/rules.h"
#include "server/ops/sweep/attention.h"

namespace assay::ops {
namespace {

// Ragged sequences on shuffled pages. They follow from the sizes alone.
class PagedBatch {
 public:
  explicit PagedBatch(const Point& at)
      : page_size_(std::max<int64_t>(at["page_size"], 1)),
        engine_(at["B"] + 31 * at["Lq"] + 961 * at["Lk"] + at["H"] + at["D"]) {
    const int64_t longest = Below(std::max<int64_t>(at["B"], 1));
    for (int64_t sequence = 0; sequence < at["B"]; ++sequence) {
      AddSequence(at["Lq"], std::max(at["Lk"], at["Lq"]), sequence == longest);
    }
    Shuffle();
    SpreadOver(at["pool"]);
  }

  int64_t tokens() const { return offsets_.back(); }
  int64_t pages() const { return pages_; }

  std::vector<Variant::Tensor> Tensors() {
    int64_t max_pages = 1;
    for (const Ints& own : pages_of_) max_pages = std::max(max_pages, std::ssize(own));
    Ints table;
    for (Ints own : pages_of_) {
      // An unused entry may name a page of NaN, or no page at all.
      while (std::ssize(own) < max_pages)
        own.push_back(std::array<int64_t, 4>{-1, 0, pages_, INT32_MAX}[Below(4)]);
      Append(table, own);
    }
    const auto listed = [](Shape shape, Ints elements) {
      return Variant::Tensor{{DType::kInt32, std::move(shape)}, {}, std::move(elements)};
    };
    const int64_t batch = std::ssize(lengths_);
    return {listed({batch + 1}, offsets_), listed({batch}, lengths_),
            listed({batch, max_pages}, table)};
  }

 private:
  int64_t Below(int64_t end) { return static_cast<int64_t>(engine_() % end); }

  void AddSequence(int64_t most_queries, int64_t most_keys, bool is_longest) {
    int64_t queries = most_queries;
    int64_t keys = most_keys;
    if (!is_longest) {
      // Decoding and prefill share a batch, and some of its places are empty. A batch that only
      // decodes has one query in each.
      const int64_t any = Below(most_queries + 1);
      if (most_queries > 1) queries = std::array<int64_t, 5>{1, 1, 0, any, any}[Below(5)];
      const int64_t some = queries + Below(most_keys - queries + 1);
      const int64_t whole_pages = some / page_size_ * page_size_;
      keys = std::clamp(std::array{queries, some, some, whole_pages, whole_pages + 1}[Below(5)],
                        queries, most_keys);
    }
    // Half of the sequences share a prefix of whole pages with the one before.
    Ints own;
    if (!lengths_.empty() && Below(2) == 0) {
      const int64_t shared = std::min(lengths_.back(), keys - queries) / page_size_;
      own.assign(pages_of_.back().begin(), pages_of_.back().begin() + (shared + 1) / 2);
    }
    while (std::ssize(own) * page_size_ < keys) own.push_back(pages_++);
    pages_of_.push_back(std::move(own));
    offsets_.push_back(offsets_.back() + queries);
    lengths_.push_back(keys);
  }

  // Page 0 stays unused, so that a kernel which falls back on it finds NaN.
  void Shuffle() {
    Ints places = AxisRange(1, pages_ + 1);
    for (int64_t i = pages_; i > 1; --i) std::swap(places[i - 1], places[Below(i)]);
    for (Ints& own : pages_of_) {
      for (int64_t& page : own) page = places[page];
    }
    ++pages_;
  }

  // A server's pool is far larger than one batch, so page numbers and offsets overflow narrow
  // types.
  void SpreadOver(int64_t pool) {
    if (pool <= pages_) return;
    for (Ints& own : pages_of_) {
      for (int64_t& page : own) page = page * (pool - 1) / (pages_ - 1);
    }
    pages_ = pool;
  }

  int64_t page_size_;
  std::mt19937_64 engine_;
  int64_t pages_ = 0;
  Ints offsets_ = {0};
  Ints lengths_;
  std::vector<Ints> pages_of_;
};

Variant PagedVariant(DType dtype, const Point& at) {
  PagedBatch batch(at);
  const AttentionValues values = KindsOfAttentionValues(dtype, at["D"])[at["values"]];
  const TensorType cache = {dtype, {batch.pages(), at["page_size"], at["Hkv"], at["D"]}};
  Variant variant = OneInput(dtype, {batch.tokens(), at["H"], at["D"]}, values.q);
  Append(variant.inputs, {{cache, values.k}, {cache, values.v}});
  Append(variant.inputs, batch.Tensors());
  if (at["unmasked"] != 0) variant.attrs["causal"] = int64_t{0};
  if (at["scaled"] != 0) variant.attrs["scale"] = 0.05;
  return variant;
}

std::vector<Grid> PagedGrids(size_t kinds_of_values) {
  const Factor unmasked = Choice("unmasked", 0, 2);
  const Factor heads = {"H", {{4}, {12}, {32}}};
  const Factor groups = {.name = "Hkv", .classes = {{1}, {2}, {4}, {8}}, .divides = "H"};
  const Factor depths = {"D", {{64}, {128}, {80, 96, 256}}};
  const Factor pages = {"page_size", {{16}, {32, 64}, {128, 256}}};
  const Factor decode = {.name = "Lq", .classes = {{1}}, .is_pinned = true};
  const Factor few_heads = {.name = "Hkv", .classes = {{1}, {2}}, .divides = "H"};
  return {{{{"B", {{1}, {3, 8}, {33, 64}}},
            heads,
            groups,
            depths,
            decode,
            {"Lk", {{17, 64}, {200, 513}, {2048, 4099}}},
            pages}},
          {{{"B", {{1}, {4, 9}}},
            heads,
            groups,
            depths,
            {"Lq", {{2, 5}, {33, 64}, {129, 256}}},
            {"Lk", {{64, 100}, {300, 1024}}},
            pages,
            unmasked}},
          {{{"B", {{2, 7}, {20}}},
            {"H", {{1, 2}, {6}}},
            few_heads,
            {"D", {{1, 5}, {8, 40}}},
            {"Lq", {{3}, {19}}},
            {"Lk", {{7}, {40, 131}}},
            {"page_size", {{1}, {3, 5}, {8}}},
            unmasked,
            Choice("scaled", 0, 2)}},
          {{{"B", {{0}, {1}}},
            {"H", {{1}}},
            few_heads,
            {"D", {{1}}},
            {"Lq", {{0}, {1}}},
            {"Lk", {{1}}},
            {"page_size", {{1}}}},
           Grid::kAll},
          {{{"B", {{1}}},
            {"H", {{2}}},
            few_heads,
            {"D", {{64}}},
            decode,
            {"Lk", {{32'768}}},
            {"page_size", {{16}}},
            {"values", {{1}}}}},
          {{{"B", {{3}}},
            {"H", {{2}}},
            {.name = "Hkv", .classes = {{1}}, .divides = "H"},
            {"D", {{8}}},
            {"Lq", {{2}}},
            {"Lk", {{40}}},
            {"page_size", {{1}}},
            {"pool", {{70'000}}}}},
          {{{"B", {{6}}},
            {"H", {{4}}},
            few_heads,
            {"D", {{64}, {128}}},
            {"Lq", {{1}, {40}}},
            {"Lk", {{600}}},
            {"page_size", {{16}}},
            Choice("values", kinds_of_values)}}};
}

}  // namespace

Space PagedAttentionSpace(DType dtype, const Attrs& /*given*/, const Variants& /*written*/) {
  const auto cost = [](const Point& at) {
    const double queries = 1.0 * at["B"] * at["Lq"] * at["H"];
    const double slots = std::max(at["Lk"], at["Lq"]) + 2.0 * at["page_size"];
    const double cached = std::max(slots * at["B"], 1.0 * at["pool"] * at["page_size"]);
    return Cost{std::max(queries, cached * at["Hkv"]) * at["D"], 2 * queries * slots * at["D"]};
  };
  // One sequence, which fills the pages but the first.
  const auto shaped = [=](const std::vector<Shape>& shapes) {
    const Shape q = Joined(shapes[0], {1, 1, 1});
    const Shape cache =
        shapes.size() > 1 ? Joined(shapes[1], {1, 1, 1}) : Shape{q[0] / 16 + 2, 16, q[1]};
    constexpr int64_t kMostListed = 1 << 20;
    Point at;
    for (const auto& [name, size] : {std::pair("B", int64_t{1}),
                                     {"Lq", std::min(q[0], kMostListed)},
                                     {"H", q[1]},
                                     {"D", q[2]},
                                     {"Hkv", cache[2]},
                                     {"page_size", cache[1]},
                                     {"Lk", std::clamp<int64_t>(cache[0] - 1, 0, kMostListed) *
                                                std::min(cache[1], kMostListed)}}) {
      at.Set(name, size);
    }
    Variant variant = PagedVariant(dtype, at);
    variant.inputs[0].type.shape = shapes[0];
    if (shapes.size() > 1) variant.inputs[2].type.shape = shapes[1];
    return variant;
  };
  return {PagedGrids(KindsOfAttentionValues(dtype, 1).size()), cost,
          [=](const Point& at) { return PagedVariant(dtype, at); }, shaped};
}

std::vector<Variant> PagedAttentionLarge(DType dtype, const Attrs& /*given*/) {
  if (!SuitsLarge(dtype)) return {};
  Point at;
  for (const auto& [name, size] : {std::pair("B", 4),
                                   {"Lq", 1},
                                   {"Lk", 500},
                                   {"H", 32},
                                   {"Hkv", 8},
                                   {"D", 128},
                                   {"page_size", 16},
                                   {"pool", 140'000}}) {
    at.Set(name, size);
  }
  return {PagedVariant(dtype, at)};
}

}  // namespace assay::ops
