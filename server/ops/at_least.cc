// atleast_1d, atleast_2d and atleast_3d.
#include "base/parallel.h"
#include "server/ops/list.h"
#include "server/ops/rules/rules.h"
#include "server/ops/sweep/row_space.h"
#include "server/ops/sweep/variants.h"
#include "server/ops/walk/rows.h"

namespace assay::ops {
namespace {

Shape PaddedShape(Shape shape, int rank) {
  while (std::ssize(shape) < std::min(rank, 2)) shape.insert(shape.begin(), 1);
  if (std::ssize(shape) < rank) shape.push_back(1);
  return shape;
}

void CopyReference(const Evaluation& evaluation) {
  for (int i = 0; i < std::ssize(evaluation.inputs); ++i) {
    const Input& input = evaluation.inputs[i];
    const int64_t size = SizeOf(input.type().dtype);
    ParallelBlocks(input.type().elements(), (1 << 16) / size, [&](int64_t begin, int64_t count) {
      Buffer<int64_t> elements(count * size / 8 + 1);
      input.Read({begin, count}, elements.data());
      evaluation.expect.Exact(i, {begin, count}, elements.data());
    });
  }
}

Variants AtLeastSweep(DType dtype, const Attrs& /*given*/) {
  Variants variants = ElementwiseSweep(dtype, Plain(dtype), BitPatterns(dtype));
  const auto add = [&](std::string name, const std::vector<TensorType>& types) {
    Variant& variant = variants.emplace_back(std::move(name));
    for (const TensorType& type : types) variant.inputs.push_back({type, Plain(type.dtype).fill});
  };
  add("", {{dtype, {3}}, {dtype, {3}}});
  add("", {{dtype, {}}, {dtype, {5}}, {dtype, {2, 3}}, {dtype, {2, 3, 4}}, {dtype, {2, 1, 3, 2}}});
  add("", {{dtype, {2, 33}}, {dtype, {0}}, {dtype, {}}});
  add("mixed_floats", {{dtype, {5}}, {DType::kFloat16, {2, 3}}, {DType::kFloat32, {7}}});
  add("mixed_types", {{dtype, {}}, {DType::kUint8, {9}}, {DType::kComplex128, {3, 2}}});
  return variants;
}

}  // namespace

Operator AtLeastOp(int rank) {
  Operator op = {
      .name = fmt::format("atleast_{}d", rank),
      .summary = fmt::format("Copies each input, with axes of length 1 added up to rank {}, "
                             "where NumPy puts them.",
                             rank),
      .variadic = true,
      .dtypes = DTypesWhere({[](DType) { return true; }}),
      .bound = "Exact.",
      .infer =
          [rank](Call& call) {
            call.outputs = call.inputs;
            for (TensorType& type : call.outputs) type.shape = PaddedShape(type.shape, rank);
            return absl::OkStatus();
          },
      .reference = CopyReference,
      .sweep = AtLeastSweep,
      .large = LargeInput};
  SetRowSpace(op, {RowFamily::kNone});
  return op;
}

}  // namespace assay::ops
