#include "server/program_tests/gtest/staged_program.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/no_room.h"
#include "base/text.h"
#include "server/host/compile/binary_check.h"
#include "server/program_tests/gtest/filter.h"
#include "server/program_tests/gtest/program_spec.h"
#include "server/program_tests/gtest/xml_report.h"

namespace assay::program_tests {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kListTimeout(60);
constexpr int64_t kLargestReport = 64 << 20;
// Several names of this length fit in one argument, which Linux caps at 128 KiB.
constexpr size_t kLongestTestName = 8192;

// Works out the cause from the dynamic loader's messages.
std::string WhyItCannotList(const host::Completion& done) {
  const auto printed = [&](const char* text) { return absl::StrContains(done.output, text); };
  if (printed("version `GLIBC_")) {
    return fmt::format("needs a newer glibc than this host's {}", gnu_get_libc_version());
  }
  if ((printed("version `") && printed("' not found")) || printed("symbol lookup error")) {
    return "needs a newer version of a library than this host has";
  }
  if (printed("error while loading shared libraries")) {
    return "needs a shared library that this host lacks and that was not uploaded";
  }
  if (done.exit.ok())
    return "listed no tests; is it a GoogleTest program, of version 1.8.1 or later?";
  return done.exit.Text() + " when it was asked to list its tests";
}

absl::Status AboutFile(const v1::File& file, const absl::Status& status) {
  if (status.ok() || absl::IsCancelled(status)) return status;
  return Reworded(status, file.path() + " " + Message(status));
}

}  // namespace

std::optional<std::vector<TestOutcome>> RunningProgram::ReadReport() const {
  return ParseXmlReport(
      ReadFile(fmt::format("/proc/self/fd/{}", report.get()), kLargestReport).value_or(""));
}

absl::StatusOr<host::Exit> RunningProgram::ExitOfProgram(const host::Exit& of_process) const {
  if (!status || of_process.signal != 0) return of_process;
  int number = 0;
  if (!absl::SimpleAtoi(ReadFile(fmt::format("/proc/self/fd/{}", status.get()), 16).value_or(""),
                        &number)) {
    return Unavailable("compute-sanitizer {} without running the program", of_process.Text());
  }
  // If the program exited 0, the tool's own status still reports what it found after the last test.
  return number == 0 ? of_process : host::Exit::FromShell(number);
}

absl::StatusOr<std::unique_ptr<StagedProgram>> StagedProgram::Stage(
    host::Host& host, const v1::GoogleTestProgram& spec, Files& files) {
  std::unique_ptr<StagedProgram> program(new StagedProgram(host, spec));
  ASSAY_ASSIGN_OR_RETURN(program->tree_, host::ScratchFolder::Create(host.options().scratch_dir));
  const auto place = [&](const v1::File& file, const fs::path& to, bool may_link) -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(const std::string stored, files.Path(file.digest()));
    return host::PlaceFile(stored, to, may_link);
  };
  // Outside the sandbox nothing would keep a test from changing a stored file through its link.
  const bool may_link = host.spawner().sandboxed();
  program->executable_ = program->code_folder() / fs::path(spec.program().path()).filename();
  ASSAY_RETURN_IF_ERROR(place(spec.program(), program->executable_, false));
  if (chmod(program->executable_.c_str(), 0700) != 0)
    return host::AsServiceFault(SystemError("chmod"));
  ASSAY_RETURN_IF_ERROR(AboutFile(spec.program(), host::CheckRunsHere(program->executable_)));
  for (const v1::File& library : spec.libraries()) {
    ASSAY_RETURN_IF_ERROR(place(library, program->code_folder() / library.path(), may_link));
  }
  for (const v1::File& file : spec.files()) {
    ASSAY_RETURN_IF_ERROR(place(file, program->data_folder() / file.path(), may_link));
    program->data_.insert(program->data_folder() / *fs::path(file.path()).begin());
  }
  return program;
}

host::Variables StagedProgram::Environment() const {
  host::Variables env(spec_.env().begin(), spec_.env().end());
  for (const char* name : {"GTEST_BRIEF", "GTEST_BREAK_ON_FAILURE", "GTEST_FAIL_FAST",
                           "GTEST_SHUFFLE", "GTEST_SHARD_INDEX"}) {
    env[name] = "0";
  }
  env["GTEST_REPEAT"] = env["GTEST_TOTAL_SHARDS"] = "1";
  std::string path = code_folder();
  for (const host::Variables* from : {&std::as_const(env), &host_.spawner().environment()}) {
    const auto found = from->find("LD_LIBRARY_PATH");
    if (found != from->end() && !found->second.empty()) path += ":" + found->second;
  }
  if (const fs::path& cuda = host_.compiler().toolchain().cuda_root; !cuda.empty()) {
    path += fmt::format(":{0}/lib64:{0}/lib", cuda.string());
  }
  env["LD_LIBRARY_PATH"] = path;
  return env;
}

absl::StatusOr<RunningProgram> StagedProgram::Start(const std::vector<std::string>& flags,
                                                    const host::GpuAccess* gpu,
                                                    bool memcheck) const {
  RunningProgram running;
  running.report = Fd(memfd_create("assay-report", MFD_CLOEXEC));
  if (!running.report) return host::AsServiceFault(SystemError("cannot make a memfd"));
  host::SpawnRequest spawn{.command = {{}, Environment(), data_folder(), {running.report.get()}},
                           .untrusted = true,
                           .gpu = gpu,
                           .readable = {data_.begin(), data_.end()},
                           .fresh_folder = true};
  spawn.readable.push_back(code_folder());
  std::vector<std::string>& argv = spawn.command.argv;
  if (memcheck) {
    running.status = Fd(memfd_create("assay-status", MFD_CLOEXEC));
    if (!running.status) return host::AsServiceFault(SystemError("cannot make a memfd"));
    spawn.command.fds.push_back(running.status.get());
    // compute-sanitizer fails a process that makes no CUDA call. If told not to, it exits 0 even
    // when that process crashed. So a shell between the two records the program's true status.
    argv = host_.compiler().toolchain().ComputeSanitizerCommand("memcheck");
    argv.insert(argv.end(), {"--require-cuda-init=no", "--target-processes=all", "/bin/sh", "-c",
                             R"("$@" 4>&-; echo $? >&4)", "sh"});
  }
  argv.push_back(executable_);
  std::ranges::remove_copy_if(spec_.args(), std::back_inserter(argv), IsOverruled);
  argv.insert(argv.end(),
              {"--gtest_color=no", "--gtest_print_time=1", "--gtest_output=xml:/proc/self/fd/3"});
  for (const std::string& flag : flags) {
    if (flag.size() <= kLongestFlag) {
      argv.push_back(flag);
      continue;
    }
    running.flag_file = Fd(memfd_create("assay-flags", MFD_CLOEXEC));
    if (!running.flag_file) return host::AsServiceFault(SystemError("cannot make a memfd"));
    ASSAY_RETURN_IF_ERROR(host::AsServiceFault(WriteAll(running.flag_file.get(), flag)));
    argv.push_back(fmt::format("--gtest_flagfile=/proc/self/fd/{}", 3 + spawn.command.fds.size()));
    spawn.command.fds.push_back(running.flag_file.get());
  }

  if (!host_.spawner().sandboxed()) {
    ASSAY_ASSIGN_OR_RETURN(running.folder, host::ScratchFolder::Create(tree_->path()));
    spawn.command.folder = running.folder->path();
    for (const fs::path& entry : data_) {
      if (symlink(entry.c_str(), (spawn.command.folder / entry.filename()).c_str()) == 0) continue;
      return host::AsServiceFault(SystemError("cannot link a data file"));
    }
  }
  ASSAY_ASSIGN_OR_RETURN(running.process, host_.spawner().Start(std::move(spawn)));
  return running;
}

absl::StatusOr<std::vector<std::string>> StagedProgram::TryList(
    const std::vector<std::string>& flags, const host::GpuAccess* gpu,
    const std::stop_token& stop) const {
  std::vector<std::string> listing = flags;
  listing.emplace_back("--gtest_list_tests");
  const absl::StatusOr<RunningProgram> running = Start(listing, gpu, /*memcheck=*/false);
  if (absl::IsNotFound(running.status())) return InvalidArgument("needs a loader that is not here");
  ASSAY_RETURN_IF_ERROR(host::AsServiceFault(running.status()));
  const absl::StatusOr<host::Completion> done =
      host::Complete(*running->process, kListTimeout, 4096, stop);
  if (absl::IsCancelled(done.status())) return done.status();
  if (!done.ok()) return InvalidArgument("{} while it listed its tests", Message(done.status()));
  if (done->exit.killed()) return Unavailable("{} from outside", done->exit.Text());

  // The exit status is ignored, because a `main` may fail any run in which no test passed.
  std::optional<std::vector<TestOutcome>> listed = running->ReadReport();
  if (!listed) {
    std::string output = absl::StrReplaceAll(done->output, {{code_folder().string() + "/", ""}});
    absl::StripAsciiWhitespace(&output);
    return InvalidArgument("{}{}{}", WhyItCannotList(*done), output.empty() ? "" : "\n",
                           Printable(output));
  }
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const TestOutcome& test : *listed) {
    if (test.name.size() > kLongestTestName) {
      return InvalidArgument("lists a name of more than {} bytes", kLongestTestName);
    }
    if (seen.insert(test.name).second) names.push_back(test.name);
  }
  return names;
}

bool StagedProgram::TakesLongFlags(const std::string& test, const host::GpuAccess* gpu,
                                   const std::stop_token& stop) const {
  const std::string filter = TestFilter().For({&test, 1}) + ":" + std::string(kLongestFlag, '_');
  const auto names = TryList({"--gtest_filter=" + filter}, gpu, stop);
  return names.ok() && *names == std::vector{test};
}

absl::StatusOr<std::vector<std::string>> StagedProgram::List(const std::vector<std::string>& flags,
                                                             const host::GpuAccess* gpu,
                                                             const std::stop_token& stop) const {
  absl::StatusOr<std::vector<std::string>> names = TryList(flags, gpu, stop);
  if (absl::IsUnavailable(names.status())) names = TryList(flags, gpu, stop);
  ASSAY_RETURN_IF_ERROR(AboutFile(spec_.program(), names.status()));
  return names;
}

}  // namespace assay::program_tests
