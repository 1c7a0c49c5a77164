// The probabilities of attention, with their errors.
#ifndef ASSAY_SERVER_OPS_ERROR_ATTENTION_WEIGHTS_H_
#define ASSAY_SERVER_OPS_ERROR_ATTENTION_WEIGHTS_H_

#include <vector>

#include "server/ops/error/attention.h"
#include "server/ops/error/dot_products.h"

namespace assay::ops {

// What all blocks of a call share.
struct AttentionInputs {
  explicit AttentionInputs(const Evaluation& evaluation);

  ErrorModel model;
  AttentionSizes sizes;
  AttentionMask mask;
  double scale;
  double softcap;
  Rows q;
  Rows k;
  Rows v;
  double value_mean;
  // The root mean square.
  double value_size;
  bool skips_masked;
};

// For a block of the queries that share a key head. It keeps its memory for the next.
class AttentionWeights {
 public:
  static constexpr int64_t kKeyBlock = 256;

  // The probabilities of one query.
  struct Row {
    int64_t seen;
    // The relative error of their sum.
    Inexact sum = {1, kAnything};
    // Many keys share the weight, so their values average out, and the likely bound holds.
    bool is_spread = false;
    // For such a row, the roots of the sums of squares of the probabilities and of their errors.
    double norm = 0;
    double error_norm = 0;
  };

  // The scale is rounded, and may be applied to q, to k or to both before the product.
  explicit AttentionWeights(const AttentionInputs& in)
      : in_(in), model_(in.model), products_(model_, in.q, in.k, /*roundings=*/5) {}

  // `queries` count over the batch, head and query axes, and `key_head` over the first two.
  void Compute(Run queries, int64_t key_head);

  // Those that any query of the block needs, from the first on.
  int64_t keys = 0;
  std::vector<Row> rows;
  // For each query and key. The errors leave out that of the sum.
  std::vector<double> weights;
  std::vector<double> errors;
  // Only with a cap: the derivative of each capped score.
  std::vector<Inexact> slopes;

 private:
  void Score(Run queries, int64_t key_head);
  // Turns a row of dot products and their errors into probabilities and their errors.
  Row Weigh(int64_t row, Run keys_seen);
  void ScaleAndCap(int64_t first, int64_t count);
  // `row_errors` start as those of the exponents, to each of which `shared` is added.
  void ToErrorsOfWeights(const double* row_weights, double* row_errors, int64_t count,
                         double shared) const;

  const AttentionInputs& in_;
  const ErrorModel& model_;
  DotProducts products_;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_ERROR_ATTENTION_WEIGHTS_H_
