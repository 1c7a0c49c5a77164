#include "client/suite/code/kernel_code.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "client/suite/code/elf.h"
#include "client/suite/code/python_tree.h"
#include "client/suite/code/source_tree.h"
#include "client/suite/spelling_hints.h"
#include "fmt/ranges.h"
#include "proto/device_id.h"
#include "proto/names.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

bool IsNamedLikeLibrary(const fs::path& path) {
  const std::string name = path.filename().string();
  const size_t last_letter = name.find_last_not_of("0123456789.");  // As in "libx.so.1.2".
  return name.substr(0, last_letter + 1).ends_with(".so");
}

absl::Status SetPrebuilt(const fs::path& base, const KernelFlags& kernel, LocalFiles& files,
                         v1::KernelCode& code) {
  if (kernel.files.size() > 1 || !kernel.defines.empty() || !kernel.include_dirs.empty() ||
      !kernel.libraries.empty() || !kernel.flags.empty()) {
    return InvalidArgument(
        "a prebuilt library is not compiled, so it takes no other files, defines, include folders, "
        "libraries or flags");
  }
  const fs::path path = base / kernel.files.front();
  ASSAY_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  const absl::StatusOr<ElfInfo> elf = ReadElf(file);
  if (!elf.ok()) return WithContext(elf.status(), path.string());
  if (code.device().empty())
    code.set_device((elf->uses_cuda ? DeviceId::AnyGpu() : DeviceId::Cpu()).Name());
  ASSAY_ASSIGN_OR_RETURN(*code.mutable_prebuilt(), files.AddAs(path, path.filename()));
  return absl::OkStatus();
}

// Such as "x.py" or "x.py:name". Gives the length of the path.
std::optional<size_t> PythonPathLength(const std::string& name) {
  if (name.ends_with(".py")) return name.size();
  const size_t colon = name.rfind(".py:");
  if (colon == std::string::npos || name.find('/', colon) != std::string::npos) return std::nullopt;
  return colon + 3;
}

absl::Status SetPython(const fs::path& base, const KernelSpec& spec, LocalFiles& files,
                       v1::KernelCode& code) {
  const KernelFlags& kernel = spec.flags;
  if (kernel.files.size() > 1 || !kernel.defines.empty() || !kernel.libraries.empty() ||
      !kernel.flags.empty()) {
    return InvalidArgument(
        "Python takes one file, whose local modules need no listing, and no defines, libraries or "
        "flags");
  }
  const std::string& named = kernel.files.front();
  const std::string file = named.substr(0, *PythonPathLength(named));
  if (file.size() + 1 < named.size() && kernel.entry.empty())
    code.set_entry(Printable(named.substr(file.size() + 1)));
  ASSAY_RETURN_IF_ERROR(AddPythonTree(base, file, kernel.include_dirs, files, code));
  if (!kernel.framework.empty()) code.set_framework(kernel.framework);
  if (code.framework().empty()) code.set_framework(spec.default_framework);
  if (code.framework() != "torch") code.clear_uses_triton();
  if (IsPython(code)) return absl::OkStatus();
  return InvalidArgument(
      "{} imports none of {}; name the one that it uses with --framework or 'framework'",
      (base / file).string(), fmt::join(kFrameworks, ", "));
}

absl::Status SetSources(const fs::path& base, const KernelFlags& kernel, LocalFiles& files,
                        v1::KernelCode& code) {
  for (const std::string& name : kernel.files) {
    const fs::path extension = fs::path(name).extension();
    if (extension == ".cu") {
      if (DeviceId::Parse(code.device()) == DeviceId::Cpu()) {
        return InvalidArgument("{} is CUDA code, but a CPU kernel is needed here", Quoted(name));
      }
      code.set_device(DeviceId::AnyGpu().Name());
    } else if (extension != ".c" && extension != ".cc" && extension != ".cpp") {
      return InvalidArgument(
          "{} is not a .c, .cc, .cpp, .cu or .py source, nor a .so library; headers need no "
          "listing",
          Quoted(name));
    }
  }
  if (code.device().empty()) code.set_device(DeviceId::Cpu().Name());
  for (const std::string& define : kernel.defines) code.add_defines(Printable(define));
  for (const std::string& library : kernel.libraries) code.add_libraries(Printable(library));
  for (const std::string& flag : kernel.flags) code.add_flags(Printable(flag));
  return AddSourceTree(base, kernel, files, code);
}

}  // namespace

absl::StatusOr<v1::KernelCode> MakeKernelCode(const fs::path& base, const KernelSpec& spec,
                                              LocalFiles& files) {
  const KernelFlags& kernel = spec.flags;
  if (kernel.files.empty()) return InvalidArgument("a kernel needs a source file or a library");
  v1::KernelCode code;
  code.set_device(spec.device);
  code.set_entry(Printable(kernel.entry));
  if (!kernel.framework.empty() && std::ranges::count(kFrameworks, kernel.framework) == 0) {
    return InvalidArgument("there is no framework {}{}", Quoted(kernel.framework),
                           DidYouMean(kernel.framework, kFrameworks,
                                      fmt::format("there are {}", fmt::join(kFrameworks, ", "))));
  }
  const auto is_python = [](const std::string& name) { return PythonPathLength(name).has_value(); };
  if (std::ranges::any_of(kernel.files, is_python)) {
    ASSAY_RETURN_IF_ERROR(SetPython(base, spec, files, code));
    return code;
  }
  if (!kernel.framework.empty()) return InvalidArgument("only a .py file has a framework");
  const bool prebuilt = spec.prebuilt || std::ranges::any_of(kernel.files, IsNamedLikeLibrary);
  ASSAY_RETURN_IF_ERROR(prebuilt ? SetPrebuilt(base, kernel, files, code)
                                 : SetSources(base, kernel, files, code));
  return code;
}

KernelSpec JudgeSpec(const v1::KernelTest& test) {
  const bool has_python = !test.kernels().empty() && IsPython(test.kernels(0));
  return {.flags = {},
          .device = DeviceId::Cpu().Name(),
          .default_framework = has_python ? test.kernels(0).framework() : "numpy"};
}

}  // namespace assay::client
