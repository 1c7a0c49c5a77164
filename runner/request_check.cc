#include "runner/request_check.h"

#include <assay/kernel.h>

#include <algorithm>
#include <cstdint>

#include "runner/call_builder.h"

namespace assay::runner {
namespace {

bool InArena(const wire::Request& request, int64_t offset, int64_t bytes) {
  return offset >= 0 && bytes >= 0 && bytes <= request.arena_bytes() - offset;
}

bool InBuffer(const wire::Request& request, int64_t offset, int64_t bytes) {
  return bytes == 0 || std::ranges::any_of(request.buffers(), [&](const wire::Span& buffer) {
           return bytes > 0 && offset >= buffer.offset() &&
                  bytes <= buffer.bytes() - (offset - buffer.offset());
         });
}

bool IsSound(const wire::Request& request, const wire::Span& span) {
  return InArena(request, span.offset(), span.bytes());
}

bool IsSound(const wire::Request& request, const wire::Tensor& tensor) {
  const int rank = tensor.type().shape_size();
  return rank <= ASSAY_MAX_RANK && tensor.strides_size() == rank &&
         InBuffer(request, tensor.offset(), HasElements(tensor) ? 1 : 0);
}

bool IsSound(const wire::Request& request, const wire::Launch& launch) {
  const auto sound_load = [&](const wire::Copy& copy) {
    return InArena(request, copy.from(), copy.bytes()) &&
           InBuffer(request, copy.to(), copy.bytes());
  };
  const auto sound_fill = [&](const wire::Fill& fill) {
    return InBuffer(request, fill.span().offset(), fill.span().bytes());
  };
  const auto sound_store = [&](const wire::Copy& copy) {
    int64_t all = 0;
    return InBuffer(request, copy.from(), copy.bytes()) &&
           !__builtin_mul_overflow(copy.bytes(), int64_t{launch.repeats()} + 1, &all) &&
           InArena(request, copy.to(), all);
  };
  return launch.repeats() >= 0 && std::ranges::all_of(launch.loads(), sound_load) &&
         std::ranges::all_of(launch.fills(), sound_fill) &&
         std::ranges::all_of(launch.stores(), sound_store);
}

template <typename Parts>
absl::Status CheckEach(const wire::Request& request, const Parts& parts, const char* field) {
  for (int i = 0; i < parts.size(); ++i) {
    if (!IsSound(request, parts[i]))
      return Internal("the request's {}[{}] is out of bounds", field, i);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckRequest(const wire::Request& request) {
  if (request.arena_bytes() < 0 || request.max_workspace_bytes() < 0) {
    return Internal("the request has a negative size");
  }
  ASSAY_RETURN_IF_ERROR(CheckEach(request, request.guard_pages(), "guard_pages"));
  ASSAY_RETURN_IF_ERROR(CheckEach(request, request.buffers(), "buffers"));
  ASSAY_RETURN_IF_ERROR(CheckEach(request, request.inputs(), "inputs"));
  ASSAY_RETURN_IF_ERROR(CheckEach(request, request.outputs(), "outputs"));
  return CheckEach(request, request.launches(), "launches");
}

}  // namespace assay::runner
