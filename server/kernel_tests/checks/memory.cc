#include "server/kernel_tests/checks/memory.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/parallel.h"
#include "base/text.h"
#include "server/kernel_tests/checks/mismatch_log.h"

namespace assay::kernel_tests {
namespace {

template <typename Word>
bool HasWord(const std::byte* bytes, int64_t count, std::byte pattern) {
  Word wanted;
  std::memset(&wanted, static_cast<int>(pattern), sizeof wanted);
  Word found = 0;
  for (int64_t i = 0; i < count / int64_t{sizeof(Word)}; ++i) {
    Word word;
    std::memcpy(&word, bytes + i * sizeof(Word), sizeof word);
    found |= word == wanted ? 1 : 0;
  }
  return found != 0;
}

// A quick first pass. It may return true when only part of a wide element holds the poison.
bool MayHoldPoison(const ops::Input& output, std::byte poison) {
  const int64_t size = SizeOf(output.type().dtype);
  const auto has = size == 1 ? HasWord<uint8_t> : size == 2 ? HasWord<uint16_t> : HasWord<uint32_t>;
  std::atomic<bool> found = false;
  ParallelBlocks(output.type().bytes(), 1 << 20, [&](int64_t begin, int64_t count) {
    if (!found && has(output.held() + begin, count, poison)) found = true;
  });
  return found;
}

// The arena offset of a changed byte of the tensor's bands or gaps, or -1.
int64_t FindStrayWrite(const StagedCall& staged, const StagedCall::Tensor& tensor) {
  const Placement& at = tensor.placement;
  for (const auto& [begin, end] :
       {std::pair(at.end(), at.buffer_end), {at.buffer_begin, at.offset}}) {
    const int64_t changed = FirstOtherByte({staged.At(begin), staged.At(end)}, tensor.band);
    if (changed >= 0) return begin + changed;
  }
  const int64_t changed = FirstChangedGap(at, tensor.band, staged.At(at.offset));
  return changed < 0 ? -1 : at.offset + changed;
}

}  // namespace

const std::string& NameOf(const StagedCall::Tensor& tensor, const Problem& problem) {
  return tensor.input ? problem.inputs[*tensor.input].name : problem.outputs[*tensor.output].name;
}

std::string DescribeStray(const StagedCall::Tensor& tensor, const Problem& problem,
                          int64_t offset) {
  const Placement& at = tensor.placement;
  const std::string whose =
      fmt::format("{}, which is {}", NameOf(tensor, problem), TypeText(at.type));
  if (offset >= at.offset && offset < at.end()) {
    return fmt::format("in a gap between the elements of {} with strides {}", whose,
                       ShapeText(at.strides));
  }
  const bool past = offset >= at.end();
  const int64_t bytes = past ? offset - at.end() : at.offset - offset - 1;
  return fmt::format("{} {} of {}", Counted(bytes / SizeOf(at.type.dtype) + 1, "element"),
                     past ? "past the end" : "before the start", whose);
}

void CheckBounds(const StagedCall& staged, const Problem& problem, Checks& checks) {
  checks.Pass(CheckId::kBounds);
  for (const StagedCall::Tensor& tensor : staged.tensors()) {
    const int64_t offset = FindStrayWrite(staged, tensor);
    if (offset < 0) continue;
    return checks.Fail(CheckId::kBounds,
                       "the kernel wrote " + DescribeStray(tensor, problem, offset),
                       NameOf(tensor, problem));
  }
}

void CheckInputs(const StagedCall& staged, std::span<const ops::Input> inputs,
                 const Problem& problem, Checks& checks) {
  for (const StagedCall::Tensor& tensor : staged.tensors()) {
    if (tensor.output) continue;
    checks.Pass(CheckId::kInputs);
    const ops::Input& written = inputs[*tensor.input];
    const ops::Input now = ReadSpan(tensor.placement, staged.At(tensor.placement.offset));
    const int64_t position = FirstChange(written, tensor.fingerprints, now);
    if (position < 0) continue;
    const TensorType& type = written.type();
    return checks.Fail(CheckId::kInputs,
                       fmt::format("the kernel changed an input: {} was {}, and is now {}",
                                   ElementName(NameOf(tensor, problem), position, type.shape),
                                   NumberText(NumberAt(written, position), type.dtype),
                                   NumberText(NumberAt(now, position), type.dtype)),
                       NameOf(tensor, problem));
  }
}

Poisoned FindPoison(const ops::Input& output, std::byte poison) {
  if (!MayHoldPoison(output, poison)) return {};
  const int64_t size = SizeOf(output.type().dtype);
  const std::byte* const begin = output.held();
  const std::byte* const end = begin + output.type().bytes();
  Poisoned poisoned;
  for (const std::byte* next = begin; next < end;) {
    const void* hit = std::memchr(next, static_cast<int>(poison), end - next);
    if (hit == nullptr) break;
    const int64_t position = (static_cast<const std::byte*>(hit) - begin) / size;
    next = begin + (position + 1) * size;
    if (FirstOtherByte({next - size, next}, poison) >= 0) continue;
    poisoned.resize(output.type().elements());
    poisoned[position] = true;
  }
  return poisoned;
}

void CheckUnwritten(const Poisoned& first, const Poisoned& second, const TensorType& type,
                    std::string_view name, Checks& checks) {
  MismatchLog log(type);
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (first[i] && second[i]) log.Add({static_cast<int64_t>(i), 0, 0, 0});
  }
  if (log.count() == 0) return checks.Pass(CheckId::kUnwritten);
  v1::Check check =
      FailedCheck(fmt::format("{} of {} never written, starting with {}", Grouped(log.count()),
                              Counted(type.elements(), "element"),
                              ElementName(name, log.worst().position, type.shape)),
                  name);
  *check.mutable_mismatches() = log.Report();
  check.mutable_mismatches()->clear_worst();  // They have no values to show.
  checks.Add(CheckId::kUnwritten, std::move(check));
}

void CheckSameBits(CheckId check, const ops::Input& first, const ops::Input& second,
                   std::string_view name, std::string_view what, Checks& checks) {
  const int64_t position = FirstChange(first, {}, second);
  if (position < 0) return checks.Pass(check);
  const TensorType& type = first.type();
  checks.Fail(check,
              fmt::format("{} gave different bits: {} was {}, then {}", what,
                          ElementName(name, position, type.shape),
                          NumberText(NumberAt(first, position), type.dtype),
                          NumberText(NumberAt(second, position), type.dtype)),
              name);
}

}  // namespace assay::kernel_tests
