// rope, and its gradient, which turns grad_out the other way.
#include "kernels/builtin/entry.h"
#include "kernels/builtin/launch/launch.h"
#include "kernels/builtin/scalar.h"

namespace assay::builtin {
namespace {

template <typename T>
AssayStatus RotateOf(const AssayCall* call, bool backward) {
  using C = Compute<T>;
  const View<const T> x(call->inputs[backward ? 4 : 0]);
  const View<const float> cosines(call->inputs[1]);
  const View<const float> sines(call->inputs[2]);
  const AnyIndex positions(call->inputs[3]);
  const int64_t position_step = call->inputs[3].strides[0];
  const bool interleaved = IntAttr(call, "interleaved") != 0;
  const int64_t pairs = cosines.shape[1];
  const int64_t length = x.shape[2];
  const int64_t rows = length == 0 ? 0 : x.Size(0, 2);
  T* out = Output<T>(call, 0);
  ForEachRow(call, rows, length / 2, [=] ASSAY_BODY(int64_t row, Team team) {
    const int64_t token = row / x.shape[1];
    const int64_t head = row % x.shape[1];
    const auto position = positions.Read<int64_t>(token * position_step);
    T* to = out + row * length;
    team.ForEach(pairs, [&](int64_t pair) {
      const int64_t first = interleaved ? 2 * pair : pair;
      const int64_t second = first + (interleaved ? 1 : pairs);
      const C cosine = cosines(position, pair);
      const C sine = backward ? -sines(position, pair) : sines(position, pair);
      const C a = x(token, head, first);
      const C b = x(token, head, second);
      to[first] = T(a * cosine - b * sine);
      to[second] = T(b * cosine + a * sine);
    });
    team.ForEach(length - 2 * pairs,
                 [&](int64_t i) { to[2 * pairs + i] = x(token, head, 2 * pairs + i); });
  });
  return ASSAY_OK;
}

template <bool kBackward>
AssayStatus Rotate(const AssayCall* call) {
  return DispatchInput<Floats>(call, [&]<typename T>() { return RotateOf<T>(call, kBackward); });
}

}  // namespace

ASSAY_BUILTIN(rope, LikeInput, Rotate<false>)
ASSAY_BUILTIN(rope_grad, LikeInput, Rotate<true>)

}  // namespace assay::builtin
