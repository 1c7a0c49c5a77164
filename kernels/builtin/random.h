// The launch that fills a tensor with random draws.
#ifndef ASSAY_KERNELS_BUILTIN_RANDOM_H_
#define ASSAY_KERNELS_BUILTIN_RANDOM_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/launch/pack.h"
#include "kernels/builtin/random_words.h"

namespace assay::builtin {

// Fills the output in row-major order, so its values do not depend on its strides or alignment.
// `draw(index, words)` makes Pack<T> number `index` from Draw::kWords random words.
template <typename T, typename Draw>
void FillWithDraws(const AssayCall* call, const Draw& draw) {
  constexpr int kLanes = Pack<T>::kLanes;
  const Walk<1> walk = WalkOver(call->outputs[0], kAllAxes, call->outputs[0]);
  const AssayRng* rng = call->rng;
  T* out = Output<T>(call, 0);

  const bool packed = walk.IsDense() && IsPackAligned(out);
  const int64_t batches = packed ? walk.size() / (kBatchPacks * kLanes) : 0;
  ForEach(call, batches, [=] ASSAY_BODY(int64_t batch) {
    uint32_t words[kBatchPacks * Draw::kWords];
    DrawWords(*rng, batch, words);
    for (int i = 0; i < kBatchPacks; ++i) {
      const int64_t index = batch * kBatchPacks + i;
      StorePack(out + index * kLanes, draw(index, words + i * Draw::kWords));
    }
  });

  const int64_t done = batches * kBatchPacks;
  ForEach(call, (walk.size() + kLanes - 1) / kLanes - done, [=] ASSAY_BODY(int64_t i) {
    uint32_t words[Draw::kWords];
    DrawWords(*rng, done + i, words);
    const Pack<T> pack = draw(done + i, words);
    const int64_t first = (done + i) * kLanes;
    ASSAY_NO_UNROLL
    for (int lane = 0; lane < kLanes && first + lane < walk.size(); ++lane) {
      out[walk.At(first + lane)[0]] = pack.lanes[lane];
    }
  });
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_RANDOM_H_
