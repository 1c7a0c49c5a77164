#include "server/kernel_tests/plan/problem_set.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "server/ops/registry.h"

namespace assay::kernel_tests {
namespace {

// Both ends, and the lengths at which vector, warp and block code changes its path.
std::vector<int64_t> SweptSizes(int64_t min, int64_t max) {
  std::set<int64_t> sizes = {min, max, 1, 2, 3, 5, 100, 1000};
  for (const int64_t width : {8, 16, 32, 64, 128, 256, 1024, 4096, 1 << 16, 1 << 20}) {
    sizes.insert({width - 1, width, width + 1});
  }
  return {sizes.lower_bound(min), sizes.upper_bound(max)};
}

absl::StatusOr<std::shared_ptr<const Problem>> Shared(absl::StatusOr<Problem> problem) {
  if (!problem.ok()) return problem.status();
  return std::make_shared<const Problem>(*std::move(problem));
}

bool HasDType(const ops::Operator& op, DType dtype) {
  return std::ranges::find(op.dtypes, dtype) != op.dtypes.end();
}

}  // namespace

bool IsSwept(const TestContext& context) {
  if (context.op == nullptr || context.test.has_inputs()) return false;
  return context.op->variadic || !context.op->inputs.empty() || !context.attrs.contains("shape");
}

absl::StatusOr<ProblemSet> ProblemSet::Make(const TestContext& context, DType dtype,
                                            bool with_large, int64_t max_size) {
  ProblemSet set(context, dtype);
  ASSAY_RETURN_IF_ERROR(IsSwept(context) ? set.ExpandSweep(with_large) : set.ExpandDims(max_size));
  return set;
}

// With `grad`, the dtypes that have no gradient, such as integers, run the forward call alone.
bool ProblemSet::HasGradients() const {
  const ops::Operator* op = context_->op;
  if (!context_->test.grad()) return false;
  if (op == nullptr || op->gradient.empty()) return IsInexact(dtype_);
  return HasDType(*ops::FindOperator(op->gradient), dtype_);
}

absl::Status ProblemSet::ExpandSweep(bool with_large) {
  const ops::Operator& op = *context_->op;
  if (!HasDType(op, dtype_)) {
    return InvalidArgument("dtypes: {} does not take {}", op.name, Name(dtype_));
  }
  absl::StatusOr<std::vector<ops::Variant>> variants =
      ops::Sweep(op, dtype_, context_->attrs, with_large);
  if (!variants.ok()) return InvalidArgument("attrs: {}", Message(variants.status()));
  for (ops::Variant& variant : *variants) {
    ASSAY_ASSIGN_OR_RETURN(auto problem,
                           Shared(ProblemFromSweep(*context_, dtype_, std::move(variant))));
    kept_.push_back(problem);
    if (!HasGradients()) continue;
    // An error only drops the gradient case: some inputs of a sweep are too large for central
    // differences.
    if (auto gradient = Shared(GradientOf(*context_, problem)); gradient.ok()) {
      kept_.push_back(*std::move(gradient));
    }
  }
  size_ = std::ssize(kept_);
  return absl::OkStatus();
}

absl::Status ProblemSet::ExpandDims(int64_t max_size) {
  size_ = HasGradients() ? 2 : 1;
  for (const v1::Dim& dim : context_->test.dims()) {
    dim_sizes_.push_back(dim.has_sweep() ? SweptSizes(dim.sweep().min(), dim.sweep().max())
                                         : std::vector(dim.sizes().begin(), dim.sizes().end()));
    if (__builtin_mul_overflow(size_, std::ssize(dim_sizes_.back()), &size_) || size_ > max_size) {
      return ResourceExhausted("dims: they give more cases than max_cases_per_job, {}",
                               Grouped(max_size));
    }
  }
  constexpr int64_t kMostKept = 256;
  if (size_ > kMostKept) return absl::OkStatus();
  std::vector<std::shared_ptr<const Problem>> problems(size_);
  for (int64_t i = 0; i < size_; ++i) {
    ASSAY_ASSIGN_OR_RETURN(problems[i], Get(i));
  }
  kept_ = std::move(problems);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Problem>> ProblemSet::Get(int64_t index) const {
  if (!kept_.empty()) return kept_[index];
  const bool is_gradient = HasGradients() && index % 2 == 1;
  if (HasGradients()) index /= 2;
  DimSizes dims;
  for (size_t i = dim_sizes_.size(); i-- > 0;) {
    const std::vector<int64_t>& sizes = dim_sizes_[i];
    dims[context_->test.dims(static_cast<int>(i)).name()] = sizes[index % std::ssize(sizes)];
    index /= std::ssize(sizes);
  }
  ASSAY_ASSIGN_OR_RETURN(auto problem,
                         Shared(ProblemFromInputs(*context_, dtype_, std::move(dims))));
  if (!is_gradient) return problem;
  if (problem->refusal.ok()) return Shared(GradientOf(*context_, std::move(problem)));
  // The backward call is refused like the forward one, but its cases need names of their own.
  Problem gradient = *problem;
  gradient.forward = std::move(problem);
  return Shared(std::move(gradient));
}

}  // namespace assay::kernel_tests
