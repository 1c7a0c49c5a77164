#include "server/kernel_tests/plan/problem_set.h"

#include <algorithm>
#include <bit>
#include <set>

#include "base/text.h"
#include "server/ops/registry.h"
#include "server/ops/sweep/sweep.h"
#include "server/workload/selection.h"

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

std::vector<int64_t> SizesOfDim(const v1::Dim& dim) {
  if (dim.has_sweep()) return SweptSizes(dim.sweep().min(), dim.sweep().max());
  return {dim.sizes().begin(), dim.sizes().end()};
}

// Within a sweep, every order of magnitude is as likely as another.
int64_t DrawnSize(const v1::Dim& dim, uint64_t bits) {
  if (!dim.has_sweep()) return dim.sizes(static_cast<int>(bits % dim.sizes_size()));
  const uint64_t span = dim.sweep().max() - dim.sweep().min();
  const uint64_t most = span >> bits % std::max<uint64_t>(std::bit_width(span), 1);
  return dim.sweep().min() + static_cast<int64_t>((bits >> 8) % (most + 1));
}

// Whether all of the test's code can say which attributes it knows.
bool IsAllPython(const v1::KernelTest& test) {
  return !test.kernels().empty() && std::ranges::all_of(test.kernels(), IsPython) &&
         (!test.has_reference() || IsPython(test.reference()));
}

absl::StatusOr<ops::SweepRequest> RequestFor(const TestContext& context, const ops::Attrs& given,
                                             const v1::RunOptions& options) {
  ops::SweepRequest request = {.given = given,
                               .seed = options.seed(),
                               .with_large = options.large(),
                               .without_optional = context.python.omits_optional_input};
  for (const ops::AttrSpec& attr : context.op->attrs) {
    const bool is_unknown = attr.swept_on_request && !IsAllPython(context.test) &&
                            !context.given.swept.contains(attr.name);
    if (!is_unknown && !context.python.unnamed_attrs.contains(attr.name)) continue;
    if (attr.default_value) request.given.try_emplace(std::string(attr.name), *attr.default_value);
    if (!attr.derived_default.empty()) request.derived.emplace_back(attr.name);
  }
  for (const v1::Dim& dim : context.test.dims()) request.domain[dim.name()] = SizesOfDim(dim);
  for (const v1::Shape& shape : context.test.shapes()) {
    absl::StatusOr<Shape> sizes = ResolveShape(shape, {});
    ASSAY_RETURN_IF_ERROR(sizes.status());
    ASSAY_RETURN_IF_ERROR(CheckSize({DType::kComplex128, *sizes}));
    request.shapes.push_back(*std::move(sizes));
  }
  if (options.has_draws()) request.draws = {options.draws().first(), options.draws().count()};
  return request;
}

// Whether another draw would give the kernel anything new.
bool HasDrawnInputs(const TestContext& context) {
  const auto is_drawn = [](const v1::Tensor& tensor) {
    return !tensor.has_literal() && !tensor.has_file();
  };
  const bool is_random = context.op != nullptr && context.op->law;
  return context.test.expected_errors().empty() &&
         (is_random || context.test.has_make_inputs() ||
          std::ranges::any_of(context.test.inputs().tensors(), is_drawn));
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
  if (context.op == nullptr || context.test.has_inputs() || context.test.has_make_inputs())
    return false;
  return context.op->variadic || !context.op->inputs.empty() || !context.attrs().contains("shape");
}

absl::StatusOr<ProblemSet> ProblemSet::Make(const TestContext& context, DType dtype,
                                            const v1::RunOptions& options, int64_t max_size) {
  if (options.draws().count() > max_size) {
    return ResourceExhausted("draws: there are more than max_cases_per_job, {}", Grouped(max_size));
  }
  ProblemSet set(context, dtype, options);
  ASSAY_RETURN_IF_ERROR(IsSwept(context) ? set.ExpandSweep() : set.ExpandDims(max_size));
  return set;
}

// With `grad`, the dtypes that have no gradient, such as integers, run the forward call alone.
bool ProblemSet::HasGradients() const {
  const ops::Operator* op = context_->op;
  if (!context_->test.grad()) return false;
  if (op == nullptr || op->gradient.empty()) return IsInexact(dtype_);
  return HasDType(*ops::FindOperator(op->gradient), dtype_);
}

absl::Status ProblemSet::ExpandSweep() {
  const ops::Operator& op = *context_->op;
  if (!HasDType(op, dtype_)) {
    return InvalidArgument("dtypes: {} does not take {}", op.name, Name(dtype_));
  }
  for (const AttrChoice& choice : context_->given.choices) ASSAY_RETURN_IF_ERROR(AddSweep(choice));
  return absl::OkStatus();
}

absl::Status ProblemSet::AddSweep(const AttrChoice& choice) {
  const ops::Operator& op = *context_->op;
  ASSAY_ASSIGN_OR_RETURN(const ops::SweepRequest request,
                         RequestFor(*context_, choice.attrs, *options_));
  absl::StatusOr<std::vector<ops::Variant>> variants = ops::Sweep(op, dtype_, request);
  if (!variants.ok()) {
    const char* field = !request.shapes.empty()   ? "shape"
                        : !request.domain.empty() ? "dims"
                                                  : "attrs";
    return InvalidArgument("{}: {}", field, Message(variants.status()));
  }
  // A call is left out if its output does not fit the `in_place` input.
  absl::Status not_in_place;
  for (ops::Variant& variant : *variants) {
    for (const ops::Variant::Tensor& input : variant.inputs)
      ASSAY_RETURN_IF_ERROR(CheckSize(input.type));
    if (!choice.name.empty()) variant.name = choice.name + "," + variant.name;
    auto made = Shared(ProblemFromSweep(*context_, dtype_, std::move(variant)));
    not_in_place.Update(made.status());
    if (!made.ok()) continue;
    const std::shared_ptr<const Problem>& problem = *made;
    kept_.push_back(problem);
    if (!HasGradients()) continue;
    // An error only drops the gradient case: some inputs of a sweep are too large for central
    // differences.
    if (auto gradient = Shared(GradientOf(*context_, problem)); gradient.ok()) {
      kept_.push_back(*std::move(gradient));
    }
  }
  size_ = std::ssize(kept_);
  return size_ > 0 || request.draws ? absl::OkStatus() : not_in_place;
}

absl::Status ProblemSet::ExpandDims(int64_t max_size) {
  size_ = HasGradients() ? 2 : 1;
  if (options_->has_draws()) {
    size_ *= HasDrawnInputs(*context_) ? options_->draws().count() : 0;
    return absl::OkStatus();
  }
  size_ *= std::ssize(context_->given.choices);
  for (const v1::Dim& dim : context_->test.dims()) {
    dim_sizes_.push_back(SizesOfDim(dim));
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

absl::StatusOr<Problem> ProblemSet::ForwardProblem(int64_t index) const {
  DimSizes dims;
  if (!options_->has_draws()) {
    for (size_t i = dim_sizes_.size(); i-- > 0;) {
      const std::vector<int64_t>& sizes = dim_sizes_[i];
      dims[context_->test.dims(static_cast<int>(i)).name()] = sizes[index % std::ssize(sizes)];
      index /= std::ssize(sizes);
    }
    return ProblemFromInputs(*context_, dtype_, std::move(dims), index);
  }
  const int64_t draw = options_->draws().first() + index;
  for (const v1::Dim& dim : context_->test.dims()) {
    dims[dim.name()] = DrawnSize(dim, Mix(Mix(options_->seed(), draw), dim.name()));
  }
  const size_t choice = Mix(options_->seed(), draw) % context_->given.choices.size();
  ASSAY_ASSIGN_OR_RETURN(Problem problem,
                         ProblemFromInputs(*context_, dtype_, std::move(dims), choice));
  problem.draw = draw;
  problem.variant += fmt::format("{}draw={}", problem.variant.empty() ? "" : ",", draw);
  return problem;
}

absl::StatusOr<std::shared_ptr<const Problem>> ProblemSet::Get(int64_t index) const {
  if (!kept_.empty()) return kept_[index];
  const bool is_gradient = HasGradients() && index % 2 == 1;
  if (HasGradients()) index /= 2;
  ASSAY_ASSIGN_OR_RETURN(auto problem, Shared(ForwardProblem(index)));
  if (!is_gradient) return problem;
  if (problem->refusal.ok()) return Shared(GradientOf(*context_, std::move(problem)));
  // The backward call is refused like the forward one, but its cases need names of their own.
  Problem gradient = *problem;
  gradient.forward = std::move(problem);
  return Shared(std::move(gradient));
}

}  // namespace assay::kernel_tests
