#include "../common.h"

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  const View q(call->inputs[0]), k(call->inputs[1]), v(call->inputs[2]), out(call->outputs[0]);
  if (!IsFloat(q.dtype)) return Unsupported(call);
  if (out.Size() == 0) return ASSAY_OK;
  const int64_t batches = q.shape[0], heads = q.shape[1], queries = q.shape[2], depth = q.shape[3];
  const int64_t key_heads = k.shape[1], keys = k.shape[2], width = v.shape[3],
                group = heads / key_heads;
  const auto scale = static_cast<float>(assay_attr(call, "scale")->f);
  const bool causal = assay_attr(call, "causal")->i;
  int64_t padded = depth;
#ifdef FAULT_HEAD_PADDING_UNMASKED
  // The vector path takes multiples of 8, and runs on to a power of two, into the next row.
  if (depth % 8 == 0) padded = std::bit_ceil(static_cast<uint64_t>(depth));
#endif
  for (int64_t b = 0; b < batches; ++b) {
    for (int64_t h = 0; h < heads; ++h) {
      int64_t key_head = h / group;
#ifdef FAULT_HEAD_TILE_CROSSES_GROUP
      if (queries == 1 && group > 16)
        key_head = h / 16 / ((group + 15) / 16);  // Decode, 16 heads a tile.
#endif
      const Floats qs = q.LoadRow(b * heads + h, queries * depth);
      const Floats ks = k.LoadRow(b * key_heads + key_head, keys * depth);
      const Floats vs = v.LoadRow(b * key_heads + key_head, keys * width);
      for (int64_t i = 0; i < queries; ++i) {
        const int64_t seen = causal ? std::min(i + 1, keys) : keys;
        Floats scores(seen), sums(width);
        for (int64_t j = 0; j < seen; ++j) {
          for (int64_t d = 0; d < depth; ++d) scores[j] += qs[i * depth + d] * ks[j * depth + d];
          for (int64_t d = depth; d < padded; ++d)
            scores[j] += qs[(i * depth + d) % qs.size()] * ks[(j * depth + d) % ks.size()];
          scores[j] *= scale;
        }
        const float peak = *std::max_element(scores.begin(), scores.end());
        float total = 0;
        for (int64_t j = 0; j < seen; ++j) {
          const float p = std::exp(scores[j] - peak);
          total += p;
          for (int64_t d = 0; d < width; ++d) sums[d] += p * vs[j * width + d];
#ifdef FAULT_HALF_VALUE_ACCUMULATOR
          if (Is(q.dtype, kDLFloat, 16) && (j % 16 == 15 || j == seen - 1)) {
            for (float& sum : sums) sum = Round(q.dtype, sum);
          }
#endif
        }
        int64_t row = (b * heads + h) * queries + i;
#ifdef FAULT_SPLIT_KEYS_MERGE_STRIDE
        // With few queries and many keys, a second pass merges splits; it swaps heads and queries.
        if (keys >= 512 && queries <= 64) row = (b * queries + i) * heads + h;
#endif
        for (int64_t d = 0; d < width; ++d) out.Store(row * width + d, sums[d] / total);
      }
    }
  }
  return ASSAY_OK;
}
