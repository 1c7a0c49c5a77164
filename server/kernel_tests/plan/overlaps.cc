#include "server/kernel_tests/plan/overlaps.h"

#include <algorithm>
#include <cstring>

#include "server/workload/selection.h"

namespace assay::kernel_tests {
namespace {

const ops::Fill& FillOfGenerated(const TensorSpec& input) {
  return std::get<TensorSpec::Generated>(input.source).fill;
}

std::vector<int> InputsThatMayOverlap(const Problem& problem) {
  std::vector<int> free;
  const auto is_given = [](const OutputSpec& output) { return output.expected_values.has_value(); };
  if (!problem.refusal.ok() || std::ranges::any_of(problem.outputs, is_given)) return free;
  for (int i = 0; i < std::ssize(problem.inputs); ++i) {
    const TensorSpec& input = problem.inputs[i];
    // The integers of a test's own operator may be offsets, or indices that must differ.
    if (std::holds_alternative<TensorSpec::Generated>(input.source) && input.type.elements() > 0 &&
        !problem.IsTailored(i) && (problem.op != nullptr || IsInexact(input.type.dtype)) &&
        std::ranges::count(problem.outputs, std::optional(i), &OutputSpec::in_place_of) == 0) {
      free.push_back(i);
    }
  }
  return free;
}

// Eager mode expands along the first axis, as a batch or a key head is expanded, and graph mode
// along the last, as the gradient of a sum is. One mode takes the first input and the other the
// rest, and the shapes choose which.
void RepeatAxes(std::vector<int> free, bool graph, Problem& problem) {
  std::erase_if(free, [&](int i) { return problem.inputs[i].type.elements() == 1; });
  if (free.size() > 1) {
    const uint64_t elements = problem.inputs[free[0]].type.elements();
    const bool takes_first = graph == (Mix(0, elements) % 2 == 0);
    takes_first ? free.erase(free.begin() + 1, free.end()) : free.erase(free.begin());
  }
  for (const int i : free) {
    TensorSpec& input = problem.inputs[i];
    for (int axis = 0; axis < input.type.rank(); ++axis) {
      if (input.type.shape[axis] > 1 && (graph || !input.overlap.repeated_axis))
        input.overlap.repeated_axis = axis;
    }
  }
}

// Where both views fit, graph mode takes the transposed one.
void ShareBuffers(const std::vector<int>& free, bool graph, Problem& problem) {
  for (const int i : free) {
    TensorSpec& view = problem.inputs[i];
    for (const int owner : free) {
      if (owner == i || view.overlap.view_of) break;
      const TensorSpec& whole = problem.inputs[owner];
      // Other values may be invalid, as a negative standard deviation is.
      if (whole.overlap.view_of || FillOfGenerated(whole) != FillOfGenerated(view)) continue;
      TensorType swapped = whole.type;
      if (swapped.rank() > 1) std::swap(swapped.shape.end()[-1], swapped.shape.end()[-2]);
      const bool as_it_is = view.type == whole.type;
      const bool transposed = swapped.rank() > 1 && view.type == swapped && (graph || !as_it_is);
      if (as_it_is || transposed) view.overlap = {.view_of = owner, .is_transposed = transposed};
    }
  }
}

ops::Input RepeatedAlong(const ops::Input& input, int axis) {
  const Shape& shape = input.type().shape;
  const int64_t inner = NumElements(Shape(shape.begin() + axis + 1, shape.end()));
  const int64_t span = inner * shape[axis];
  const int64_t size = SizeOf(input.type().dtype);
  return MakeInput(input.type(), [=](int64_t begin, int64_t count, void* out) {
    auto* bytes = static_cast<std::byte*>(out);
    for (int64_t done = 0; done < count;) {
      const int64_t at = begin + done;
      const int64_t length = std::min(count - done, inner - at % inner);
      std::byte* to = bytes + done * size;
      if (done >= inner && at % span >= inner) {
        std::memcpy(to, to - inner * size, length * size);
      } else {
        input.Read({at - at % span + at % inner, length}, to);
      }
      done += length;
    }
  });
}

ops::Input TransposedView(const ops::Input& input, const TensorType& type) {
  const int64_t rows = type.shape.end()[-2];
  const int64_t columns = type.shape.back();
  return MakeInput(type, [=](int64_t begin, int64_t count, void* out) {
    for (int64_t done = 0; done < count;) {
      const int64_t at = begin + done;
      const int64_t within = at % (rows * columns);
      const int64_t length = std::min(count - done, columns - at % columns);
      input.Read({at - within + within % columns * rows + within / columns, length, rows},
                 static_cast<std::byte*>(out) + done * SizeOf(type.dtype));
      done += length;
    }
  });
}

}  // namespace

std::optional<Problem> WithOverlaps(const Problem& problem, v1::Layout layout, v1::Mode mode) {
  Problem overlapped = problem;
  const std::vector<int> free = InputsThatMayOverlap(problem);
  if (layout == v1::LAYOUT_BROADCAST) RepeatAxes(free, mode == v1::MODE_GRAPH, overlapped);
  if (layout == v1::LAYOUT_SHARED) ShareBuffers(free, mode == v1::MODE_GRAPH, overlapped);
  if (!overlapped.has_overlaps()) return std::nullopt;
  return overlapped;
}

void ApplyOverlaps(const Problem& problem, std::vector<ops::Input>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [axis, owner, is_transposed] = problem.inputs[i].overlap;
    if (axis) inputs[i] = RepeatedAlong(inputs[i], *axis);
    if (owner)
      inputs[i] = is_transposed ? TransposedView(inputs[*owner], inputs[i].type()) : inputs[*owner];
  }
}

}  // namespace assay::kernel_tests
