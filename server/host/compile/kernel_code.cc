#include "server/host/compile/kernel_code.h"

#include <climits>
#include <filesystem>

#include "base/text.h"
#include "fmt/ranges.h"
#include "proto/names.h"
#include "server/host/compile/flags.h"
#include "server/workload/upload_check.h"

namespace assay::host {
namespace {

constexpr int kMostFiles = 10'000;
constexpr int kMostOptions = 500;

// nvcc hands its arguments to a shell, and splits some at commas.
absl::Status CheckForNvcc(const std::string& path, std::string_view field) {
  const size_t at = path.find_first_of("$`\"\\,");
  if (at == std::string::npos) return absl::OkStatus();
  return InvalidArgument("{}: nvcc cannot take the '{}' in \"{}\"", field, path[at], path);
}

absl::Status ValidateTree(const v1::KernelCode& code, Files& files) {
  const bool cuda = !IsPython(code) && DeviceOf(code).is_gpu();
  TreeCheck tree(files);
  for (int i = 0; i < code.sources_size(); ++i) {
    const v1::File& source = code.sources(i);
    const std::string field = fmt::format("sources[{}]", i);
    ASSAY_RETURN_IF_ERROR(tree.Add(source, field));
    if (IsPython(code)) continue;
    const Language language = LanguageOf(source);
    if (language == Language::kUnknown) {
      return InvalidArgument("{}: {} is not a .c, .cc, .cpp or .cu file", field, source.path());
    }
    if (language != Language::kCuda) continue;
    if (!cuda) return InvalidArgument("{}: {} needs the device \"cuda\"", field, source.path());
    ASSAY_RETURN_IF_ERROR(CheckForNvcc(source.path(), field));
  }
  for (int i = 0; i < code.headers_size(); ++i) {
    ASSAY_RETURN_IF_ERROR(tree.Add(code.headers(i), fmt::format("headers[{}]", i)));
  }
  for (const std::string& folder : code.include_dirs()) {
    ASSAY_RETURN_IF_ERROR(tree.AddFolder(folder, "include_dirs"));
    if (cuda) ASSAY_RETURN_IF_ERROR(CheckForNvcc(folder, "include_dirs"));
  }
  return absl::OkStatus();
}

absl::Status ValidatePython(const v1::KernelCode& code, Files& files) {
  if (std::ranges::count(kFrameworks, code.framework()) == 0) {
    return InvalidArgument("framework: \"{}\" is not one of {}", Printable(code.framework()),
                           fmt::join(kFrameworks, ", "));
  }
  if (code.sources_size() != 1 || !code.sources(0).path().ends_with(".py") || code.has_prebuilt() ||
      code.defines_size() + code.libraries_size() + code.flags_size() > 0) {
    return InvalidArgument(
        "sources: Python takes one .py file, and no defines, flags or libraries");
  }
  if (code.framework() == "numpy" && code.device() == DeviceId::AnyGpu().Name()) {
    return InvalidArgument("device: NumPy has only the cpu");
  }
  if (code.entry().size() > NAME_MAX || Printable(code.entry()) != code.entry()) {
    return InvalidArgument("entry: it is not a Python function's name");
  }
  const std::string first = code.include_dirs().empty() ? "." : code.include_dirs(0);
  if (first != "." && !code.sources(0).path().starts_with(first + "/")) {
    return InvalidArgument("include_dirs: the first must hold the source");
  }
  return ValidateTree(code, files);
}

}  // namespace

Language LanguageOf(const v1::File& source) {
  const std::filesystem::path extension = std::filesystem::path(source.path()).extension();
  if (extension == ".c") return Language::kC;
  if (extension == ".cc" || extension == ".cpp" || extension == ".cxx") return Language::kCxx;
  return extension == ".cu" ? Language::kCuda : Language::kUnknown;
}

std::string UsersPath(const v1::KernelCode& code, const std::string& path) {
  if (code.root().empty() || code.root() == ".") return path;
  return Printable(code.root()) + (code.root().ends_with('/') ? "" : "/") + path;
}

std::string KernelName(const v1::KernelCode& code) {
  return UsersPath(code, (code.has_prebuilt() ? code.prebuilt() : code.sources(0)).path());
}

absl::StatusOr<v1::KernelCode> WithSharedHeaders(v1::KernelCode code, const v1::JobSpec& spec) {
  if (code.header_sets().empty()) return code;
  for (const int set : code.header_sets()) {
    if (set < 0 || set >= spec.header_sets_size())
      return InvalidArgument("header_sets: the job has no set {}", set);
    // Past this it is refused anyway.
    if (code.headers_size() <= kMostFiles)
      code.mutable_headers()->MergeFrom(spec.header_sets(set).files());
  }
  code.clear_header_sets();

  return code;
}

absl::Status ValidateKernelCode(const v1::KernelCode& code, Files& files) {
  if (!IsKindOfDevice(code.device()) && !(IsPython(code) && code.device().empty())) {
    return InvalidArgument("device: \"{}\" is not \"cpu\" or \"cuda\"", Printable(code.device()));
  }
  if (!IsPython(code) && !IsIdentifier(EntryOf(code))) {
    return InvalidArgument("entry: \"{}\" is not a C function's name", Printable(code.entry()));
  }
  if (code.root().size() > PATH_MAX) return InvalidArgument("root: it is over {} bytes", PATH_MAX);
  const int file_count = code.sources_size() + code.headers_size();
  const int option_count =
      code.include_dirs_size() + code.defines_size() + code.libraries_size() + code.flags_size();
  if (code.has_prebuilt() && !IsPython(code)) {
    if (file_count + option_count == 0) return TreeCheck(files).Add(code.prebuilt(), "prebuilt");
    return InvalidArgument("prebuilt: a library takes no sources, defines, flags or libraries");
  }
  if (code.sources().empty()) return InvalidArgument("sources: give one, or a prebuilt library");
  if (file_count > kMostFiles) {
    return ResourceExhausted("headers: a kernel may have {} files at most", Grouped(kMostFiles));
  }
  if (option_count > kMostOptions) {
    return ResourceExhausted("flags: a kernel may have {} flags, defines, folders and libraries",
                             kMostOptions);
  }
  if (IsPython(code)) return ValidatePython(code, files);
  for (const std::string& library : code.libraries()) {
    if (IsIdentifier(library.substr(0, 1)) && library.size() < 100 && HasOnly(library, "_-+.")) {
      continue;
    }
    return InvalidArgument("libraries: \"{}\" is not a name such as cublas", Printable(library));
  }
  ASSAY_RETURN_IF_ERROR(SortFlags(code).status());
  return ValidateTree(code, files);
}

}  // namespace assay::host
