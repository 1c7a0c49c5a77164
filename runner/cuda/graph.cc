#include "runner/cuda/graph.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "runner/call_builder.h"
#include "runner/cuda/errors.h"
#include "runner/cuda/kernel_calls.h"

namespace assay::runner {
namespace {

constexpr uint8_t kTripwireByte = 0x5c;
constexpr char kUseTheStream[] = "enqueue all of it on the `call->stream` of the present call";

// Returns the spans to watch during a capture. Captured work does not run, so any change to them
// comes from work that escaped. Only the ends of a large span are watched: that is enough to name
// the cause, and the replay's values expose the rest.
std::vector<std::span<std::byte>> Tripwires(const Device& device, const Kernel& kernel,
                                            const wire::Launch& replay) {
  constexpr size_t kEndBytes = 64 << 10;
  std::vector<std::span<std::byte>> wires;
  const auto add = [&](std::span<std::byte> span) {
    if (span.size() > 2 * kEndBytes) {
      wires.push_back(span.first(kEndBytes));
      span = span.last(kEndBytes);
    }
    wires.push_back(span);
  };
  if (!kernel.workspace().empty()) add(kernel.workspace());
  for (const wire::Fill& fill : replay.fills()) {
    const auto bytes = static_cast<size_t>(fill.span().bytes());
    if (bytes > 0) add({device.Address(fill.span().offset()), bytes});
  }
  return wires;
}

// A kernel that works in place may rightly find nothing to do.
bool MustWrite(const wire::Request& request) {
  return std::ranges::any_of(request.outputs(), [&](const wire::Tensor& output) {
    return HasElements(output) &&
           std::ranges::none_of(request.inputs(), [&](const wire::Tensor& in) {
             return HasElements(in) && in.offset() == output.offset();
           });
  });
}

}  // namespace

absl::StatusOr<GraphExec> BuildGraph(Device& device, Kernel& kernel, cudaStream_t stream,
                                     const wire::Launch& replay) {
  const std::vector<std::span<std::byte>> wires = Tripwires(device, kernel, replay);
  for (const std::span<std::byte> span : wires) {
    ASSAY_RETURN_IF_ERROR(device.Fill(span.data(), kTripwireByte, std::ssize(span)));
  }
  ASSAY_RETURN_IF_ERROR(Check(cudaDeviceSynchronize(), "cannot prepare a capture"));

  const absl::StatusOr<Graph> graph = CaptureKernel(kernel, stream);
  ASSAY_RETURN_IF_ERROR(AwaitKernel(graph.status()));

  for (const std::span<std::byte> span : wires) {
    ASSAY_ASSIGN_OR_RETURN(const int64_t intact, FirstOtherThan(kTripwireByte, span, device));
    if (intact == std::ssize(span)) continue;
    return KernelFault(
        Fault::kCapture,
        fmt::format("work escaped the capture and ran on another stream; {}", kUseTheStream));
  }
  size_t nodes = 0;
  ASSAY_RETURN_IF_ERROR(
      Check(cudaGraphGetNodes(graph->get(), nullptr, &nodes), "cannot read the graph"));
  if (nodes == 0 && MustWrite(kernel.request())) {
    return KernelFault(
        Fault::kCapture,
        fmt::format("the captured graph is empty, yet the outputs need work; {}", kUseTheStream));
  }

  // Without the flag, a graph that allocates and does not free could be replayed only once.
  cudaGraphExec_t exec = nullptr;
  ASSAY_RETURN_IF_ERROR(Blame(
      cudaGraphInstantiateWithFlags(&exec, graph->get(), cudaGraphInstantiateFlagAutoFreeOnLaunch),
      Fault::kCapture, "the captured graph cannot be instantiated"));
  return GraphExec(exec);
}

}  // namespace assay::runner
