#include "server/host/compile/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "proto/names.h"
#include "server/workload/upload_check.h"

namespace assay::host {
namespace {

// These are extended globs. None lets a flag name a file, a plug-in or a program.

// The host's compilers and nvcc spell these alike.
constexpr const char* kSharedFlags[] = {"-O[0-3]", "-g", "-w", "-U?*"};

constexpr const char* kHostFlags[] = {
    "-O?(s|g|z|fast)",
    "-g[0-3]",
    "-W?*",
    "-pedantic?(-errors)",
    "-m!(llvm*)",
    "-pthread",
    "-f@(PIC|pic|permissive|openmp|openmp-simd)",
    "-f@(visibility|fp-contract|fp-model|excess-precision|vect-cost-model|max-errors)=*",
    "-f@(template-depth|constexpr-depth|constexpr-steps|constexpr-ops-limit)=*",
    "-f?(no-)@(fast-math|unsafe-math-optimizations|associative-math|reciprocal-math)",
    "-f?(no-)@(finite-math-only|math-errno|trapping-math|signed-zeros|rounding-math)",
    "-f?(no-)@(cx-limited-range|cx-fortran-rules|signed-char|unsigned-char|wrapv)",
    "-f?(no-)@(unroll-loops|unroll-all-loops|peel-loops|prefetch-loop-arrays|inline*)",
    "-f?(no-)@(tree-*vectorize|vectorize|slp-vectorize|lax-vector-conversions|builtin*)",
    "-f?(no-)@(strict-aliasing|strict-overflow|omit-frame-pointer|stack-protector*|plt)",
    "-f?(no-)@(exceptions|rtti|threadsafe-statics|visibility-inlines-hidden)",
    "-f?(no-)@(function-sections|data-sections|semantic-interposition|align-*)",
};

constexpr const char* kArchitectureFlags[] = {
    "@(-arch|--gpu-architecture|-code|--gpu-code|-gencode|--generate-code)=?*"};

constexpr const char* kNvccFlags[] = {
    "-?(-)@(use_fast_math|expt-relaxed-constexpr|expt-extended-lambda|extended-lambda|restrict)",
    "-?(-)@(extra-device-vectorization|resource-usage|res-usage|Wno-deprecated-gpu-targets)",
    "-?(-)@(forward-unknown-to-host-compiler|allow-unsupported-compiler)",
    "@(-lineinfo|--generate-line-info|-G|--device-debug|-Werror=all-warnings)",
    "-?(-)@(ftz|prec-div|prec-sqrt|fmad|rdc|relocatable-device-code)=@(true|false)",
    "-?(-)static-global-template-stub=@(true|false)",
    "-?(-)@(maxrregcount|threads|t|split-compile|diag-suppress|diag-warn|diag-error)=+([0-9,])",
    "-?(-)default-stream=@(legacy|null|per-thread)",
    "--Werror=+([a-z,-])",
    "@(-Xcudafe|--cudafe-options)=--@(diag_suppress=+([a-z0-9_])|display_error_number)",
    "@(-Xfatbin|--fatbin-options)=-?(-)compress-all",
};

constexpr const char* kPtxasFlags[] = {
    "@(-v|--verbose|-O[0-3]|-Werror|--warning-as-error|--disable-warnings)",
    "@(-warn-spills|--warn-on-spills|-warn-lmem-usage|--warn-on-local-memory-usage)",
    "-?(-)@(dlcm|dscm|def-load-cache|def-store-cache|maxrregcount|opt-level)=+([a-z0-9])",
    "-?(-)@(register-usage-level|allow-expensive-optimizations)=+([a-z0-9])",
};

// These flags may have a space before their value instead of "=".
constexpr const char* kFlagsWithValues[] = {
    "-@(D|U|t|arch|code|gencode|Xcompiler|Xptxas|Xcudafe|Xfatbin)",
    "--@(gpu-architecture|gpu-code|generate-code|compiler-options|ptxas-options|Werror)",
    "-?(-)@(ftz|prec-div|prec-sqrt|fmad|rdc|relocatable-device-code|maxrregcount|threads|std)",
    "-?(-)@(default-stream|split-compile|diag-suppress|diag-warn|diag-error)",
};

bool FitsAny(const std::string& flag, std::span<const char* const> globs) {
  constexpr size_t kLongestFlag = 200;
  return flag.size() <= kLongestFlag && HasOnly(flag, "_-+=.,[]") &&
         std::ranges::any_of(globs, [&](const char* glob) {
           return fnmatch(glob, flag.c_str(), FNM_EXTMATCH) == 0;
         });
}

// One word for each flag, with "=" before its value.
std::vector<std::string> JoinedFlags(const v1::KernelCode& code) {
  std::vector<std::string> flags;
  bool wants_value = false;
  for (const std::string& given : code.flags()) {
    if (given.starts_with("-D") && given.size() > 2 && given[2] != ' ' && !wants_value) {
      flags.push_back(given);
      continue;
    }
    for (const absl::string_view word : absl::StrSplit(given, ' ', absl::SkipEmpty())) {
      if (!wants_value) flags.emplace_back();
      if (wants_value && flags.back() != "-D" && flags.back() != "-U") flags.back() += '=';
      flags.back().append(word.data(), word.size());
      wants_value = !wants_value && FitsAny(flags.back(), kFlagsWithValues);
    }
  }
  return flags;
}

class FlagSorter {
 public:
  explicit FlagSorter(bool cuda) : cuda_(cuda) {}

  bool AddDefine(const std::string& define) {
    const size_t equals = define.find('=');
    const std::string name = define.substr(0, equals);
    const std::string value = equals == std::string::npos ? "1" : define.substr(equals + 1);
    const std::string bare_name = name.substr(0, name.find('('));
    if (!IsIdentifier(bare_name) || Printable(define) != define ||
        define.find('\n') != std::string::npos || define.ends_with('\\')) {
      return false;
    }
    if (name == bare_name && HasOnly(value, "_-+.:") && value.size() < 1000) {
      AddToAll("-D" + define);
    } else {
      sorted.defines_header += fmt::format("#line 1 \"<defines>\"\n#define {} {}\n", name, value);
    }
    return true;
  }

  bool Add(const std::string& flag) {
    if (flag.starts_with("-D")) return AddDefine(flag.substr(2));
    if (const auto parts = Passed(flag, "-Xcompiler=", "--compiler-options=")) {
      return std::ranges::all_of(*parts, [this](const auto& part) { return AddForHost(part); });
    }
    if (cuda_ && IsForNvcc(flag)) {
      if (!FitsAny(flag, kArchitectureFlags)) {
        sorted.nvcc.push_back(flag);
      } else if (flag.ends_with("=native")) {
        sorted.native_architecture = true;
      } else {
        sorted.architectures.push_back(flag);
      }
      return true;
    }
    return AddForHost(flag);
  }

  static bool IsForNvcc(const std::string& flag) {
    if (const auto parts = Passed(flag, "-Xptxas=", "--ptxas-options=")) {
      return std::ranges::all_of(*parts, [](auto& part) { return FitsAny(part, kPtxasFlags); });
    }
    return FitsAny(flag, kNvccFlags) || FitsAny(flag, kArchitectureFlags);
  }

  CompilerFlags sorted;

 private:
  // The flags that nvcc is to pass to another tool.
  static std::optional<std::vector<std::string>> Passed(const std::string& flag, const char* name,
                                                        const char* long_name) {
    if (!flag.starts_with(name) && !flag.starts_with(long_name)) return std::nullopt;
    return absl::StrSplit(flag.substr(flag.find('=') + 1), ',');
  }

  bool AddForHost(std::string flag) {
    if (flag.starts_with("--std=")) flag.erase(0, 1);
    if (flag.find(',') != std::string::npos) return false;  // -Wl, -Wa and -Wp.
    if (FitsAny(flag, std::array{"-std=@(c|gnu)++[12][0-9a-z]"})) {
      sorted.cxx.push_back(flag);
      sorted.nvcc.push_back("-std=c" + flag.substr(flag.find('+')));
    } else if (FitsAny(flag, std::array{"-std=@(c|gnu)[0-9][0-9x]"})) {
      sorted.c.push_back(flag);
    } else if (FitsAny(flag, kSharedFlags)) {
      AddToAll(flag);
    } else if (FitsAny(flag, kHostFlags)) {
      sorted.c.push_back(flag);
      sorted.cxx.push_back(flag);
      sorted.nvcc.push_back("-Xcompiler=" + flag);
      if (flag == "-fopenmp") sorted.link.push_back(flag);
    } else {
      return false;
    }
    return true;
  }

  void AddToAll(const std::string& flag) {
    for (auto* flags : {&sorted.c, &sorted.cxx, &sorted.nvcc}) flags->push_back(flag);
  }

  bool cuda_;
};

std::string_view AdviceOn(const std::string& flag) {
  if (flag.starts_with("-I") || flag.starts_with("-isystem")) return "use `include_dirs`";
  if (flag.starts_with("-l") && flag != "-lineinfo") return "use `libraries`";
  if (FlagSorter::IsForNvcc(flag)) return "it is for CUDA kernels";
  return "docs/sandbox.md lists those that are";
}

}  // namespace

absl::StatusOr<CompilerFlags> SortFlags(const v1::KernelCode& code) {
  FlagSorter sorter(DeviceOf(code).is_gpu());
  for (const std::string& define : code.defines()) {
    if (sorter.AddDefine(define)) continue;
    return InvalidArgument("defines: \"{}\" is not NAME or NAME=VALUE on one line",
                           Printable(define));
  }
  for (const std::string& flag : JoinedFlags(code)) {
    if (sorter.Add(flag)) continue;
    return InvalidArgument("flags: \"{}\" is not allowed; {}", Printable(flag), AdviceOn(flag));
  }
  return std::move(sorter.sorted);
}

}  // namespace assay::host
