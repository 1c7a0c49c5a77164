#include "server/host/environment_record.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "base/parallel.h"
#include "base/text.h"
#include "base/version.h"

namespace assay::host {
namespace {

// The value on the first line of a file that starts with `key`.
std::string ValueInFile(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const size_t first = line.find_first_not_of(" \t:=\"", key.size());
    if (first == std::string::npos) break;
    return Printable(line.substr(first, line.find_last_not_of(" \"") + 1 - first));
  }
  return "";
}

}  // namespace

v1::Environment DescribeEnvironment(const Toolchain& toolchain, const GpuInventory& gpus) {
  utsname system{};
  uname(&system);
  const std::string distribution = ValueInFile("/etc/os-release", "PRETTY_NAME");
  const std::string cpu = ValueInFile("/proc/cpuinfo", "model name");
  v1::Environment environment;
  environment.set_assay_version(kVersion);
  environment.set_host(Printable(system.nodename));
  environment.set_os(fmt::format("{}{}Linux {}", distribution, distribution.empty() ? "" : ", ",
                                 Printable(system.release)));
  environment.set_cpu(cpu.empty() ? system.machine : cpu);
  environment.set_cpu_count(CoreCount());
  environment.set_memory_bytes(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  environment.set_driver_version(gpus.driver_version);
  environment.set_cuda_version(gpus.found.driver_cuda_version());
  environment.set_compiler(toolchain.cxx.version);
  environment.set_cuda_compiler(toolchain.nvcc.version);
  for (const wire::Hello::Gpu& found : gpus.found.gpus()) {
    v1::Gpu& gpu = *environment.add_gpus();
    gpu.set_index(environment.gpus_size() - 1);
    gpu.set_name(found.name());
    gpu.set_uuid(found.uuid());
    gpu.set_architecture(fmt::format("sm_{}", found.compute_capability()));
    gpu.set_memory_bytes(found.memory_bytes());
  }
  return environment;
}

}  // namespace assay::host
