#include "server/host/compile/compiler.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>

#include <set>

#include "base/no_room.h"
#include "base/sha256.h"
#include "base/text.h"
#include "server/host/compile/kernel_code.h"
#include "server/host/spawn/scratch.h"

namespace assay::host {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostDiagnosticBytes = 32 << 10;
constexpr int64_t kLargestBuiltFile = int64_t{2} << 30;

// Hashes the field's length first, so that no two lists of fields give the same bytes.
void HashField(Sha256& hash, std::string_view field) {
  hash.Update(fmt::format("{}:", field.size())).Update(field);
}

std::string IdentityOf(const CompileTarget& target) {
  Sha256 hash;
  const Toolchain& tools = target.toolchain;
  for (const auto* tool : {&tools.cc, &tools.cxx, &tools.nvcc}) HashField(hash, tool->version);
  std::set<fs::path> headers;
  for (const char* folder : {"assay", "dlpack"}) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(target.include_dir / folder, error)) {
      headers.insert(entry.path());
    }
  }
  for (const fs::path& header : headers) HashField(hash, ReadFile(header, 1 << 24).value_or(""));
  return hash.Finish();
}

absl::Status LayOutSources(const Recipe& recipe, const v1::KernelCode& code, Files& files,
                           const fs::path& folder) {
  // Copies, not links: the compiler may write here.
  for (const auto* list : {&code.sources(), &code.headers()}) {
    for (const v1::File& file : *list) {
      ASSAY_ASSIGN_OR_RETURN(const std::string stored, files.Path(file.digest()));
      ASSAY_RETURN_IF_ERROR(PlaceFile(stored, folder / kSourceFolder / file.path(), false));
    }
  }
  for (const std::string& include_dir : code.include_dirs()) {
    ASSAY_RETURN_IF_ERROR(MakeFolders(folder / kSourceFolder / include_dir));
  }
  for (const auto& [name, text] : recipe.generated) {
    ASSAY_RETURN_IF_ERROR(AsServiceFault(WriteFile(folder / name, text)));
  }
  return absl::OkStatus();
}

// A compiler's driver exits as for a syntax error when one of its programs is killed or the disk is
// full, so only its output shows the difference.
bool IsHostsFault(const Completion& done) {
  const auto printed = [&](const char* text) { return absl::StrContains(done.output, text); };
  return done.exit.killed() || printed("Killed signal terminated program") ||
         printed("Terminated signal terminated program") || printed("died due to signal 9") ||
         printed("died due to signal 15") || printed("terminated with signal 9") ||
         printed("No space left on device");
}

std::string WithUsersPaths(const v1::KernelCode& code, const std::string& text) {
  std::string mapped = absl::StrReplaceAll(text, {{kSourceFolder, UsersPath(code, "")}});
  absl::StripTrailingAsciiWhitespace(&mapped);
  return mapped;
}

}  // namespace

Compiler::Compiler(CompilerOptions options, const Spawner& spawner)
    : options_(std::move(options)),
      spawner_(spawner),
      cache_(options_.cache_dir),
      identity_(IdentityOf(options_.target)),
      slots_(options_.max_running) {}

absl::StatusOr<CachedKernel> Compiler::Compile(const std::string& owner, const v1::KernelCode& code,
                                               bool sanitize, Files& files,
                                               const std::stop_token& stop) {
  ASSAY_ASSIGN_OR_RETURN(const Recipe recipe, MakeRecipe(code, options_.target, sanitize));
  const auto compile = [&] {
    absl::StatusOr<CompilerOutput> output = Cancelled("stopped");
    // Each job has `files` of its own.
    slots_.Run({owner, &files}, stop, [&] {
      output = Follow(recipe, code, files, stop);
      if (absl::IsUnavailable(output.status())) output = Follow(recipe, code, files, stop);
    });
    return output;
  };
  absl::StatusOr<CachedKernel> kernel = cache_.Get(Key(owner, code, recipe), compile, stop);
  if (!kernel.ok()) {
    std::string message = WithUsersPaths(code, Message(kernel.status()));
    if (absl::StrContains(message, "undefined reference to `cu")) {
      message += "\nName the toolkit's libraries that it calls, such as cublas, in `libraries`.";
    }
    const bool diagnostics = absl::IsInvalidArgument(kernel.status());
    return absl::Status(
        kernel.status().code(),
        fmt::format("{} {}{}", KernelName(code),
                    diagnostics ? "does not compile:\n" : "could not be compiled: ", message));
  }
  kernel->warnings = WithUsersPaths(code, kernel->warnings);
  return kernel;
}

std::string Compiler::Key(const std::string& owner, const v1::KernelCode& code,
                          const Recipe& recipe) const {
  Sha256 hash;
  for (const std::string& field : {identity_, options_.cpu, owner}) HashField(hash, field);
  // Sorted, because the order of the headers depends on which of them other kernels share.
  std::set<std::string> files;
  for (const auto* list : {&code.sources(), &code.headers()}) {
    for (const v1::File& file : *list) files.insert(file.digest() + file.path());
  }
  for (const std::string& file : files) HashField(hash, file);
  for (const auto& [name, text] : recipe.generated) HashField(hash, text);
  for (const std::vector<std::string>& command : recipe.compile) {
    for (const std::string& word : command) HashField(hash, word);
  }
  for (const std::string& word : recipe.link) HashField(hash, word);
  return hash.Finish();
}

absl::StatusOr<CompilerOutput> Compiler::Follow(const Recipe& recipe, const v1::KernelCode& code,
                                                Files& files, const std::stop_token& stop) {
  ASSAY_ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::Create(options_.scratch_dir));
  const fs::path& folder = scratch->path();
  ASSAY_RETURN_IF_ERROR(LayOutSources(recipe, code, files, folder));
  Seconds time_left(spawner_.limits().max_compile_seconds);
  CompilerOutput output;
  std::vector<std::vector<std::string>> commands = recipe.compile;
  commands.push_back(recipe.link);
  for (const std::vector<std::string>& argv : commands) {
    ASSAY_ASSIGN_OR_RETURN(const std::string printed, RunCommand(argv, folder, time_left, stop));
    if (output.warnings.size() < kMostDiagnosticBytes) output.warnings += printed;
  }
  // A compiler's output is as untrusted as its input: a symbolic link could lead to a secret.
  absl::StatusOr<Fd> library = Open(folder / kBuiltLibrary, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!library.ok()) return InvalidArgument("the linker left no library");
  output.library = *std::move(library);
  return output;
}

absl::StatusOr<std::string> Compiler::RunCommand(const std::vector<std::string>& argv,
                                                 const fs::path& folder, Seconds& time_left,
                                                 const std::stop_token& stop) {
  const auto start = Clock::now();
  const Command command{.argv = argv,
                        .env = {{"LC_ALL", "C"}, {"TMPDIR", "."}},
                        .folder = folder,
                        .max_file_bytes = kLargestBuiltFile};
  const auto process = spawner_.Start({.command = command, .untrusted = true, .writable = folder});
  const absl::StatusOr<Completion> done =
      process.ok() ? Complete(**process, time_left, kMostDiagnosticBytes, stop)
                   : AsServiceFault(process.status());
  time_left -= Clock::now() - start;

  if (absl::IsDeadlineExceeded(done.status())) {
    return ResourceExhausted("the compiler ran for more than {} s (max_compile_seconds)",
                             spawner_.limits().max_compile_seconds);
  }
  if (IsTooLarge(done.status())) {
    return ResourceExhausted("the compiler {}", Message(done.status()));
  }
  ASSAY_RETURN_IF_ERROR(done.status());
  std::string printed = Printable(absl::StrReplaceAll(
      done->output, {{folder.string() + "/./", ""}, {folder.string() + "/", ""}}));
  if (done->exit.ok()) return printed;
  if (printed.empty()) printed = "the compiler " + done->exit.Text();
  return IsHostsFault(*done) ? Unavailable("{}", printed) : InvalidArgument("{}", printed);
}

}  // namespace assay::host
