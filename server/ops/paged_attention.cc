// paged_attention.
#include "server/ops/sweep/paged_attention.h"

#include <cstring>
#include <memory>

#include "server/ops/error/attention.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/walk/bands.h"
#include "tensor/convert.h"

namespace assay::ops {
namespace {

absl::Status InferPagedAttention(Call& call) {
  const std::vector<TensorType>& in = call.inputs;
  ASSAY_RETURN_IF_ERROR(CheckAxes(in[0], "q", "[T,H,D]"));
  ASSAY_RETURN_IF_ERROR(CheckAxes(in[1], "k_cache", "[pages,page_size,Hkv,D]"));
  ASSAY_RETURN_IF_ERROR(CheckAxes(in[5], "page_table", "[B,max_pages]"));
  const Shape& q = in[0].shape;
  const Shape& cache = in[1].shape;
  const auto refuse = [&](std::string_view reason) {
    return ValueError("q has shape {}, k_cache has {} and v_cache has {}, but {}", ShapeText(q),
                      ShapeText(cache), ShapeText(in[2].shape), reason);
  };
  if (in[2].shape != cache) return refuse("the caches must agree");
  if (q[2] != cache[3] || q[2] == 0) return refuse("they must share a last axis that is not empty");
  if (cache[1] == 0) return refuse("a page may not be empty");
  if (cache[2] == 0 || q[1] % cache[2] != 0) return refuse("the caches' heads must divide q's");
  const int64_t batch = in[5].shape[0];
  if (in[3].rank() != 1 || in[3].shape[0] - 1 != batch || in[4].shape != Shape{batch}) {
    return ValueError("q_offsets has shape {} and kv_lengths has {}, but page_table has {} rows",
                      ShapeText(in[3].shape), ShapeText(in[4].shape), batch);
  }
  call.attrs.try_emplace("scale", 1 / std::sqrt(q[2]));
  ASSAY_RETURN_IF_ERROR(CheckRealAttr(call, "scale", -INFINITY));
  return InferSameType(call);
}

Ints AllIntegers(const Input& input) {
  Ints integers(input.type().elements());
  input.ReadIntegers({0, std::ssize(integers)}, integers.data());
  return integers;
}

struct PageTable {
  PageTable(const Call& call, std::span<const Input> inputs)
      : offsets(AllIntegers(inputs[3])),
        lengths(AllIntegers(inputs[4])),
        pages(AllIntegers(inputs[5])),
        max_pages(call.inputs[5].shape[1]),
        page_size(call.inputs[1].shape[1]) {}

  int64_t sequences() const { return std::ssize(lengths); }
  int64_t PagesOf(int64_t sequence) const {
    return (lengths[sequence] + page_size - 1) / page_size;
  }
  // Counts the slots of all pages.
  int64_t SlotOf(int64_t sequence, int64_t key) const {
    return pages[sequence * max_pages + key / page_size] * page_size + key % page_size;
  }

  Ints offsets;
  Ints lengths;
  Ints pages;
  int64_t max_pages;
  int64_t page_size;
};

absl::Status CheckPageTable(const Call& call, std::span<const Input> inputs) {
  const PageTable table(call, inputs);
  const int64_t tokens = call.inputs[0].shape[0];
  const int64_t pages = call.inputs[1].shape[0];
  if (!table.offsets.empty() && (table.offsets[0] != 0 || table.offsets.back() != tokens ||
                                 !std::ranges::is_sorted(table.offsets))) {
    return ValueError("q_offsets must rise from 0 to the {} tokens of q", tokens);
  }
  for (int64_t sequence = 0; sequence < table.sequences(); ++sequence) {
    if (table.lengths[sequence] < 0 || table.PagesOf(sequence) > table.max_pages) {
      return ValueError("kv_lengths[{}] is {}, but must be from 0 to {} pages of {}", sequence,
                        table.lengths[sequence], table.max_pages, table.page_size);
    }
    if (table.pages.empty()) continue;
    for (int64_t i = 0; i < table.PagesOf(sequence); ++i) {
      const int64_t page = table.pages[sequence * table.max_pages + i];
      if (page >= 0 && page < pages) continue;
      return IndexError("page_table[{}, {}] is {}, but there are {} pages", sequence, i, page,
                        pages);
    }
  }
  return absl::OkStatus();
}

Input::Producer WithNanInUnusedSlots(const Call& call, std::span<const Input> inputs,
                                     size_t cache) {
  const PageTable table(call, inputs);
  const Shape& shape = call.inputs[cache].shape;
  const auto is_used = std::make_shared<std::vector<bool>>(shape[0] * shape[1]);
  for (int64_t sequence = 0; sequence < table.sequences(); ++sequence) {
    for (int64_t key = 0; key < table.lengths[sequence]; ++key)
      (*is_used)[table.SlotOf(sequence, key)] = true;
  }
  return [is_used, plain = inputs[cache], width = shape[2] * shape[3]](int64_t begin, int64_t count,
                                                                       void* out) {
    const DType dtype = plain.type().dtype;
    plain.Read({begin, count}, out);
    const std::vector<double> nans(std::min(width, count), NAN);
    for (int64_t at = begin, some = 0; at < begin + count; at += some) {
      some = std::min(width - at % width, begin + count - at);
      if ((*is_used)[at / width]) continue;
      FromReals(dtype, nans.data(), some,
                static_cast<std::byte*>(out) + (at - begin) * SizeOf(dtype));
    }
  };
}

// From `from`, whose axes end in [heads, D], the rows `row_of(0)` to `row_of(length - 1)` as
// [1, heads, length, D].
template <typename RowOf>
Input HeadsFirst(const Input& from, int64_t length, RowOf row_of) {
  const auto [dtype, shape] = from.type();
  const int64_t heads = shape.end()[-2];
  const int64_t depth = shape.back();
  const auto produce = [=](int64_t begin, int64_t count, void* out) {
    for (int64_t at = begin, some = 0; at < begin + count; at += some) {
      some = std::min(depth - at % depth, begin + count - at);
      const int64_t head = row_of(at / depth % length) * heads + at / depth / length;
      from.Read({head * depth + at % depth, some},
                static_cast<std::byte*>(out) + (at - begin) * SizeOf(from.type().dtype));
    }
  };
  // A sequence that names the same pages again and again can be far larger than its cache.
  constexpr int64_t kMostHeld = 64 << 20;
  const TensorType type = {dtype, {1, heads, length, depth}};
  return type.bytes() <= kMostHeld ? Input::Held(type, produce) : Input::Streamed(type, produce);
}

// Takes whole rows of one sequence's [1,H,L,D] to their places in [T,H,D].
class TokensFirst final : public Expectation {
 public:
  TokensFirst(Expectation& next, int64_t first_token, const Shape& shape)
      : next_(next), first_token_(first_token), shape_(shape) {}

  void Exact(int /*output*/, Run /*run*/, const void* /*elements*/) override { std::abort(); }
  void Near(int output, Run run, Bounded expected) override {
    const int64_t depth = shape_[3];
    for (int64_t done = 0; done < run.count; done += depth) {
      const int64_t row = (run.begin + done) / depth;
      const int64_t token = first_token_ + row % shape_[2];
      next_.Near(output, {(token * shape_[1] + row / shape_[2]) * depth, depth},
                 expected.After(done));
    }
  }

 private:
  Expectation& next_;
  int64_t first_token_;
  const Shape& shape_;
};

void ExpectSequence(const Evaluation& evaluation, const PageTable& table, int64_t sequence) {
  const int64_t first = table.offsets[sequence];
  const int64_t keys = table.lengths[sequence];
  const auto slot = [&](int64_t key) { return table.SlotOf(sequence, key); };
  const std::array inputs = {HeadsFirst(evaluation.inputs[0], table.offsets[sequence + 1] - first,
                                        [=](int64_t query) { return first + query; }),
                             HeadsFirst(evaluation.inputs[1], keys, slot),
                             HeadsFirst(evaluation.inputs[2], keys, slot)};
  Call call = {evaluation.call.dtype,
               evaluation.call.attrs,
               {inputs[0].type(), inputs[1].type(), inputs[2].type()},
               {inputs[0].type()}};
  call.attrs.insert({{"causal_align", "bottom_right"}, {"window", int64_t{0}}, {"softcap", 0.0}});
  TokensFirst expect(evaluation.expect, first, call.outputs[0].shape);
  ExpectAttention({call, inputs, expect, evaluation.compute_roundoff, evaluation.sums_in_float32});
}

void PagedAttentionReference(const Evaluation& evaluation) {
  const PageTable table(evaluation.call, evaluation.inputs);
  const int64_t per_token = Extent(evaluation.call.inputs[0].shape, 1, 3);
  for (int64_t sequence = 0; sequence < table.sequences(); ++sequence) {
    const int64_t queries = table.offsets[sequence + 1] - table.offsets[sequence];
    if (queries > 0 && table.lengths[sequence] > 0) {
      ExpectSequence(evaluation, table, sequence);
    } else if (queries > 0) {
      ExpectInexact(evaluation.expect, 0,
                    {table.offsets[sequence] * per_token, queries * per_token},
                    [](int64_t) { return kUnspecified; });
    }
  }
}

// At most, since the lengths are values.
double PagedFlops(const Call& call) {
  return 4.0 * call.inputs[0].elements() * call.inputs[5].shape[1] * call.inputs[1].shape[1];
}

}  // namespace

Operator PagedAttentionOp() {
  return {.name = "paged_attention",
          .summary =
              "`attention` on a ragged batch, aligned bottom-right. Sequence `b` has the tokens of "
              "`q` `[T,H,D]` from `q_offsets[b]` to `q_offsets[b+1]`, and `kv_lengths[b]` keys on "
              "the pages `page_table[b]` of the caches `[pages,page_size,Hkv,D]`. Those three are "
              "int32. In generated caches, unused slots hold NaN.",
          .inputs = {{"q"},
                     {.name = "k_cache", .is_tailored = true},
                     {.name = "v_cache", .is_tailored = true},
                     {"q_offsets", InputSpec::kInt32},
                     {"kv_lengths", InputSpec::kInt32},
                     {"page_table", InputSpec::kInt32}},
          .outputs = {"out"},
          .attrs = {{"scale", AttrSpec::kReal, std::nullopt, "1/√D"},
                    {"causal", AttrSpec::kBool, int64_t{1}}},
          .dtypes = FloatDTypes(),
          .bound = "That of `attention`, for each sequence.",
          .infer = InferPagedAttention,
          .check_values = CheckPageTable,
          .tailor = WithNanInUnusedSlots,
          .reference = PagedAttentionReference,
          .large = PagedAttentionLarge,
          .dims = {{"B", "sequences"},
                   {"H", "heads"},
                   {"Hkv", "key heads"},
                   {"D", "the head size"},
                   {"Lq", "the most queries of a sequence"},
                   {"Lk", "the most keys"},
                   {"page_size", "keys on a page"}},
          .space = PagedAttentionSpace,
          .flops = PagedFlops};
}

}  // namespace assay::ops
