#include "server/kernel_tests/stage/staged_call.h"

namespace assay::kernel_tests {
namespace {

// An input's band is NaN or a large number, so that reading it spoils the result. An output's
// differs from that, so that copying one band onto the other shows, and is finite, so that
// arithmetic in place changes it.
std::byte BandOf(DType dtype, bool is_output) {
  if (is_output) return std::byte{0xc3};
  return IsInexact(dtype) ? std::byte{0xff} : std::byte{0x7b};
}

// A kept output is copied whole from a poisoned one, or not at all, which its start shows.
constexpr int64_t kKeptPoisonBytes = 4096;

int64_t RoundUp(int64_t bytes) { return (bytes + 63) / 64 * 64; }

void SetSpan(int64_t offset, int64_t bytes, wire::Span& span) {
  span.set_offset(offset);
  span.set_bytes(bytes);
}

void SetCopy(int64_t from, int64_t to, int64_t bytes, wire::Copy& copy) {
  copy.set_from(from);
  copy.set_to(to);
  copy.set_bytes(bytes);
}

void SetTensor(const Placement& placement, wire::Tensor& tensor) {
  SetWireType(placement.type, *tensor.mutable_type());
  tensor.mutable_strides()->Add(placement.strides.begin(), placement.strides.end());
  tensor.set_offset(placement.offset);
}

void SwapLastAxes(wire::Tensor& tensor) {
  const int last = tensor.strides_size() - 1;
  tensor.mutable_strides()->SwapElements(last - 1, last);
  tensor.mutable_type()->mutable_shape()->SwapElements(last - 1, last);
}

void SetAttr(const std::string& name, const ops::Attr& value, wire::Attr& attr) {
  attr.set_name(name);
  attr.set_kind(static_cast<int>(value.index()));
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    attr.set_i(*integer);
    attr.set_f(static_cast<double>(*integer));
  } else if (const auto* real = std::get_if<double>(&value)) {
    attr.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    attr.set_s(*text);
  } else if (const auto* integers = std::get_if<ops::Ints>(&value)) {
    attr.mutable_ints()->Add(integers->begin(), integers->end());
  } else {
    const auto& reals = std::get<ops::Reals>(value);
    attr.mutable_floats()->Add(reals.begin(), reals.end());
  }
}

wire::Request::GpuMemory GpuMemoryFor(const DetectorSet& detectors) {
  if (detectors.contains(Detector::kInitcheck)) return wire::Request::GPU_MEMORY_UNINITIALIZED;
  if (detectors.contains(Detector::kMemcheck)) return wire::Request::GPU_MEMORY_EXACT;
  return detectors.contains(Detector::kFence) ? wire::Request::GPU_MEMORY_FENCED
                                              : wire::Request::GPU_MEMORY_PLAIN;
}

Overlap OverlapOf(const Invocation& invocation, int input) {
  return invocation.overlaps.empty() ? Overlap() : invocation.overlaps[input];
}

Margin MarginOf(const Invocation& invocation, int tensor) {
  if (!invocation.arrangement.cuda) return Margin::kGuard;
  switch (GpuMemoryFor(invocation.detectors)) {
    case wire::Request::GPU_MEMORY_PLAIN:
      return Margin::kBands;
    case wire::Request::GPU_MEMORY_FENCED:
      return invocation.only_on_fence.value_or(tensor) == tensor ? Margin::kGuard : Margin::kBands;
    default:
      return Margin::kNone;
  }
}

}  // namespace

void SetWireType(const TensorType& type, wire::TensorType& wire) {
  const DlType dl_type = ToDlType(type.dtype);
  wire.set_code(dl_type.code);
  wire.set_bits(dl_type.bits);
  wire.mutable_shape()->Add(type.shape.begin(), type.shape.end());
}

std::byte PoisonOf(DType dtype, bool second) {
  if (second) return std::byte{0x5a};
  return IsInexact(dtype) ? std::byte{0xff} : std::byte{0xa5};
}

absl::StatusOr<StagedCall> StagedCall::Make(Arena& arena, const Invocation& invocation) {
  StagedCall staged(arena);
  ASSAY_RETURN_IF_ERROR(staged.Arrange(invocation));
  staged.Write(invocation);
  staged.DescribeTensors(invocation);
  staged.DescribeLaunches(invocation);
  return staged;
}

absl::Status StagedCall::Arrange(const Invocation& invocation) {
  const Arrangement for_inputs = invocation.arrangement;
  const Arrangement for_outputs = {v1::LAYOUT_CONTIGUOUS, for_inputs.graph, for_inputs.cuda};
  graph_ = for_inputs.graph;
  kept_count_ = -1;
  for (const RngRun& run : invocation.launches) kept_count_ += run.count;

  // In graph mode one of several inputs stays contiguous, which shows a kernel that takes one
  // input's strides or alignment for another's. The shapes choose which.
  const int64_t inputs = std::ssize(invocation.inputs);
  const int64_t plain = graph_ && inputs > 1 ? invocation.inputs[0].type().elements() % inputs : -1;
  const auto arrangement_of = [&](std::optional<int> input) {
    const auto packs_it = [&](const Invocation::Output& output) {
      return output.is_packed && output.in_place_of == input;
    };
    return input && input != plain && std::ranges::none_of(invocation.outputs, packs_it)
               ? for_inputs
               : for_outputs;
  };

  tensors_.reserve(invocation.inputs.size() + invocation.outputs.size());
  for (int i = 0; i < inputs; ++i) {
    const Overlap overlap = OverlapOf(invocation, i);
    inputs_.push_back(overlap.view_of ? inputs_[*overlap.view_of]
                                      : static_cast<int>(tensors_.size()));
    if (overlap.view_of) continue;
    tensors_.push_back(
        {ChooseStrides(invocation.inputs[i].type(), arrangement_of(i), overlap.repeated_axis),
         {},
         i});
  }
  for (const Invocation::Output& output : invocation.outputs) {
    const int index =
        output.in_place_of ? inputs_[*output.in_place_of] : static_cast<int>(tensors_.size());
    if (!output.in_place_of) tensors_.push_back({ChooseStrides(output.type, for_outputs), {}});
    tensors_[index].output = std::ssize(outputs_);
    outputs_.push_back(index);
  }

  // Slot 0 holds what launches load and keep.
  std::vector<int64_t> sizes = {0};
  for (Tensor& tensor : tensors_) {
    const int64_t span = tensor.placement.span_bytes;
    tensor.band = BandOf(tensor.placement.type.dtype, tensor.output.has_value());
    tensor.source = sizes[0];
    if (IsLoaded(tensor)) sizes[0] += RoundUp(span);
    tensor.kept = sizes[0];
    if (tensor.output) sizes[0] += RoundUp(span * kept_count_);
    sizes.push_back(tensor.placement.SlotBytes());
  }
  ASSAY_RETURN_IF_ERROR(arena_->Reserve(sizes));
  const std::span<const Arena::Slot> slots = arena_->slots();
  for (int i = 0; i < std::ssize(tensors_); ++i) {
    Tensor& tensor = tensors_[i];
    Place(tensor.placement, slots[i + 1], arrangement_of(tensor.input), MarginOf(invocation, i));
    tensor.source += slots[0].offset;
    tensor.kept += slots[0].offset;
  }
  return absl::OkStatus();
}

void StagedCall::Write(const Invocation& invocation) {
  std::byte* arena = arena_->data();
  for (Tensor& tensor : tensors_) {
    const Placement& at = tensor.placement;
    FillBytes(arena + at.buffer_begin, at.offset - at.buffer_begin, tensor.band);
    FillBytes(arena + at.end(), at.buffer_end - at.end(), tensor.band);
    // Poison comes from here and not from the runner, which might leave an earlier right answer.
    const std::byte poison = PoisonOf(at.type.dtype, invocation.second_poison);
    for (int i = 0; tensor.output && i < kept_count_; ++i) {
      FillBytes(arena + tensor.kept + i * at.span_bytes, std::min(at.span_bytes, kKeptPoisonBytes),
                poison);
    }
    if (!tensor.input) {
      FillBytes(arena + at.offset, at.span_bytes, poison);
      continue;
    }
    const ops::Input& input = invocation.inputs[*tensor.input];
    const int64_t home = IsLoaded(tensor) ? tensor.source : at.offset;
    tensor.fingerprints = WriteSpan(input, at, tensor.band, arena + home);
    if (IsLoaded(tensor)) {
      WriteSpan(graph_ ? invocation.decoys[*tensor.input] : input, at, tensor.band,
                arena + at.offset);
    }
  }
}

void StagedCall::DescribeTensors(const Invocation& invocation) {
  request_.set_entry(invocation.entry);
  request_.set_arena_bytes(arena_->size());
  int64_t guard = 0;
  for (const Arena::Slot& slot : arena_->slots()) {
    SetSpan(guard, slot.offset - guard, *request_.add_guard_pages());
    guard = slot.end();
  }
  SetSpan(guard, arena_->size() - guard, *request_.add_guard_pages());

  for (const Tensor& tensor : tensors_) {
    const Placement& at = tensor.placement;
    SetSpan(at.buffer_begin, at.buffer_end - at.buffer_begin, *request_.add_buffers());
  }
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    SetTensor(tensors_[inputs_[i]].placement, *request_.add_inputs());
    if (OverlapOf(invocation, i).is_transposed) SwapLastAxes(*request_.mutable_inputs(i));
  }
  for (const int index : outputs_) SetTensor(tensors_[index].placement, *request_.add_outputs());
  for (const auto& [name, value] : *invocation.attrs) SetAttr(name, value, *request_.add_attrs());
  if (!invocation.arrangement.cuda) return;
  request_.set_gpu_memory(GpuMemoryFor(invocation.detectors));
  request_.set_workspace_on_fence(MarginOf(invocation, std::ssize(tensors_)) == Margin::kGuard);
  request_.set_poison_shared_memory(invocation.detectors.contains(Detector::kSharedPoison));
  request_.set_disturb_scheduling(invocation.detectors.contains(Detector::kDisturbance));
}

void StagedCall::DescribeLaunches(const Invocation& invocation) {
  request_.set_graph(graph_);
  request_.set_rounding(invocation.rounding);
  if (graph_) {
    wire::Launch& warm_up = *request_.add_launches();
    warm_up.set_rng_seed(~invocation.launches[0].seed);
    warm_up.set_rng_offset(invocation.launches[0].offset + (kRngStride << 16));
  }
  int done = 0;
  for (const RngRun& run : invocation.launches) {
    // The very first launch finds its outputs poisoned already.
    const bool needs_poison = request_.launches_size() > 0 || run.count > 1;
    wire::Launch& launch = *request_.add_launches();
    launch.set_rng_seed(run.seed);
    launch.set_rng_offset(run.offset);
    launch.set_repeats(run.count - 1);
    for (const Tensor& tensor : tensors_) {
      const Placement& at = tensor.placement;
      if (at.span_bytes == 0) continue;
      if (IsLoaded(tensor) && (tensor.output || done == 0)) {
        SetCopy(tensor.source, at.offset, at.span_bytes, *launch.add_loads());
      }
      if (!tensor.input && needs_poison) {
        wire::Fill& fill = *launch.add_fills();
        SetSpan(at.offset, at.span_bytes, *fill.mutable_span());
        fill.set_byte(static_cast<int>(PoisonOf(at.type.dtype, invocation.second_poison)));
      }
      if (tensor.output && done < kept_count_) {
        SetCopy(at.offset, tensor.kept + done * at.span_bytes, at.span_bytes, *launch.add_stores());
      }
    }
    done += run.count;
  }
}

ops::Input StagedCall::Output(int index) const {
  const Placement& at = tensors_[outputs_[index]].placement;
  return ReadSpan(at, At(at.offset));
}

ops::Input StagedCall::OutputOfLaunch(int index, int launch) const {
  if (launch == kept_count_) return Output(index);
  const Tensor& tensor = tensors_[outputs_[index]];
  return ReadSpan(tensor.placement, At(tensor.kept + launch * tensor.placement.span_bytes));
}

std::vector<ops::Input> StagedCall::KeptOutputs(int index) const {
  std::vector<ops::Input> kept;
  kept.reserve(kept_count_);
  for (int i = 0; i < kept_count_; ++i) kept.push_back(OutputOfLaunch(index, i));
  return kept;
}

}  // namespace assay::kernel_tests
