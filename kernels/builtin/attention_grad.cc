// attention_grad. A first pass sums up each query's softmax. Each gradient then computes the
// weights again, so that it needs no room for them and no atomics.
#include <initializer_list>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scores.h"
#include "kernels/builtin/vectors.h"

namespace assay::builtin {
namespace {

// What the workspace holds for each query.
template <typename C>
struct QuerySummary {
  C greatest;
  C total;
  C mean;  // Of the gradients of its weights, under those weights.
};

template <typename T>
struct AttentionInputs {
  using C = Compute<T>;

  explicit AttentionInputs(const AssayCall* call)
      : q(call->inputs[0]),
        k(call->inputs[1]),
        v(call->inputs[2]),
        grad_out(call->inputs[3]),
        band(Mask(call).For(q.shape[2], k.shape[2])),
        scoring(call),
        sharing(q.shape[1] / Max<int64_t>(k.shape[1], 1)),
        summaries(static_cast<QuerySummary<C>*>(call->workspace)) {}

  // A tile of one head's queries, and a tile of its keys.
  struct Block {
    int64_t batch, head, query, key;
    int queries, keys;
  };

  ASSAY_HOST_DEVICE Lanes SeenBy(const Block& at, int row) const {
    return band.KeysOf(at.query + row, 1).InTile(at.key);
  }

  ASSAY_HOST_DEVICE QuerySummary<C>& SummaryOf(const Block& at, int row) const {
    return summaries[(at.batch * q.shape[1] + at.head) * q.shape[2] + at.query + row];
  }

  ASSAY_HOST_DEVICE Vectors<T> AtQueries(const View<const T>& tensor, const Block& at) const {
    return {tensor, at.batch, at.head, at.query, at.queries};
  }

  ASSAY_HOST_DEVICE Vectors<T> AtKeys(const View<const T>& tensor, const Block& at) const {
    return {tensor, at.batch, at.head / sharing, at.key, at.keys};
  }

  ASSAY_HOST_DEVICE void FindScores(const Block& at, Tile<C>& scores) const {
    DotProducts(AtQueries(q, at), AtKeys(k, at), scores);
    Tile<C>::ForEachRow(at.queries,
                        [&](int row) { scoring.Apply(scores.at[row], SeenBy(at, row)); });
  }

  ASSAY_HOST_DEVICE void FindWeightGrads(const Block& at, Tile<C>& grads) const {
    DotProducts(AtQueries(grad_out, at), AtKeys(v, at), grads);
  }

  View<const T> q;
  View<const T> k;
  View<const T> v;
  View<const T> grad_out;
  Band band;
  Scoring<C> scoring;
  int64_t sharing;  // Heads for each key head.
  QuerySummary<C>* summaries;
};

template <typename T>
void SummarizeQueries(const AssayCall* call, const AttentionInputs<T>& in) {
  using C = Compute<T>;
  using Block = AttentionInputs<T>::Block;
  const int64_t tiles = TilesIn(in.band.queries);
  ForEach(call, in.q.Size(0, 2) * tiles, [=] ASSAY_BODY(int64_t index) {
    Block at;
    at.batch = index / tiles / in.q.shape[1];
    at.head = index / tiles % in.q.shape[1];
    at.query = index % tiles * kTile;
    at.queries = PartOfTile(at.query, in.band.queries);
    OnlineSoftmax<C> softmax[kTile];
    C sums[kTile] = {};
    const Positions seen = in.band.KeysOf(at.query, at.queries);
    for (at.key = seen.begin; at.key < seen.end; at.key += kTile) {
      at.keys = PartOfTile(at.key, seen.end);
      Tile<C> weights, grads;
      in.FindScores(at, weights);
      in.FindWeightGrads(at, grads);
      Tile<C>::ForEachRow(at.queries, [&](int row) {
        const Lanes lanes = in.SeenBy(at, row);
        if (lanes.IsEmpty()) return;
        const C shrink = softmax[row].Add(weights.at[row], lanes);
        C added = 0;
        lanes.ForEach([&](int i) { added += weights.at[row][i] * grads.at[row][i]; });
        sums[row] = sums[row] * shrink + added;
      });
    }
    Tile<C>::ForEachRow(at.queries, [&](int row) {
      const auto [greatest, total] = softmax[row];
      in.SummaryOf(at, row) = {greatest, total, sums[row] / total};
    });
  });
}

// The position of each gradient among the outputs.
enum class GradOf { kQueries, kKeys, kValues };

// Computes a tile of the rows of one gradient, or a slice of it if they are wide. One kernel serves
// all three, to save compile time.
template <typename T>
class AttentionGradSlice {
 public:
  AttentionGradSlice(const AssayCall* call, GradOf target)
      : in_(call),
        out_(call->outputs[static_cast<int>(target)]),
        target_(target),
        slices_(VectorSums<C>::SlicesIn(out_.shape[3])),
        tiles_(TilesIn(out_.shape[2])) {}

  int64_t Count() const { return out_.Size(0, 2) * tiles_ * slices_; }

  ASSAY_HOST_DEVICE void operator()(int64_t index) const {
    const int64_t batch = index / slices_ / tiles_ / out_.shape[1];
    const int64_t own_head = index / slices_ / tiles_ % out_.shape[1];
    const int64_t first = index / slices_ % tiles_ * kTile;
    const int rows = PartOfTile(first, out_.shape[2]);
    // A query sums over keys. A key sums over the queries of every head that shares it.
    const int64_t heads = ByQuery() ? 1 : in_.sharing;
    const Positions others = PartnersOf(first, rows);
    VectorSums<C> sums(rows, index % slices_, out_.shape[3]);
    for (int64_t head = own_head * heads; head < (own_head + 1) * heads; ++head) {
      for (int64_t other = others.begin; other < others.end; other += kTile) {
        const int count = PartOfTile(other, others.end);
        const Block at = ByQuery() ? Block{batch, head, first, other, rows, count}
                                   : Block{batch, head, other, first, count, rows};
        Tile<C> factors;
        FindFactors(at, factors);
        sums.Add(factors, TermsAt(at),
                 [&](int row) { return PartnersOf(first + row, 1).InTile(other); });
      }
    }
    sums.Store(&out_(batch, own_head, first, 0), out_.strides[2]);
  }

 private:
  using C = Compute<T>;
  using Block = AttentionInputs<T>::Block;

  ASSAY_HOST_DEVICE bool ByQuery() const { return target_ == GradOf::kQueries; }

  ASSAY_HOST_DEVICE Positions PartnersOf(int64_t first, int count) const {
    return ByQuery() ? in_.band.KeysOf(first, count) : in_.band.QueriesOf(first, count);
  }

  ASSAY_HOST_DEVICE Vectors<T> TermsAt(const Block& at) const {
    if (ByQuery()) return in_.AtKeys(in_.k, at);
    return in_.AtQueries(target_ == GradOf::kKeys ? in_.q : in_.grad_out, at);
  }

  // The weights for grad_v, else the gradients of the products, with the rows of this gradient.
  // Where the mask hides a key, they may be anything.
  ASSAY_HOST_DEVICE void FindFactors(const Block& at, Tile<C>& factors) const {
    const bool plain = target_ == GradOf::kValues;
    Tile<C> scores, grads;
    in_.FindScores(at, scores);
    if (!plain) in_.FindWeightGrads(at, grads);
    Tile<C>::ForEachRow(at.queries, [&](int row) {
      const QuerySummary<C> query = in_.SummaryOf(at, row);
      C(&line)[kTile] = factors.at[row];
      for (int i = 0; i < kTile; ++i)
        line[i] = Exp(scores.at[row][i] - query.greatest) / query.total;
      if (plain) return;
      for (int i = 0; i < kTile; ++i) {
        line[i] *= (grads.at[row][i] - query.mean) * in_.scoring.Slope(scores.at[row][i]);
      }
    });
    if (ByQuery()) return;
    // The scores are no longer needed, so their tile holds the copy that a transposition needs.
    Tile<C>::ForEachRow(at.queries,
                        [&](int row) { scores.LoadRow(row, factors.at[row], kTile, 1); });
    factors.LoadTransposed(scores, at.keys, at.queries);
  }

  AttentionInputs<T> in_;
  View<T> out_;
  GradOf target_;
  int64_t slices_;
  int64_t tiles_;
};

AssayStatus AttentionGrad(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() {
    SummarizeQueries(call, AttentionInputs<T>(call));
    for (const GradOf target : {GradOf::kQueries, GradOf::kKeys, GradOf::kValues}) {
      const AttentionGradSlice<T> slice(call, target);
      ForEach(call, slice.Count(), slice);
    }
    return ASSAY_OK;
  });
}

size_t AttentionGradWorkspace(const AssayCall* call) {
  const DLTensor& q = call->inputs[0];
  const size_t each =
      Is<double>(q.dtype) ? sizeof(QuerySummary<double>) : sizeof(QuerySummary<float>);
  return q.shape[0] * q.shape[1] * q.shape[2] * each;
}

}  // namespace

ASSAY_BUILTIN(attention_grad, LikeInput, AttentionGrad)
ASSAY_BUILTIN_WORKSPACE(attention_grad, AttentionGradWorkspace)

}  // namespace assay::builtin
