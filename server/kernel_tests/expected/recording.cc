#include "server/kernel_tests/expected/recording.h"

#include <cstring>

#include "base/parallel.h"

namespace assay::kernel_tests {
namespace {

void CopyRun(ops::Run run, int64_t size, const void* packed, void* whole) {
  const auto* from = static_cast<const std::byte*>(packed);
  std::byte* to = static_cast<std::byte*>(whole) + run.begin * size;
  if (run.stride == 1) {
    if (run.count > 0) std::memcpy(to, from, run.count * size);
    return;
  }
  for (int64_t i = 0; i < run.count; ++i)
    std::memcpy(to + i * run.stride * size, from + i * size, size);
}

}  // namespace

DType Widened(DType dtype) {
  if (IsComplex(dtype)) return DType::kComplex128;
  return IsFloat(dtype) ? DType::kFloat64 : dtype;
}

Recording::Recording(std::span<const TensorType> outputs) : outputs_(outputs.size()) {
  for (size_t i = 0; i < outputs.size(); ++i) outputs_[i].type = outputs[i];
}

void Recording::Exact(int output, ops::Run run, const void* elements) {
  Output& out = outputs_[output];
  std::call_once(out.allocated, [&] {
    out.values = std::make_unique<double[]>(out.type.bytes() / sizeof(double) + 1);
  });
  CopyRun(run, SizeOf(out.type.dtype), elements, out.values.get());
}

void Recording::Near(int output, ops::Run run, ops::Bounded expected) {
  Output& out = outputs_[output];
  const int64_t parts = Parts(out.type.dtype);
  std::call_once(out.allocated, [&] {
    out.values = std::make_unique_for_overwrite<double[]>(out.type.elements() * parts);
    out.bounds = std::make_unique_for_overwrite<double[]>(out.type.elements());
    if (expected.chances != nullptr)
      out.chances = std::make_unique_for_overwrite<double[]>(out.type.elements());
  });
  CopyRun(run, parts * int64_t{sizeof(double)}, expected.values, out.values.get());
  CopyRun(run, sizeof(double), expected.bounds, out.bounds.get());
  if (out.chances) CopyRun(run, sizeof(double), expected.chances, out.chances.get());
  if (expected.poles == nullptr) return;
  std::call_once(out.has_poles, [&] { out.poles = std::make_unique<bool[]>(out.type.elements()); });
  CopyRun(run, sizeof(bool), expected.poles, out.poles.get());
}

void Recording::Replay(ops::Expectation& expect) const {
  constexpr int64_t kBlock = 1 << 16;
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    const Output& out = outputs_[i];
    if (!out.values) continue;
    expect.Independent(i, out.groups);
    const ops::Bounded whole = {out.values.get(), out.bounds.get(), out.chances.get(),
                                out.poles.get()};
    const auto* elements = reinterpret_cast<const std::byte*>(out.values.get());
    ParallelBlocks(out.type.elements(), kBlock, [&](int64_t begin, int64_t count) {
      if (!out.bounds)
        return expect.Exact(i, {begin, count}, elements + begin * SizeOf(out.type.dtype));
      expect.Near(i, {begin, count}, whole.After(begin, Parts(out.type.dtype)));
    });
  }
}

ops::Input Recording::Values(int output) const {
  const Output& out = outputs_[output];
  const DType dtype = out.bounds ? Widened(out.type.dtype) : out.type.dtype;
  return ops::Input::Viewing({dtype, out.type.shape},
                             reinterpret_cast<const std::byte*>(out.values.get()));
}

}  // namespace assay::kernel_tests
