#include "server/host/compile/recipe.h"

#include <set>

#include "proto/names.h"
#include "server/host/compile/flags.h"
#include "server/host/compile/kernel_code.h"

namespace assay::host {
namespace {

using Words = std::vector<std::string>;

// These symbols are weak, so that a kernel may define its own.
constexpr char kCudaRuntimeSource[] = R"(extern "C" int cudaFree(void*);
extern "C" int cudaGetLastError();
#define EXPORT extern "C" __attribute__((weak, visibility("default")))
EXPORT int assay_cuda_init() { return cudaFree(nullptr); }
EXPORT int assay_cuda_error() { return cudaGetLastError(); }
)";

Words& operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

class RecipeWriter {
 public:
  RecipeWriter(const v1::KernelCode& code, const CompileTarget& target, CompilerFlags flags,
               bool sanitize)
      : code_(code), target_(target), flags_(std::move(flags)), sanitize_(sanitize) {}

  absl::StatusOr<Recipe> Write() {
    if (tools_.cxx.path.empty()) return FailedPrecondition("this host has no C++ compiler (c++)");
    if (!flags_.defines_header.empty()) recipe_.generated["defines.h"] = flags_.defines_header;
    std::set<std::string> seen;
    for (const v1::File& source : code_.sources()) {
      if (!seen.insert(source.path()).second) continue;
      const Language language = LanguageOf(source);
      if (language == Language::kC && tools_.cc.path.empty()) {
        return FailedPrecondition("this host has no C compiler (cc)");
      }
      Words command = language == Language::kCuda ? Nvcc() : HostCompiler(language);
      command += Includes();
      AddObject(std::move(command), kSourceFolder + source.path());
    }
    if (cuda_) {
      recipe_.generated["cuda_runtime.cc"] = kCudaRuntimeSource;
      AddObject({tools_.cxx.path, "-fPIC"}, "cuda_runtime.cc");
    }
    recipe_.link = Link();
    return std::move(recipe_);
  }

 private:
  void AddObject(Words command, const std::string& source) {
    objects_.push_back(fmt::format("{}.o", objects_.size()));
    recipe_.compile.push_back(std::move(command += {"-c", source, "-o", objects_.back()}));
  }

  Words Includes() const {
    Words words;
    if (!flags_.defines_header.empty()) words += {"-include", "defines.h"};
    for (const std::string& folder : code_.include_dirs()) {
      words.push_back(fmt::format("-I{}{}", kSourceFolder, folder == "." ? "" : folder));
    }
    return words += {"-I" + target_.include_dir.string()};
  }

  Words HostSanitizers() const {
    if (!sanitize_ || cuda_) return {};
    Words words = {"-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g",
                   "-fno-omit-frame-pointer"};
    if (tools_.is_clang()) words.emplace_back("-shared-libasan");
    return words;
  }

  Words HostCompiler(Language language) const {
    const bool is_c = language == Language::kC;
    // Line tables let the linker say where an undefined symbol is used.
    Words words = {(is_c ? tools_.cc : tools_.cxx).path, is_c ? "-std=gnu17" : "-std=c++20"};
    words += {"-O2", "-g1", "-fPIC", "-pthread", "-fno-semantic-interposition"};
    words += {fmt::format("-fmacro-prefix-map={}=", kSourceFolder)};
    if (cuda_) {
      for (const std::filesystem::path& folder : tools_.CudaIncludes())
        words += {"-I" + folder.string()};
    }
    words += is_c ? flags_.c : flags_.cxx;
    return words += HostSanitizers();
  }

  Words Architectures() const {
    Words words = flags_.architectures;
    if (words.empty() || flags_.native_architecture) words += target_.gpus.flags;
    return words;
  }

  Words Nvcc() const {
    Words words = {tools_.nvcc.path, "-Xcompiler=-fPIC"};
    // nvcc warns of an option that is given twice.
    const auto add_default = [&](const char* option, const char* value) {
      const auto sets_it = [&](const std::string& flag) { return flag.starts_with(option); };
      if (std::ranges::none_of(flags_.nvcc, sets_it)) words.push_back(option + std::string(value));
    };
    add_default("-std=", "c++20");
    add_default("-O", "2");
    if (sanitize_) add_default("-lineinfo", "");
    words += Architectures();
    return words += flags_.nvcc;
  }

  Words Link() const {
    Words words = {(cuda_ ? tools_.nvcc : tools_.cxx).path, "-shared", "-o", kBuiltLibrary};
    words += objects_;
    // -Bsymbolic-functions: the kernel's own `gamma` must not give way to the C library's.
    Words linker = {"--no-undefined", "-Bsymbolic-functions"};
    if (cuda_) {
      words += Architectures();
      for (const std::string& flag : flags_.link) words.push_back("-Xcompiler=" + flag);
      for (const char* name : {"lib64", "lib"}) {
        const std::string folder = tools_.cuda_root / name;
        words.push_back("-L" + folder);
        linker += {"-rpath", folder};
      }
    } else {
      words += flags_.link;
      words += HostSanitizers();
    }
    for (const std::string& word : linker) words += {"-Xlinker", word};
    for (const std::string& library : code_.libraries()) {
      if (library != "cudart") words.push_back("-l" + library);  // nvcc links its static copy.
    }
    return words += {"-lm", "-lpthread", "-ldl"};
  }

  const v1::KernelCode& code_;
  const CompileTarget& target_;
  const Toolchain& tools_ = target_.toolchain;
  const bool cuda_ = DeviceOf(code_).is_gpu();
  const CompilerFlags flags_;
  const bool sanitize_;
  Words objects_;
  Recipe recipe_;
};

}  // namespace

absl::StatusOr<Recipe> MakeRecipe(const v1::KernelCode& code, const CompileTarget& target,
                                  bool sanitize) {
  ASSAY_ASSIGN_OR_RETURN(CompilerFlags flags, SortFlags(code));
  return RecipeWriter(code, target, std::move(flags), sanitize).Write();
}

}  // namespace assay::host
