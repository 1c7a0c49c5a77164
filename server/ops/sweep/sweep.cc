#include "server/ops/sweep/sweep.h"

#include <set>

#include "base/text.h"
#include "server/ops/registry.h"
#include "server/ops/sweep/crossing.h"
#include "server/ops/sweep/variants.h"

namespace assay::ops {
namespace {

// Another seed must not merely shift the numbers.
uint64_t SeedOfDraw(const SweepRequest& request, DType dtype, int64_t draw) {
  // Had this followed the number of dtypes, each new one would change what `--draw N` replays.
  constexpr uint64_t kStride = 12;
  return (request.seed * 0x9e3779b97f4a7c15 + static_cast<uint64_t>(draw)) * kStride +
         static_cast<uint64_t>(dtype);
}

absl::StatusOr<Variants> Shaped(const Operator& op, const Space& space,
                                const std::vector<Shape>& shapes) {
  Variant variant = space.shaped(shapes);
  if (op.variadic) variant.inputs.resize(shapes.size(), variant.inputs[0]);
  const size_t most = std::max<size_t>(variant.inputs.size(), 1);
  if (shapes.size() > most)
    return ValueError("{} takes at most {}", op.name, Counted(most, "shape"));
  for (size_t i = 1; i < shapes.size(); ++i) {
    if (variant.inputs[i].listed) {
      return ValueError("{} makes its own {}; give `inputs` instead", op.name, op.inputs[i].name);
    }
    variant.inputs[i].type.shape = shapes[i];
  }
  return Variants{std::move(variant)};
}

absl::StatusOr<Variants> Candidates(const Operator& op, DType dtype, const SweepRequest& request) {
  Variants written = op.sweep(dtype, request.given);
  const Space space = op.space(dtype, request.given, written);
  if (!request.shapes.empty()) return Shaped(op, space, request.shapes);

  Variants variants;
  // The ordinary sweep has a few draws too, whose numbers are negative.
  constexpr DrawRange kOwnDraws = {-8, 8};
  const DrawRange draws = request.draws.value_or(kOwnDraws);
  if (!request.draws) {
    if (request.domain.empty()) variants = std::move(written);
    for (const Point& point : Cross(space, request.domain, dtype))
      variants.push_back(space.make(point));
    if (request.with_large && op.large && request.domain.empty())
      Append(variants, op.large(dtype, request.given));
  }
  for (int64_t draw = draws.first; draw < draws.first + draws.count; ++draw) {
    const std::optional<Point> point = Draw(
        space, request.domain, dtype, SeedOfDraw(request, dtype, draw), /*may_be_large=*/draw >= 0);
    if (!point) continue;
    variants.push_back(space.make(*point));
    if (request.draws) variants.back().draw = draw;
  }
  return variants;
}

}  // namespace

absl::StatusOr<std::vector<Variant>> Sweep(const Operator& op, DType dtype,
                                           const SweepRequest& request) {
  ASSAY_RETURN_IF_ERROR(CheckCaseDType(op, dtype));
  ASSAY_ASSIGN_OR_RETURN(Variants candidates, Candidates(op, dtype, request));

  Variants variants;
  std::set<std::string> names;
  absl::Status first_refusal;
  for (Variant& variant : candidates) {
    for (const std::string& name : request.derived) variant.attrs.erase(name);
    if (request.without_optional && op.presence_of_last() == InputSpec::kOptional) {
      variant.inputs.resize(op.inputs.size() - 1);
    }
    variant.name = FullName(variant, request.given);
    if (variant.draw) variant.name += fmt::format(",draw={}", *variant.draw);
    for (const auto& [name, attr] : request.given) variant.attrs[name] = attr;
    Call call{dtype, variant.attrs};
    for (const Variant::Tensor& input : variant.inputs) call.inputs.push_back(input.type);
    const absl::Status resolved = Resolve(op, call);
    first_refusal.Update(resolved);
    // Variants that differ only in a given attribute have become the same.
    if (resolved.ok() && names.insert(variant.name).second) variants.push_back(std::move(variant));
  }
  if (!variants.empty() || request.draws) return variants;
  return first_refusal.ok() ? ValueError("no call of {} has these sizes", op.name) : first_refusal;
}

}  // namespace assay::ops
