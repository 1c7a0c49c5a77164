#include "client/suite/suite_loader.h"

#include "base/fd.h"
#include "base/text.h"
#include "client/suite/code/kernel_code.h"
#include "client/suite/code/program.h"
#include "client/suite/code/pytest_project.h"
#include "client/suite/read/suite.h"
#include "client/suite/spelling_hints.h"
#include "client/suite/suite_search.h"
#include "client/suite/sweep_flags.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<v1::Suite> LoadSuite(const fs::path& path, const SuiteLimits& limits,
                                    LocalFiles& files) {
  constexpr std::string_view kCodeSuffixes[] = {".c", ".cc", ".cpp", ".cxx", ".cu", ".so", ".py"};
  if (std::ranges::count(kCodeSuffixes, path.extension().string()) > 0) {
    return InvalidArgument("{} is code, not a suite. To test it, pass --op NAME --kernel {}{}",
                           path.string(), ShellQuote(path.string()),
                           path.extension() == ".py" ? "; if it holds tests, --pytest" : "");
  }
  absl::StatusOr<std::string> text = ReadFile(path, limits.bytes.most);
  if (absl::IsResourceExhausted(text.status())) {
    return limits.bytes.Exceeded(path.string() + ": the suite file is too long", "byte");
  }
  ASSAY_RETURN_IF_ERROR(text.status());
  ASSAY_ASSIGN_OR_RETURN(v1::Suite suite, ReadSuite(*std::move(text), path, limits, files));
  suite.add_replay_args((path.string().starts_with('-') ? "./" : "") + Printable(path.string()));
  return suite;
}

void AddReplayFlag(const std::string& flag, const std::vector<std::string>& values,
                   v1::Suite& suite) {
  for (const std::string& value : values) {
    if (value.starts_with('-') && flag.starts_with("--")) {
      suite.add_replay_args(flag + "=" + Printable(value));
    } else {
      suite.add_replay_args(flag);
      suite.add_replay_args(Printable(value));
    }
  }
}

void AddReplayWord(const std::string& flag, const std::string& value, v1::Suite& suite) {
  if (!value.empty()) AddReplayFlag(flag, {value}, suite);
}

void AddProgramReplay(const ProgramFlags& flags, v1::Suite& suite) {
  AddReplayFlag("--env", flags.env, suite);
  AddReplayFlag("--data", flags.data, suite);
  if (!flags.args.empty()) suite.add_replay_args("--");
  for (const std::string& arg : flags.args) suite.add_replay_args(Printable(arg));
}

absl::Status AddJudges(const SweepFlags& flags, const KernelFlags& kernel, Uploads& uploads,
                       v1::KernelTest& test) {
  LocalFiles files(uploads);
  const auto add = [&](const char* flag, const std::string& file,
                       v1::KernelCode* (v1::KernelTest::*field)()) {
    if (file.empty()) return absl::OkStatus();
    KernelSpec spec = JudgeSpec(test);
    spec.flags.files = {file};
    spec.flags.include_dirs = kernel.include_dirs;
    absl::StatusOr<v1::KernelCode> code = MakeKernelCode("", spec, files);
    if (!code.ok()) return WithContext(code.status(), flag);
    *(test.*field)() = *std::move(code);
    return absl::OkStatus();
  };
  ASSAY_RETURN_IF_ERROR(add("--reference", flags.reference, &v1::KernelTest::mutable_reference));
  ASSAY_RETURN_IF_ERROR(
      add("--make-inputs", flags.make_inputs, &v1::KernelTest::mutable_make_inputs));
  return add("--verify", flags.verify, &v1::KernelTest::mutable_verify);
}

}  // namespace

absl::StatusOr<std::vector<v1::Suite>> LoadSuites(const std::vector<std::string>& paths,
                                                  Uploads& uploads) {
  ASSAY_ASSIGN_OR_RETURN(const SuiteLimits limits, SuiteLimits::FromEnvironment());
  ASSAY_ASSIGN_OR_RETURN(const std::vector<fs::path> found, FindSuiteFiles(paths));
  LocalFiles files(uploads);
  std::vector<v1::Suite> suites;
  std::map<std::string, fs::path> paths_by_name;
  for (const fs::path& path : found) {
    ASSAY_ASSIGN_OR_RETURN(v1::Suite suite, LoadSuite(path, limits, files));
    if (const auto [first, is_new] = paths_by_name.emplace(suite.name(), path); !is_new) {
      return InvalidArgument("{} and {} are both the suite {}; give one another name with 'suite'",
                             first->second.string(), path.string(), Quoted(suite.name()));
    }
    suites.push_back(std::move(suite));
  }
  return suites;
}

absl::StatusOr<v1::Suite> OperatorSuite(const std::string& op, const KernelFlags& kernel,
                                        const SweepFlags& flags, Uploads& uploads) {
  v1::Suite suite;
  suite.set_name(Printable(
      op.empty() ? fs::path(kernel.files.front().substr(0, kernel.files.front().rfind(".py:")))
                       .stem()
                       .string()
                 : op));
  v1::Test& test = *suite.add_tests();
  test.set_name("sweep");
  test.set_origin(op.empty() ? "--kernel " + Printable(kernel.files.front())
                             : "--op " + suite.name());
  v1::KernelTest& sweep = *test.mutable_kernel();
  sweep.set_op(Printable(op));
  ASSAY_RETURN_IF_ERROR(ReadSweepFlags(flags, sweep));
  if (!kernel.files.empty()) {
    ASSAY_ASSIGN_OR_RETURN(*sweep.add_kernels(), LoadKernel(kernel, uploads));
  }
  ASSAY_RETURN_IF_ERROR(AddJudges(flags, kernel, uploads, sweep));

  AddReplayWord("--op", op, suite);
  AddReplayFlag("--kernel", kernel.files, suite);
  AddReplayFlag("-D", kernel.defines, suite);
  AddReplayFlag("-I", kernel.include_dirs, suite);
  AddReplayFlag("--library", kernel.libraries, suite);
  AddReplayFlag("--flag", kernel.flags, suite);
  AddReplayWord("--entry", kernel.entry, suite);
  AddReplayWord("--framework", kernel.framework, suite);
  AddReplayWord("--reference", flags.reference, suite);
  AddReplayWord("--make-inputs", flags.make_inputs, suite);
  AddReplayWord("--verify", flags.verify, suite);
  if (flags.grad) suite.add_replay_args("--grad");
  AddReplayFlag("--attr", flags.attrs, suite);
  AddReplayFlag("--dim", flags.dims, suite);
  AddReplayFlag("--shape", flags.shapes, suite);
  AddReplayWord("--in-place", flags.in_place, suite);
  return suite;
}

v1::Suite BuiltinSuite(const std::vector<v1::Operator>& ops) {
  v1::Suite suite;
  suite.set_name("builtin");
  suite.add_replay_args("--builtin");
  for (const v1::Operator& op : ops) {
    v1::Test& test = *suite.add_tests();
    test.set_name(op.name());
    test.set_origin("--builtin");
    test.mutable_kernel()->set_op(op.name());
    for (const v1::Operator::Attribute& attr : op.attributes()) {
      if (!attr.swept_on_request()) continue;
      (*test.mutable_kernel()->mutable_attrs())[attr.name()].set_text("sweep");
    }
  }
  return suite;
}

absl::StatusOr<v1::Suite> ProgramSuite(const std::string& program, const ProgramFlags& flags,
                                       Uploads& uploads) {
  v1::Suite suite;
  suite.set_name("gtest");
  v1::Test& test = *suite.add_tests();
  LocalFiles files(uploads);
  v1::GoogleTestProgram& gtest = *test.mutable_gtest();
  ASSAY_RETURN_IF_ERROR(AddProgram(program, files, gtest));
  for (const std::string& arg : flags.args) gtest.add_args(Printable(arg));
  for (const std::string& variable : flags.env) {
    ASSAY_RETURN_IF_ERROR(AddVariable(variable, *gtest.mutable_env()));
  }
  for (const std::string& name : flags.data) {
    ASSAY_RETURN_IF_ERROR(AddData("", name, files, *gtest.mutable_files()));
  }
  test.set_name(gtest.program().path());
  test.set_origin(Printable(program));
  AddReplayFlag("--gtest", {program}, suite);
  AddProgramReplay(flags, suite);
  return suite;
}

absl::StatusOr<v1::Suite> PytestSuite(const ProgramFlags& flags, Uploads& uploads) {
  v1::Suite suite;
  suite.set_name("pytest");
  v1::Test& test = *suite.add_tests();
  test.set_name("project");
  test.set_origin("--pytest");
  LocalFiles files(uploads);
  ASSAY_ASSIGN_OR_RETURN(*test.mutable_pytest(), MakePytestProject("", flags, files));
  if (flags.paths.empty()) suite.add_replay_args("--pytest");
  AddReplayFlag("--pytest", flags.paths, suite);
  AddProgramReplay(flags, suite);
  return suite;
}

absl::StatusOr<v1::KernelCode> LoadKernel(const KernelFlags& kernel, Uploads& uploads) {
  LocalFiles files(uploads);
  return MakeKernelCode("", {.flags = kernel}, files);
}

}  // namespace assay::client
