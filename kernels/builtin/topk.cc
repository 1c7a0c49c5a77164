// topk and topk_softmax. Both always sort, and put the lesser index of a tie first.
#include <cmath>

#include "kernels/builtin/entry.h"
#include "kernels/builtin/map.h"
#include "kernels/builtin/row.h"
#include "kernels/builtin/scalar.h"
#include "kernels/builtin/selection.h"

namespace assay::builtin {
namespace {

// Maps the elements of any dtype to unsigned keys in their order, so one selection serves all.
class OrderKeys {
 public:
  OrderKeys(const DLTensor& x, int axis, bool largest)
      : integers_(x),
        floats_(x),
        rows_(WalkOver(x, ~(1U << axis), x)),
        step_(x.strides[axis]),
        flip_(largest ? 0 : ~uint64_t{0}),
        integral_(x.dtype.code == kDLInt || x.dtype.code == kDLUInt) {}

  ASSAY_HOST_DEVICE int64_t Row(int64_t row) const { return rows_.At(row)[0]; }

  ASSAY_HOST_DEVICE uint64_t At(int64_t row_offset, int64_t index) const {
    return Rising(row_offset + index * step_) ^ flip_;
  }

 private:
  ASSAY_HOST_DEVICE uint64_t Rising(int64_t offset) const {
    constexpr uint64_t kSign = uint64_t{1} << 63;
    if (integral_) return static_cast<uint64_t>(integers_.Read<int64_t>(offset)) ^ kSign;
    const auto value = floats_.Read<double>(offset);
    if (IsNan(value)) return ~uint64_t{0};
    const auto size = detail::BitCast<uint64_t>(std::fabs(value));
    return value < 0 ? kSign - size : kSign + size;
  }

  AnyInput<int32_t, int64_t, int16_t, int8_t, uint8_t> integers_;
  AnyFloat floats_;
  Walk<1> rows_;
  int64_t step_;
  uint64_t flip_;
  bool integral_;
};

// topk_softmax has no `axis` or `largest`, and takes the greatest along axis 1.
int SelectedAxis(const AssayCall* call) { return static_cast<int>(IntAttr(call, "axis", 1)); }

int64_t SelectedRows(const AssayCall* call) {
  return WalkOver(call->inputs[0], ~(1U << SelectedAxis(call)), call->inputs[0]).size();
}

const Ranked* SelectTop(const AssayCall* call) {
  const DLTensor& x = call->inputs[0];
  const int axis = SelectedAxis(call);
  return SelectFirst(call, SelectedRows(call), x.shape[axis], IntAttr(call, "k"),
                     OrderKeys(x, axis, IntAttr(call, "largest", 1) != 0));
}

size_t TopkWorkspace(const AssayCall* call) {
  return SelectionBytes(SelectedRows(call), call->inputs[0].shape[SelectedAxis(call)],
                        IntAttr(call, "k"));
}

template <typename T>
AssayStatus TopkOf(const AssayCall* call) {
  const DLTensor& input = call->inputs[0];
  const DLTensor& result = call->outputs[0];
  const int axis = AxisOf(call);
  const int64_t k = result.shape[axis];
  const Walk<2> rows = WalkOver(input, ~(1U << axis), result, input);
  const Offsets<2> step = {result.strides[axis], input.strides[axis]};
  const Ranked* top = SelectTop(call);
  const T* x = Input<T>(call, 0);
  T* values = Output<T>(call, 0);
  auto* indices = Output<int64_t>(call, 1);
  ForEach(call, rows.size() * k, [=] ASSAY_BODY(int64_t i) {
    const Offsets<2> at = rows.At(i / k);
    const int64_t place = at[0] + i % k * step[0];
    values[place] = x[at[1] + top[i].index * step[1]];
    indices[place] = top[i].index;
  });
  return ASSAY_OK;
}

AssayStatus Topk(const AssayCall* call) {
  if (assay_numel(&call->outputs[0]) == 0) return ASSAY_OK;
  return DispatchSize(call, call->inputs[0].dtype, [&]<typename T>() { return TopkOf<T>(call); });
}

// It computes in double: a float's exponential is not monotonic to its last bit, and the weights
// must fall.
AssayStatus TopkSoftmax(const AssayCall* call) {
  if (assay_numel(&call->outputs[0]) == 0) return ASSAY_OK;
  const DLTensor& input = call->inputs[0];
  const AnyFloat logits(input);
  const int64_t down = input.strides[0];
  const int64_t across = input.strides[1];
  const int64_t k = IntAttr(call, "k");
  const bool renormalizes = IntAttr(call, "renormalize") != 0;
  const int64_t terms = renormalizes ? k : input.shape[1];
  const Ranked* top = SelectTop(call);
  auto* weights = Output<float>(call, 0);
  auto* indices = Output<int32_t>(call, 1);
  ForEachRow(call, input.shape[0], terms, [=] ASSAY_BODY(int64_t row, Team team) {
    const Ranked* chosen = top + row * k;
    const auto load = [&](int64_t i) { return logits.Read<double>(row * down + i * across); };
    const double greatest = load(chosen[0].index);
    const double total = SumOfPowers(
        team, terms, greatest, [&](int64_t i) { return load(renormalizes ? chosen[i].index : i); });
    team.ForEach(k, [&](int64_t i) {
      weights[row * k + i] = static_cast<float>(Exp(load(chosen[i].index) - greatest) / total);
      indices[row * k + i] = static_cast<int32_t>(chosen[i].index);
    });
  });
  return ASSAY_OK;
}

AssayTensorType TopkType(const AssayCall* call, size_t index) {
  AssayTensorType type = LikeInput(call, 0);
  type.shape[SelectedAxis(call)] = IntAttr(call, "k");
  if (index == 1) type.dtype = kInt64;
  return type;
}

AssayTensorType TopkSoftmaxType(const AssayCall* call, size_t index) {
  AssayTensorType type = TopkType(call, index);
  type.dtype = index == 0 ? kFloat32 : kInt32;
  return type;
}

}  // namespace

ASSAY_BUILTIN(topk, TopkType, Topk)
ASSAY_BUILTIN(topk_softmax, TopkSoftmaxType, TopkSoftmax)
ASSAY_BUILTIN_WORKSPACE(topk, TopkWorkspace)
ASSAY_BUILTIN_WORKSPACE(topk_softmax, TopkWorkspace)

}  // namespace assay::builtin
