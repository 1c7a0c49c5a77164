// attention and paged_attention, with an online softmax, so that they need no room for the scores.
#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scores.h"
#include "kernels/builtin/sequences.h"
#include "kernels/builtin/vectors.h"

namespace assay::builtin {
namespace {

// A tensor with the axes that Sequences addresses.
template <typename T>
View<T> HeadsFirst(const DLTensor& tensor, bool paged) {
  View<T> view(tensor);
  if (!paged) return view;
  // A cache is [page, position, head, element]. Queries and outputs lack the first of those.
  constexpr int kOrder[] = {0, 2, 1, 3};
  for (int axis = 0; axis < 4; ++axis) {
    view.shape[axis] = BroadcastLength(tensor, kOrder[axis], 4);
    view.strides[axis] = BroadcastStride(tensor, kOrder[axis], 4);
  }
  view.rank = 4;
  return view;
}

// Computes the output of a tile of queries, or a slice of it if the values are wide.
template <typename T>
class AttentionSlice {
 public:
  AttentionSlice(const AssayCall* call, bool paged)
      : q_(HeadsFirst<const T>(call->inputs[0], paged)),
        k_(HeadsFirst<const T>(call->inputs[1], paged)),
        v_(HeadsFirst<const T>(call->inputs[2], paged)),
        out_(HeadsFirst<T>(call->outputs[0], paged)),
        sequences_(paged ? Sequences::Paged(call)
                         : Sequences::Dense(call->inputs[0], call->inputs[1])),
        mask_(call, paged ? "bottom_right" : "top_left"),
        scoring_(call),
        slices_(VectorSums<C>::SlicesIn(out_.shape[3])) {}

  int64_t Count() const { return sequences_.Tiles() * q_.shape[1] * slices_; }

  ASSAY_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t head = index / slices_ % q_.shape[1];
    const QueryTile tile = sequences_.TileAt(index / slices_ / q_.shape[1]);
    if (tile.rows == 0) return;
    const Vectors<T> queries(q_, tile.slot.block, head, tile.slot.position, tile.rows);
    const Band band = mask_.For(tile.queries, tile.keys);
    const Positions seen = band.KeysOf(tile.first, tile.rows);
    VectorSums<C> sums(tile.rows, index % slices_, out_.shape[3]);
    OnlineSoftmax<C> softmax[kTile];
    for (int64_t key = seen.begin; key < seen.end; key += kTile) {
      Vectors<T> keys(k_, PartOfTile(key, seen.end)), values(v_, keys.count);
      Locate(tile.sequence, head, key, keys, values);
      const auto seen_by = [&](int row) { return band.KeysOf(tile.first + row, 1).InTile(key); };
      Tile<C> weights;
      DotProducts(queries, keys, weights);
      Tile<C>::ForEachRow(tile.rows, [&](int row) {
        if (seen_by(row).IsEmpty()) return;
        scoring_.Apply(weights.at[row], seen_by(row));
        const C shrink = softmax[row].Add(weights.at[row], seen_by(row));
        sums.ChangeRow(row, [=](C sum) { return sum * shrink; });
      });
      sums.Add(weights, values, seen_by);
    }
    Tile<C>::ForEachRow(tile.rows, [&](int row) {
      const C total = softmax[row].total;
      if (total != 0) sums.ChangeRow(row, [=](C sum) { return sum / total; });
    });
    sums.Store(&out_(tile.slot.block, head, tile.slot.position, 0), out_.strides[2]);
  }

 private:
  using C = Compute<T>;

  ASSAY_HOST_DEVICE void Locate(int64_t sequence, int64_t head, int64_t first, Vectors<T>& keys,
                                Vectors<T>& values) const {
    const int64_t key_head = head / (q_.shape[1] / k_.shape[1]);
    Lanes{0, keys.count}.ForEach([&](int i) {
      const Slot slot = sequences_.SlotOfKey(sequence, first + i);
      keys.Place(i, k_, slot.block, key_head, slot.position);
      values.Place(i, v_, slot.block, key_head, slot.position);
    });
  }

  View<const T> q_;
  View<const T> k_;
  View<const T> v_;
  View<T> out_;
  Sequences sequences_;
  Mask mask_;
  Scoring<C> scoring_;
  int64_t slices_;
};

template <bool kPaged>
AssayStatus Attention(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    const AttentionSlice<T> slice(call, kPaged);
    ForEach(call, slice.Count(), slice);
    return ASSAY_OK;
  });
}

AssayTensorType AttentionType(const AssayCall* call, size_t /*index*/) {
  AssayTensorType type = LikeInput(call, 0);
  type.shape[type.ndim - 1] = call->inputs[2].shape[3];
  return type;
}

}  // namespace

ASSAY_BUILTIN(attention, AttentionType, Attention<false>)
ASSAY_BUILTIN(paged_attention, AttentionType, Attention<true>)

}  // namespace assay::builtin
