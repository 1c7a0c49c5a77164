// Flash-style attention: a warp for each query, tiles of 32 keys in shared memory, and an online
// softmax. As in FlashAttention, P is rounded to the input type for P.V but not for its row sum.
#include "common.cuh"

namespace {

constexpr int kQueries = 8;  // And warps, in a block.
constexpr int kKeys = 32;
constexpr int kMaxDepth = 128;
constexpr int kThreads = kQueries * 32;

struct Problem {
  int64_t group;  // Query heads for each key head.
  int queries, keys, depth, value_depth;
  float scale;
  bool causal;
};

#ifdef EXP2
constexpr double kScoreUnit = 1.4426950408889634;
__device__ float Exp(float x) { return exp2f(x); }
#else
constexpr double kScoreUnit = 1;
__device__ float Exp(float x) { return __expf(x); }
#endif

template <typename T>
__global__ void Attention(const T* q, const T* k, const T* v, T* out, Problem p) {
  __shared__ float q_tile[kQueries][kMaxDepth];
  __shared__ float k_tile[kKeys][kMaxDepth + 1];
  __shared__ float v_tile[kKeys][kMaxDepth];

  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  const int64_t blocks_per_head = CeilDiv(p.queries, kQueries);
  const int64_t head = blockIdx.x / blocks_per_head;  // Counts through the batch.
  const int first_query = static_cast<int>(blockIdx.x % blocks_per_head) * kQueries;
  const int last_query = min(first_query + kQueries, p.queries) - 1;
  const int query = first_query + warp;
  const bool live = query < p.queries;
  k += head / p.group * p.keys * p.depth;
  v += head / p.group * p.keys * p.value_depth;

  for (int d = lane; d < p.depth; d += 32) {
    q_tile[warp][d] = live ? static_cast<float>(q[(head * p.queries + query) * p.depth + d]) : 0.0F;
  }

#ifdef FAULT_CAUSAL_LAST_TILE
  // One short, which loses a tile only when the last query is that tile's first key.
  const int key_end = p.causal ? min(p.keys, max(last_query, 1)) : p.keys;
#else
  const int key_end = p.causal ? min(p.keys, last_query + 1) : p.keys;
#endif

  float peak = -INFINITY;
  float sum = 0;
  float acc[kMaxDepth / 32] = {};
  for (int first_key = 0; first_key < key_end; first_key += kKeys) {
    __syncthreads();
    for (int j = warp; j < kKeys; j += kQueries) {
      const int64_t key = first_key + j;
      for (int d = lane; d < kMaxDepth; d += 32) {
        const bool in_k = key < p.keys && d < p.depth;
        const bool in_v = key < p.keys && d < p.value_depth;
        k_tile[j][d] = in_k ? static_cast<float>(k[key * p.depth + d]) : 0.0F;
        v_tile[j][d] = in_v ? static_cast<float>(v[key * p.value_depth + d]) : 0.0F;
      }
    }
    __syncthreads();

    // A tile that is all masked is skipped. The whole warp decides alike.
#ifdef FAULT_CAUSAL_TILE_EDGE
    if (p.causal && first_key > 0 && first_key >= query) continue;
#else
    if (p.causal && first_key > query) continue;
#endif

    float dot = 0;
    for (int d = 0; d < p.depth; ++d) dot = fmaf(q_tile[warp][d], k_tile[lane][d], dot);
    const int key = first_key + lane;
    const bool seen = key < p.keys && (!p.causal || key <= query);
    const float score = seen ? __fmul_rn(dot, p.scale) : -INFINITY;

    const float next_peak = fmaxf(peak, WarpMax(score));
    const float rescale = Exp(peak - next_peak);
    const float weight = Exp(score - next_peak);
    peak = next_peak;
    sum = sum * rescale + WarpSum(weight);
#ifndef FAULT_NO_RESCALE
#pragma unroll
    for (int i = 0; i < kMaxDepth / 32; ++i) acc[i] *= rescale;
#endif
    const float rounded = T(weight);
    for (int j = 0; j < kKeys; ++j) {
      const float factor = __shfl_sync(kAllLanes, rounded, j);
#pragma unroll
      for (int i = 0; i < kMaxDepth / 32; ++i) {
        acc[i] = fmaf(factor, v_tile[j][i * 32 + lane], acc[i]);
      }
    }
  }

  if (!live) return;
  const float inverse = 1.0F / sum;
#pragma unroll
  for (int i = 0; i < kMaxDepth / 32; ++i) {
    const int d = i * 32 + lane;
    if (d < p.value_depth)
      out[(head * p.queries + query) * p.value_depth + d] = T(acc[i] * inverse);
  }
}

template <typename T>
AssayStatus Launch(const AssayCall* call) {
  if (assay_numel(&call->outputs[0]) == 0) return ASSAY_OK;
  if (!InputsAreContiguous(call)) return Unsupported(call, "contiguous inputs");
  const int64_t* q = call->inputs[0].shape;
  const int64_t* v = call->inputs[2].shape;
  if (q[3] > kMaxDepth || v[3] > kMaxDepth) return Unsupported(call, "head sizes up to 128");
  const int64_t blocks = q[0] * q[1] * CeilDiv(q[2], kQueries);
  if (std::max({blocks, q[2], v[2]}) > 1 << 30) return Unsupported(call, "32-bit sizes");
  const Problem p = {q[1] / v[1],
                     static_cast<int>(q[2]),
                     static_cast<int>(v[2]),
                     static_cast<int>(q[3]),
                     static_cast<int>(v[3]),
                     static_cast<float>(assay::FloatAttr(call, "scale") * kScoreUnit),
                     assay::IntAttr(call, "causal") != 0};
  Attention<T><<<static_cast<unsigned>(blocks), kThreads, 0, StreamOf(call)>>>(
      In<T>(call), In<T>(call, 1), In<T>(call, 2), Out<T>(call), p);
  return Launched(call);
}

}  // namespace

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  return assay::Dispatch<Narrow>(call, call->inputs[0].dtype,
                                 [&]<typename T>() { return Launch<T>(call); });
}
