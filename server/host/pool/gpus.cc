#include "server/host/pool/gpus.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <array>
#include <cstdlib>

#include "base/text.h"
#include "server/workload/batch.h"
#include "tensor/dtype.h"

namespace assay::host {
namespace {

// The driver numbers its device files in an order of its own.
std::string DeviceNode(const wire::Hello::Gpu& gpu) {
  constexpr std::string_view kLabel = "Device Minor:";
  const std::string information = ReadFile(fmt::format("/proc/driver/nvidia/gpus/{}/information",
                                                       absl::AsciiStrToLower(gpu.pci_bus_id())),
                                           1 << 16)
                                      .value_or("");
  if (const size_t at = information.find(kLabel); at != std::string::npos) {
    return fmt::format("/dev/nvidia{}",
                       std::strtol(information.c_str() + at + kLabel.size(), nullptr, 10));
  }
  // Some containers lack that file. If they have but one GPU, there is no doubt.
  std::vector<std::string> nodes;
  for (int minor = 0; minor < 64; ++minor) {
    std::error_code error;
    const std::string node = fmt::format("/dev/nvidia{}", minor);
    if (std::filesystem::exists(node, error)) nodes.push_back(node);
  }
  return nodes.size() == 1 ? nodes[0] : "";
}

absl::StatusOr<wire::Hello> AskRunner(const std::filesystem::path& runner, const Variables& env) {
  const Spawner spawner({.sandbox = false});
  ASSAY_ASSIGN_OR_RETURN(const auto arena, Arena::Create());
  const SpawnRequest spawn{.command = {.argv = {runner, "--list-gpus"}, .env = env},
                           .all_gpus = true};
  ASSAY_ASSIGN_OR_RETURN(const auto process, RunnerProcess::Start(spawner, spawn, arena->fd(), {}));
  return process->hello();
}

absl::StatusOr<wire::Hello> ListVisible(const std::filesystem::path& runner, const Variables& env) {
  const absl::StatusOr<wire::Hello> hello = AskRunner(runner, env);
  return absl::IsUnavailable(hello.status()) ? AskRunner(runner, env)
                                             : hello;  // It may have been killed.
}

// A process may see only the first of several MIG instances, so each is asked for by itself.
absl::StatusOr<wire::Hello> ListGpus(const std::filesystem::path& runner) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr || !absl::StrContains(visible, "MIG-")) return ListVisible(runner, {});
  wire::Hello all;
  for (const absl::string_view name : absl::StrSplit(visible, ',', absl::SkipEmpty())) {
    const auto one = ListVisible(runner, {{"CUDA_VISIBLE_DEVICES", std::string(name)}});
    ASSAY_RETURN_IF_ERROR(WithContext(one.status(), std::string(name)));
    all.MergeFrom(*one);
  }
  return all;
}

}  // namespace

GpuInventory FindGpus(const std::filesystem::path& runner) {
  const absl::StatusOr<wire::Hello> hello = ListGpus(runner);
  GpuInventory inventory;
  inventory.found = hello.value_or(wire::Hello());
  while (inventory.found.gpus_size() > kMostGpus) inventory.found.mutable_gpus()->RemoveLast();
  for (const wire::Hello::Gpu& gpu : inventory.found.gpus()) {
    inventory.access.push_back({gpu.uuid(), DeviceNode(gpu), gpu.exclusive_process()});
  }
  inventory.driver_version = ReadFile("/sys/module/nvidia/version", 256).value_or("");
  absl::StripAsciiWhitespace(&inventory.driver_version);
  if (inventory.access.empty()) {
    inventory.why_none = hello.ok() ? "this host has no CUDA GPU" : Message(hello.status());
  }
  return inventory;
}

absl::Status RunProbe(RunnerProcess& runner, Arena& arena, const std::stop_token& stop) {
  constexpr int64_t kCount = 4096;
  constexpr int64_t kBytes = kCount * sizeof(float);
  ASSAY_RETURN_IF_ERROR(arena.Reserve(std::array{kBytes, kBytes, kBytes}));
  const auto values = [&](int slot) {
    return reinterpret_cast<float*>(arena.data() + arena.slots()[slot].offset);
  };
  wire::Request request;
  request.set_entry("assay_add");
  request.set_arena_bytes(arena.size());
  request.add_launches();
  for (int slot = 0; slot < 3; ++slot) {
    wire::Span& buffer = *request.add_buffers();
    buffer.set_offset(arena.slots()[slot].offset);
    buffer.set_bytes(kBytes);
    wire::Tensor& tensor = slot < 2 ? *request.add_inputs() : *request.add_outputs();
    tensor.set_offset(buffer.offset());
    tensor.add_strides(1);
    tensor.mutable_type()->set_code(ToDlType(DType::kFloat32).code);
    tensor.mutable_type()->set_bits(ToDlType(DType::kFloat32).bits);
    tensor.mutable_type()->add_shape(kCount);
    for (int i = 0; i < kCount; ++i) values(slot)[i] = slot < 2 ? i * (slot + 1) : -1;
  }
  ASSAY_ASSIGN_OR_RETURN(const Observation seen,
                         runner.Exchange(request, Seconds(120), Sanitizer::kNone, stop));
  const wire::Reply& reply = seen.reply;
  const std::string trouble = seen.cause + reply.load_error() + reply.device_error();
  if (!trouble.empty()) return Unavailable("{}", Printable(trouble));
  for (int i = 0; i < kCount; ++i) {
    if (values(2)[i] != 3 * i) return Unavailable("{} + {} came out as {}", i, 2 * i, values(2)[i]);
  }
  return absl::OkStatus();
}

}  // namespace assay::host
