#include "runner/python/function.h"

#include "base/status.h"

namespace assay::runner {

absl::Status Function::Prepare(AssayRng rng, bool timed) {
  timed_ = timed;
  return bridge_.Ask("prepare", {{"seed", rng.seed}, {"offset", rng.offset}}).status();
}

absl::Status Function::Call(void* /*stream*/) {
  if (!timed_) heap_.set_poison(request().python().poison());
  const absl::Status leak = RunTimed([this] { bridge_.Run("call"); });
  heap_.set_poison(std::nullopt);
  ASSAY_RETURN_IF_ERROR(leak);
  absl::Status called = bridge_.TakeAnswer().status();
  // A kernel that gives up must still not write out of bounds. A GPU may not be idle yet.
  if (!called.ok() && device_.type() == kDLCPU) ASSAY_RETURN_IF_ERROR(heap_.CheckBands());
  return called;
}

absl::Status Function::Capture(const wire::Launch& /*next*/) {
  return device_.Guarded([this] {
    heap_.HoldFreed();
    // The graph would repeat the poisoning in each timed replay.
    if (!request().has_timing()) heap_.set_poison(request().python().poison());
    absl::Status captured = bridge_.Ask("capture").status();
    heap_.set_poison(std::nullopt);
    return captured;
  });
}

absl::StatusOr<bool> Function::Collect(wire::Reply& reply) {
  ASSAY_RETURN_IF_ERROR(heap_.CheckBands());
  nlohmann::json answer;
  ASSAY_RETURN_IF_ERROR(device_.Guarded([&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(answer, bridge_.Ask("collect"));
    return absl::OkStatus();
  }));
  const nlohmann::json& results = answer["results"];
  reply.clear_output_types();
  for (const nlohmann::json& result : results) {
    wire::TensorType& type = *reply.add_output_types();
    type.set_code(result["code"]);
    type.set_bits(result["bits"]);
    for (const int64_t size : result["shape"]) type.add_shape(size);
  }
  if (reply.output_types_size() != request().outputs_size()) return false;
  for (int i = 0; i < request().outputs_size(); ++i) {
    if (!SameType(reply.output_types(i), request().outputs(i).type())) return false;
    ASSAY_RETURN_IF_ERROR(StoreResult(results[i], request().outputs(i)));
  }
  return true;
}

// A result with no address is in its output already. Any other is packed, as its output is.
absl::Status Function::StoreResult(const nlohmann::json& result, const wire::Tensor& output) {
  int64_t bytes = output.type().bits() / 8;
  for (const int64_t size : output.type().shape()) bytes *= size;
  if (bytes == 0 || !result.contains("address")) return absl::OkStatus();
  const auto* from = reinterpret_cast<const std::byte*>(result["address"].get<uintptr_t>());
  std::byte* const to = device_.Address(output.offset());
  return result["on_host"] ? device_.CopyIn(to, from, bytes) : device_.CopyWithin(to, from, bytes);
}

}  // namespace assay::runner
