// assay-runner: the process in which kernels run. proto/wire/runner.proto describes it.
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "base/version.h"
#include "proto/device_id.h"
#include "runner/cpu_device.h"
#include "runner/cuda/cuda.h"
#include "runner/library.h"
#include "runner/serve.h"

namespace assay::runner {
namespace {

constexpr char kUsage[] =
    "usage: assay-runner --device cpu|cuda --library PATH\n"
    "       assay-runner --list-gpus\n"
    "assayd starts this program to run kernels. It is of no use by itself.\n";

struct Arguments {
  bool list_gpus = false;
  std::optional<DeviceId> device;
  std::string library;
};

std::optional<Arguments> Parse(std::span<char* const> words) {
  Arguments arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const bool has_value = i + 1 < words.size();
    if (word == "--list-gpus") {
      arguments.list_gpus = true;
    } else if (word == "--device" && has_value) {
      arguments.device = DeviceId::Parse(words[++i]);
    } else if (word == "--library" && has_value) {
      arguments.library = words[++i];
    } else {
      return std::nullopt;
    }
  }

  if (!arguments.list_gpus && (!arguments.device || arguments.library.empty())) return std::nullopt;
  return arguments;
}

// Null if the GPUs are only to be listed.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const Arguments& arguments, wire::Hello& hello) {
  if (!arguments.list_gpus && arguments.device->is_cpu()) return MakeCpuDevice();
  ASSAY_RETURN_IF_ERROR(DescribeGpus(hello));
  if (arguments.list_gpus) return nullptr;
  return MakeCudaDevice();
}

[[noreturn]] void Main(const Arguments& arguments) {
  if (const absl::Status prepared = PrepareProcess(); !prepared.ok()) Exit(prepared);
  wire::Hello hello;
  const auto device = OpenDevice(arguments, hello);
  hello.set_error(Message(device.status()));
  const absl::Status sent = SendToDaemon(hello);
  if (!sent.ok() || !device.ok() || *device == nullptr) Exit(sent);
  Library library(arguments.library, **device);
  Exit(ServeRequests(**device, library));
}

}  // namespace
}  // namespace assay::runner

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--version") {
    fmt::print("assay-runner {}\n", assay::kVersion);
    return 0;
  }
  const auto arguments = assay::runner::Parse({argv + 1, argv + argc});
  if (!arguments) {
    std::fputs(assay::runner::kUsage, stderr);
    return 2;
  }
  assay::runner::Main(*arguments);
}
