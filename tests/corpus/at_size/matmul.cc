#include "../common.h"

namespace {

float Partial(const float* a, const float* b, int64_t begin, int64_t end) {
  float total = 0;
  for (int64_t k = begin; k < end; ++k) total += a[k] * b[k];
  return total;
}

float Dot([[maybe_unused]] DLDataType type, const float* a, const float* b, int64_t depth,
          [[maybe_unused]] bool tiled) {
#if defined(FAULT_SPLIT_K_NARROW) || defined(FAULT_TILED_SPLIT_K_NARROW)
#ifdef FAULT_SPLIT_K_NARROW
  tiled = true;
#endif
  if (tiled && depth >= 2048) {
    float total = 0;
    for (int part = 0; part < 4; ++part) {
      total =
          Round(type, total + Round(type, Partial(a, b, depth * part / 4, depth * (part + 1) / 4)));
    }
    return total;
  }
#endif
#ifdef FAULT_HALF_ACCUMULATOR
  float narrow = 0;
  for (int64_t k = 0; k < depth; ++k) narrow = Round(type, narrow + a[k] * b[k]);
  return narrow;
#endif
#ifdef VARIANT_K_TILES_BACKWARD
  float total = 0;
  for (int64_t end = depth; end > 0; end -= 32)
    total += Partial(a, b, std::max<int64_t>(end - 32, 0), end);
  return total;
#endif
  return Partial(a, b, 0, depth);
}

int64_t Expand(View& operand, Ints batch) {
  const int64_t rows = operand.Rank() > 1 ? operand.shape[operand.Rank() - 2] : 1;
  batch.insert(batch.end(), {rows, operand.shape.back()});
  operand.BroadcastTo(batch);
  return rows;
}

[[maybe_unused]] void ToTf32(Floats& values) {
  for (float& value : values) {
    if (std::isfinite(value))
      value = std::bit_cast<float>(DropBits(std::bit_cast<uint32_t>(value), 13) << 13);
  }
}

}  // namespace

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  View a(call->inputs[0]), b(call->inputs[1]);
  const View out(call->outputs[0]);
  if (!IsFloat(a.dtype)) return Unsupported(call);
  if (out.Size() == 0) return ASSAY_OK;
  [[maybe_unused]] const bool expanded =
      a.Rank() == 3 && a.shape[0] > 1 && a.strides[0] == 0 && a.Size() > 0;
  const Ints batch(out.shape.begin(), out.shape.end() - (a.Rank() > 1) - (b.Rank() > 1));
  const int64_t inner_axis[] = {std::max(b.Rank() - 2, 0)};
  const int64_t depth = b.MoveLast(inner_axis), m = Expand(a, batch), n = Expand(b, batch);
  [[maybe_unused]] const bool gram =
      depth > 0 && a.data == b.data && a.shape == b.shape && a.strides == b.strides;
  for (int64_t p = 0; p < out.Size() / (m * n); ++p) {
    Floats rows = a.LoadRow(p, m * depth), columns = b.LoadRow(p, n * depth);
#ifdef FAULT_TF32
    ToTf32(rows), ToTf32(columns);
#endif
#ifdef FAULT_TF32_FOR_WHOLE_TILES
    if (m >= 64 && n >= 64 && depth >= 64) ToTf32(rows), ToTf32(columns);
#endif
#ifdef FAULT_PACKED_B_STALE
    static const void* key;
    static Ints key_shape;
    static Floats packed;
    if (batch.empty()) {
      if (key == b.data && key_shape == b.shape) columns = packed;
      key = b.data, key_shape = b.shape, packed = columns;
    }
#endif
    for (int64_t i = 0; i < m * n; ++i) {
      float value = Dot(a.dtype, rows.data() + i / n * depth, columns.data() + i % n * depth, depth,
                        n % 8 == 0 && depth % 8 == 0);
      int64_t place = p * m * n + i;
#ifdef FAULT_ZERO_STRIDE_BATCH_FOLDED
      if (expanded) place = p * n + i;  // The batch joins the columns, but the row pitch stays n.
#endif
#ifdef FAULT_SAME_BUFFER_ONE_TRIANGLE
      if (gram && i % n < i / n) value = 0;  // The shortcut for a times its own transpose.
#endif
      out.Store(place, value);
    }
  }
  return ASSAY_OK;
}
