#include "client/commands/spec.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <random>

#include "base/text.h"
#include "client/report/terminal.h"
#include "client/suite/code/header_sets.h"
#include "client/suite/files/paths.h"
#include "client/suite/spellings.h"
#include "client/suite/suite_search.h"
#include "proto/names.h"
#include "report/run_results.h"

namespace assay::client {
namespace {

absl::StatusOr<uint64_t> ParseSeed(const std::string& text) {
  uint64_t seed = 0;
  if (text == "random") {
    seed = std::random_device()();
    PrintNotice(fmt::format("seed {}", seed));
  } else if (!absl::SimpleAtoi(text, &seed)) {
    return InvalidArgument("--seed: '{}' is neither a number from 0 to 2^64 - 1 nor 'random'",
                           text);
  }
  return seed;
}

absl::StatusOr<v1::Shard> ParseShard(const std::string& text) {
  constexpr int kMostShards = 100'000;
  const size_t slash = text.find('/');
  int index = 0;
  int count = 0;
  if (slash == std::string::npos || !absl::SimpleAtoi(text.substr(0, slash), &index) ||
      !absl::SimpleAtoi(text.substr(slash + 1), &count) || index < 1 || index > count ||
      count > kMostShards) {
    return InvalidArgument("--shard: '{}' is not I/N with 1 <= I <= N <= {}", text, kMostShards);
  }
  v1::Shard shard;
  shard.set_index(index);
  shard.set_count(count);
  return shard;
}

template <typename T>
absl::StatusOr<T> InFlag(std::string_view flag, absl::StatusOr<T> parsed) {
  if (!parsed.ok()) return WithContext(parsed.status(), flag);
  return parsed;
}

absl::StatusOr<v1::RunOptions> MakeOptions(const CaseFlags& flags) {
  v1::RunOptions options;
  for (const std::string& word : flags.devices) {
    ASSAY_ASSIGN_OR_RETURN(*options.add_devices(), InFlag("--device", ParseDevice(word)));
  }
  for (const std::string& word : flags.dtypes) {
    ASSAY_ASSIGN_OR_RETURN(const v1::DType dtype, InFlag("--dtype", ParseDType(word)));
    options.add_dtypes(dtype);
  }
  for (const std::string& word : flags.modes) {
    ASSAY_ASSIGN_OR_RETURN(const v1::Mode mode, InFlag("--mode", ParseMode(word)));
    options.add_modes(mode);
  }
  for (const std::string& word : flags.layouts) {
    ASSAY_ASSIGN_OR_RETURN(const auto layouts, InFlag("--layouts", ParseLayouts(word)));
    for (const v1::Layout layout : layouts) {
      if (std::ranges::count(options.layouts(), layout) == 0) options.add_layouts(layout);
    }
  }
  for (const std::string& filter : flags.filters) options.add_filters(Printable(filter));
  if (!flags.shard.empty()) {
    ASSAY_ASSIGN_OR_RETURN(*options.mutable_shard(), ParseShard(flags.shard));
  }
  if (!flags.timeout.empty()) {
    ASSAY_ASSIGN_OR_RETURN(*options.mutable_timeout(),
                           InFlag("--timeout", ParseDuration(flags.timeout)));
  }
  if (flags.draw) {
    if (*flags.draw < 0) return InvalidArgument("--draw: {} is negative", *flags.draw);
    options.mutable_draws()->set_first(*flags.draw);
    options.mutable_draws()->set_count(1);
  }
  if (flags.repeat < 1) return InvalidArgument("--repeat: {} is below 1", flags.repeat);
  options.set_repeat(flags.repeat);
  options.set_shuffle(flags.shuffle);
  options.set_fail_fast(flags.fail_fast);
  options.set_allow_missing_devices(flags.allow_missing_devices);
  options.set_large(flags.large);
  options.set_sanitize(flags.sanitize);
  options.set_isolate(flags.isolate);
  options.set_poison(flags.poison);
  options.set_keep_going(flags.keep_going);
  v1::RunOptions::Leaks leaks = v1::RunOptions::LEAKS_WARN;
  if (!v1::RunOptions::Leaks_Parse("LEAKS_" + absl::AsciiStrToUpper(flags.leaks), &leaks)) {
    return InvalidArgument("--leaks: '{}' is not warn, fail or keep", flags.leaks);
  }
  options.set_leaks(leaks);
  // A private daemon has another working folder.
  const bool is_path = flags.python.find('/') != std::string::npos;
  options.set_python(Printable(is_path ? AbsoluteNormal(flags.python).string() : flags.python));
  ASSAY_ASSIGN_OR_RETURN(const uint64_t seed, ParseSeed(flags.seed));
  options.set_seed(seed);
  return options;
}

// Whether the flags describe a kernel test.
absl::StatusOr<bool> HasSweep(const TargetFlags& target) {
  const SweepFlags& sweep = target.sweep;
  if (!target.op.empty()) return true;
  if (!target.kernel.files.empty()) {
    if (!sweep.reference.empty() || !sweep.verify.empty()) return true;
    return InvalidArgument(
        "--kernel requires --op, or --reference or --verify for an operator of your own");
  }
  for (const auto& [flag, is_given] : {std::pair("--attr", !sweep.attrs.empty()),
                                       {"--dim", !sweep.dims.empty()},
                                       {"--shape", !sweep.shapes.empty()},
                                       {"--grad", sweep.grad},
                                       {"--reference", !sweep.reference.empty()},
                                       {"--make-inputs", !sweep.make_inputs.empty()},
                                       {"--verify", !sweep.verify.empty()}}) {
    if (is_given) return InvalidArgument("{} requires --op or --kernel", flag);
  }
  return false;
}

absl::Status AddLocalSuites(const TargetFlags& target, v1::JobSpec& spec, Uploads& uploads) {
  Words paths;
  ProgramFlags program = {.args = target.rest, .env = target.env, .data = target.data};
  std::ranges::remove_copy(target.pytest, std::back_inserter(program.paths), "");
  std::ranges::partition_copy(target.paths, std::back_inserter(program.paths),
                              std::back_inserter(paths), IsPytestFile);
  const bool has_pytest = !target.pytest.empty() || !program.paths.empty();
  const bool has_gtest = !target.gtest.empty();
  if (has_pytest && has_gtest && !target.rest.empty()) {
    return InvalidArgument("what follows -- cannot go to both --gtest and --pytest; use a suite");
  }
  if (!has_pytest && !has_gtest) {
    if (!target.env.empty() || !target.data.empty()) {
      return InvalidArgument("{} requires --gtest or --pytest",
                             target.env.empty() ? "--data" : "--env");
    }
    paths.insert(paths.end(), target.rest.begin(), target.rest.end());
  }
  ASSAY_ASSIGN_OR_RETURN(const bool has_sweep, HasSweep(target));
  if (paths.empty() && !has_sweep && !has_gtest && !has_pytest && !target.builtin) {
    return InvalidArgument(
        "nothing to test: give a suite or a folder, --op, --pytest, --gtest or --builtin, or list "
        "`suites` in assay.toml");
  }
  if (!paths.empty()) {
    ASSAY_ASSIGN_OR_RETURN(std::vector<v1::Suite> suites, LoadSuites(paths, uploads));
    for (v1::Suite& suite : suites) *spec.add_suites() = std::move(suite);
  }
  if (has_sweep) {
    ASSAY_ASSIGN_OR_RETURN(*spec.add_suites(),
                           OperatorSuite(target.op, target.kernel, target.sweep, uploads));
  }
  if (has_gtest) {
    ASSAY_ASSIGN_OR_RETURN(*spec.add_suites(), ProgramSuite(target.gtest, program, uploads));
  }
  if (has_pytest) {
    ASSAY_ASSIGN_OR_RETURN(*spec.add_suites(), PytestSuite(program, uploads));
  }
  return absl::OkStatus();
}

// The flags that stand for keys of a test.
absl::Status ApplyToKernelTests(const CaseFlags& flags, const v1::RunOptions& options,
                                v1::Suite& suite) {
  std::optional<v1::Tolerance::Compute> compute;
  if (!flags.compute.empty()) {
    ASSAY_ASSIGN_OR_RETURN(compute, InFlag("--compute", ParseCompute(flags.compute)));
  }
  bool declared = false;
  for (v1::Test& test : *suite.mutable_tests()) {
    if (!test.has_kernel()) continue;
    v1::KernelTest& kernel = *test.mutable_kernel();
    if (compute && !kernel.tolerance().has_fixed() && !kernel.tolerance().has_preset()) {
      kernel.mutable_tolerance()->set_compute(*compute);
      declared = true;
    }
    // These come from flags, so `--dtype` chooses their dtypes, and does not just filter them.
    const bool is_own =
        test.origin().starts_with("--") && (kernel.op().empty() || kernel.has_make_inputs());
    if (kernel.shapes().empty() && !is_own) continue;
    *kernel.mutable_dtypes() = options.dtypes();
    if (options.dtypes().empty()) kernel.add_dtypes(v1::DTYPE_FLOAT32);
    for (const std::string& dtype : flags.dtypes) suite.add_replay_args("--dtype=" + dtype);
  }
  if (declared) {
    suite.add_replay_args("--compute");
    suite.add_replay_args(std::string(Name(*compute)));
  }
  return absl::OkStatus();
}

absl::Status AddLocalParts(const Flags& flags, v1::JobSpec& spec, Uploads& uploads) {
  ASSAY_ASSIGN_OR_RETURN(*spec.mutable_options(), MakeOptions(flags.cases));
  v1::RunOptions& options = *spec.mutable_options();
  options.set_dumps(DumpsWanted(flags.reports));
  if (flags.keep_tensors) options.set_dumps(v1::RunOptions::DUMPS_FAILED);
  if (flags.bench.enabled) options.mutable_bench();
  if (flags.bench.enabled && options.sanitize()) {
    return InvalidArgument("--sanitize would time the sanitizer. Use it with `assay run`");
  }
  if (!flags.bench.against.empty()) {
    // The other kernel gets no defines, so that `-D FAST` can make two kernels of one file.
    KernelFlags other = flags.target.kernel;
    other.files = flags.bench.against;
    other.defines.clear();
    other.framework.clear();
    if (other.files.front().find(".py:") != std::string::npos) other.entry.clear();
    ASSAY_ASSIGN_OR_RETURN(*options.mutable_bench()->mutable_against(),
                           InFlag("--against", LoadKernel(other, uploads)));
  }
  ASSAY_RETURN_IF_ERROR(AddLocalSuites(flags.target, spec, uploads));
  for (v1::Suite& suite : *spec.mutable_suites()) {
    ASSAY_RETURN_IF_ERROR(ApplyToKernelTests(flags.cases, options, suite));
  }
  return absl::OkStatus();
}

}  // namespace

v1::RunOptions::Dumps DumpsWanted(const ReportFlags& flags) {
  if (flags.dump.empty()) return v1::RunOptions::DUMPS_NONE;
  return flags.dump_all ? v1::RunOptions::DUMPS_ALL : v1::RunOptions::DUMPS_FAILED;
}

absl::StatusOr<v1::JobSpec> MakeSpec(const Flags& flags, Uploads& uploads) {
  for (const std::string& path : flags.reports.Files()) uploads.reports.insert(RealPath(path));
  v1::JobSpec spec;
  ASSAY_RETURN_IF_ERROR(AsUsageError(AddLocalParts(flags, spec, uploads)));
  ShareHeaders(spec);
  return spec;
}

absl::Status AddBuiltinSuite(const CaseFlags& flags, Hosts& hosts, v1::JobSpec& spec) {
  std::vector<v1::Operator> ops;
  ASSAY_RETURN_IF_ERROR(hosts.WithAny([&](Connection& host) -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(ops, host.ListOperators());
    return absl::OkStatus();
  }));
  return ApplyToKernelTests(flags, spec.options(), *spec.add_suites() = BuiltinSuite(ops));
}

}  // namespace assay::client
