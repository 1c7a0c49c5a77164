// Every command and flag is defined here, once; help and completion follow from the definitions.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"
#include "base/version.h"
#include "client/commands/commands.h"
#include "client/commands/completion.h"
#include "client/commands/project_defaults.h"
#include "client/report/terminal.h"
#include "client/run/interrupts.h"
#include "report/run_results.h"
#include "tensor/dtype.h"

namespace assay::client {
namespace {

using Action = std::function<absl::StatusOr<int>(const Flags&)>;

constexpr char kTargetHeading[] = "What to test";
constexpr char kReportsHeading[] = "Reports";
constexpr char kHostsHeading[] = "Hosts (or ASSAY_SERVER, ASSAY_TOKEN, ASSAY_TLS_CA and so on)";
// assay.toml cannot set the flags under this.
constexpr char kOwnHeading[] = "Options";

class PlainHelp : public CLI::Formatter {
 public:
  PlainHelp() { column_width(32); }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional() || option->get_expected_max() == 0) return "";
    const std::string value = option->get_type_name();
    // A long list of choices is for completion only.
    return " " + (value.size() > 20 ? "NAME" : value);
  }
};

// Adds flags to one heading of a command's help.
class Section {
 public:
  Section(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  CLI::Option* Switch(const char* name, bool& target, const char* help) {
    return command_.add_flag(name, target, std::string(help))->group(heading_);
  }
  // If a flag is given twice, the last value counts, so that a wrapper's default can be overridden.
  template <typename T>
  CLI::Option* One(const char* name, T& target, const char* value, const char* help) {
    return command_.add_option(name, target, help)->type_name(value)->group(heading_)->take_last();
  }
  // Each use takes one word, so a suite's path may follow.
  CLI::Option* Many(const char* name, Words& target, const char* value, const char* help) {
    return command_.add_option(name, target, help)
        ->type_name(value)
        ->group(heading_)
        ->allow_extra_args(false);
  }
  CLI::Option* List(const char* name, Words& target, const char* value, const char* help) {
    return Many(name, target, value, help)->delimiter(',');
  }

 private:
  CLI::App& command_;
  std::string heading_;
};

void AddTargetFlags(CLI::App& command, TargetFlags& flags) {
  command.add_option("SUITE", flags.paths, "Suite files, folders of them, or test_*.py files");
  Section add(command, kTargetHeading);
  CLI::Option* op = add.One("--op", flags.op, "OP", "Sweep this operator, with no suite file");
  KernelFlags& code = flags.kernel;
  CLI::Option* kernel = add.Many("--kernel", code.files, "FILE",
                                 "Your sources, a prebuilt library, or FILE.py[:NAME]")
                            ->allow_extra_args();
  add.Many("-D", code.defines, "NAME[=V]", "Define a macro")->needs(kernel);
  add.Many("-I", code.include_dirs, "DIR", "Look for headers or modules here too")->needs(kernel);
  add.List("--library", code.libraries, "NAME", "Link a toolkit library, such as cublas")
      ->needs(kernel);
  add.Many("--flag", code.flags, "FLAG", "Pass a flag to the compiler")->needs(kernel);
  add.One("--entry", code.entry, "NAME",
          "The kernel's function (default: assay_kernel; in Python, OP)")
      ->needs(kernel);
  add.One("--framework", code.framework, "torch|paddle|numpy",
          "torch, paddle or numpy (default: what the file imports)")
      ->needs(kernel);
  SweepFlags& sweep = flags.sweep;
  add.Many("--attr", sweep.attrs, "K=V", "Fix one of the operator's attributes");
  CLI::Option* dim = add.Many("--dim", sweep.dims, "NAME=N,N",
                              "Hold a dimension to these sizes; see assay ops OP");
  add.Many("--shape", sweep.shapes, "NxN", "Run one call, with this shape for the next input")
      ->excludes(dim);
  add.One("--in-place", sweep.in_place, "INPUT", "Give the output this input's memory")->needs(op);
  add.Switch("--grad", sweep.grad, "Judge the gradients too");
  add.One("--reference", sweep.reference, "FILE", "Take the right answer from FILE.py:NAME");
  add.One("--make-inputs", sweep.make_inputs, "FILE", "Take the inputs from FILE.py:NAME");
  add.One("--verify", sweep.verify, "FILE", "Have FILE.py:NAME judge the outputs");
  add.Switch("--builtin", flags.builtin, "Sweep every built-in kernel");
  add.One("--gtest", flags.gtest, "FILE", "Run a GoogleTest program; its arguments follow --");
  add.Many("--pytest", flags.pytest, "PATH", "Run pytest on these; its arguments follow --")
      ->expected(0, -1)
      ->allow_extra_args();
  add.Many("--env", flags.env, "K=V", "Set a variable for the program or for pytest");
  add.Many("--data", flags.data, "PATH", "Send a file or folder with them");
}

void AddCaseFlags(CLI::App& command, CaseFlags& flags) {
  std::string dtypes;
  for (const DType dtype : kAllDTypes) (dtypes += dtypes.empty() ? "" : "|") += Name(dtype);
  Section pick(command, "Which cases (lists take commas or repeat)");
  pick.List("--device", flags.devices, "cpu|cuda",
            "Only these devices, or cuda:N; each must be there");
  pick.List("--dtype", flags.dtypes, dtypes.c_str(), "Only these dtypes");
  pick.List("--mode", flags.modes, "eager|graph", "Only these modes");
  pick.List("--layouts", flags.layouts, "contiguous|offset|transposed|strided|broadcast|shared|all",
            "contiguous, offset, transposed, strided, broadcast, shared or all");
  pick.Many("--filter", flags.filters, "GLOB", "Only names that match; not split at commas");
  pick.One("--shard", flags.shard, "I/N", "Only the Ith of N parts, from 1");
  pick.Switch("--large", flags.large, "Add cases of more than 2^31 elements");

  CLI::Option* draw = pick.One("--draw", flags.draw, "N", "Only the Nth random call of --explore");
  if (command.get_name() == "run") {
    pick.One("--explore", flags.explore, "TIME", "Then go on with random calls for this long")
        ->excludes(draw);
  }

  Section how(command, "How to run them");
  how.One("--seed", flags.seed, "N", "Seed the data, or say random (default: 0)");
  how.One("--repeat", flags.repeat, "N", "Run each case N times, on fresh data");
  how.One("--compute", flags.compute, "tf32|float16|bfloat16",
          "The kernels compute in tf32, float16 or bfloat16");
  how.One("--python", flags.python, "NAME", "The host's Python environment; with no host, a path");
  how.Switch("--shuffle", flags.shuffle, "Run in an order that follows from the seed");
  how.Switch("--fail-fast", flags.fail_fast, "Skip what is left after the first failure");
  how.Switch("--keep-going", flags.keep_going,
             "A kernel that does not compile fails only its tests");
  how.One("--timeout", flags.timeout, "TIME", "Limit each case's launches, such as 30s");
  how.Switch("--sanitize", flags.sanitize, "Use ASan and UBSan, or compute-sanitizer");
  how.Switch("--isolate", flags.isolate, "Give each GoogleTest or pytest test its own process");
  how.One("--leaks", flags.leaks, "warn|fail|keep",
          "For a mode that a pytest test leaks (default: warn)");
  how.Switch("--poison", flags.poison, "Fill what PyTorch allocates under pytest with NaNs");
  how.Switch("--allow-missing-devices", flags.allow_missing_devices,
             "Do not exit 3 for a device that the host lacks");
}

void AddVerbose(CLI::App& command, ReportFlags& flags) {
  Section(command, kReportsHeading)
      .Switch("-v,--verbose", flags.verbose, "List every case and failure");
}

void AddReportFlags(CLI::App& command, ReportFlags& flags) {
  Section add(command, kReportsHeading);
  add.One("--junit", flags.junit, "FILE", "Write JUnit XML");
  add.One("--json", flags.json, "FILE", "Write every result as JSON");
  add.One("--html", flags.html, "FILE", "Write one self-contained page");
  add.One("--metrics-file", flags.metrics_file, "FILE", "Write figures for the node exporter");
  add.One("--summary", flags.summary, "FILE", "Write short Markdown for a pull request");
  add.Many("--known-failures", flags.known_failures, "RUN",
           "Do not exit 1 for what also failed in JOB, REPORT or LABEL=VALUE");
  add.Switch("--allow-empty", flags.allow_empty, "Exit 0 if no case matches, as in an empty shard");
  add.One("--min-passed", flags.min_passed, "N", "Exit 5 if fewer cases pass, such as 200 or 80%");
  CLI::Option* dump = add.One("--dump", flags.dump, "DIR", "Save the tensors of failed cases");
  add.Switch("--dump-all", flags.dump_all, "Save those of every case")->needs(dump);
  AddVerbose(command, flags);
}

void AddServerFlags(CLI::App& command, ServerFlags& flags) {
  Section add(command, kHostsHeading);
  add.List("--server", flags.addresses, "ADDRESS", "HOST, HOST:PORT or unix:PATH; one or several");
  if (command.get_option_no_throw("--list") != nullptr) {
    add.Switch("--each-host", flags.each_host, "Run every case on every host");
  }
  add.One("--token-file", flags.token_file, "FILE", "Send this bearer token");
  add.Switch("--tls", flags.tls, "Use TLS, and trust the system's authorities");
  add.One("--tls-ca", flags.tls_ca, "FILE", "Use TLS, and trust this authority");
  add.One("--tls-cert", flags.tls_cert, "FILE", "Present this client certificate");
  add.One("--tls-key", flags.tls_key, "FILE", "That certificate's key");
  add.One("--connect-timeout", flags.connect_timeout, "TIME",
          "Try this long for a first answer (default: 2s)");
  add.One("--reconnect-timeout", flags.reconnect_timeout, "TIME",
          "Wait for a lost host (default: 5m; 10s with others)");
}

// Describes a command's flags to `ApplyProjectFile`.
Settables SettablesOf(CLI::App& command) {
  Settables settables;
  for (CLI::Option* option : command.get_options()) {
    const std::string& heading = option->get_group();
    const bool is_suites = option->get_name() == "SUITE";
    const std::string key = is_suites ? "suites" : option->get_single_name();
    const bool is_each_host = key == "each-host";
    if (!is_suites && !is_each_host && (heading == kOwnHeading || heading == kHostsHeading))
      continue;
    const std::string type = option->get_type_name();
    const bool is_path = is_suites || type == "FILE" || type == "DIR" || type == "PATH";
    const auto is_excluded = [option] {
      return std::ranges::any_of(option->get_excludes(), &CLI::Option::count);
    };
    const auto set = [=](const Words& values) {
      if (is_excluded()) return InvalidArgument("it cannot go with another key of this file");
      try {
        option->add_result(values)->run_callback();
      } catch (const CLI::Error& error) {
        return InvalidArgument("{}", error.what());
      }
      return absl::OkStatus();
    };
    const bool takes_last = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeLast;
    settables[key] = {.takes = option->get_expected_max() == 0 ? Settable::kNothing
                               : takes_last                    ? Settable::kOne
                                                               : Settable::kMany,
                      .is_path = is_path,
                      .is_target = is_suites || heading == kTargetHeading,
                      .is_output = is_path && heading == kReportsHeading,
                      .is_overridden = option->count() > 0 || is_excluded(),
                      .set = set};
  }
  return settables;
}

class CommandLine {
 public:
  explicit CommandLine(Words words) : words_(std::move(words)) {
    app_.formatter(std::make_shared<PlainHelp>());
    app_.set_help_flag("-h,--help", "Print this help");
    app_.set_version_flag("--version", std::string("assay ") + kVersion, "Print the version");
    app_.require_subcommand(0, 1);
    AddRunCommands();
    AddJobCommands();
    AddSearchCommands();
    AddOtherCommands();
    for (const auto& [command, action] : actions_) {
      if (!UsesHosts(*command) || !MayNeed(*command)) continue;
      AddServerFlags(*command, flags_.server);
      Section own(*command, kOwnHeading);
      own.Switch("--no-config", flags_.no_config, "Do not read assay.toml");
      if (TakesDefaults(*command))
        own.Switch("--no-defaults", flags_.no_defaults, "Take only the hosts from assay.toml");
    }
    app_.footer(
        "Examples:\n  assay run --op softmax --kernel softmax.cu --server gpu-host\n"
        "  assay run --help");
  }

  absl::StatusOr<int> Run() {
    Words words = words_;
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end()) flags_.target.rest.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
    if (!words.empty() && words[0] == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    if (!words.empty() && !words[0].starts_with('-')) ASSAY_RETURN_IF_ERROR(CheckCommand(words[0]));
    const std::string name = words.empty() || words[0].starts_with('-') ? "" : words[0] + " ";
    try {
      std::ranges::reverse(words);
      app_.parse(words);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      return InvalidArgument("{}\nSee `assay {}--help`.", error.what(), name);
    }
    if (app_.get_subcommands().empty()) return InvalidArgument("give a command\n\n{}", app_.help());
    CLI::App* command = app_.get_subcommands().front();
    flags_.bench.enabled = command->get_name() == "bench";
    if (command->get_name() != "completion" && !flags_.no_config) {
      const Settables own = TakesDefaults(*command) ? SettablesOf(*command) : Settables();
      ASSAY_RETURN_IF_ERROR(ApplyProjectFile(own, AllKeys, flags_));
    }
    return actions_.at(command)(flags_);
  }

 private:
  static bool UsesHosts(const CLI::App& command) {
    return command.get_name() != "completion" && command.get_name() != "trust";
  }

  static constexpr std::array kCommandsWithDefaults = {"run", "bench", "submit", "wait", "rerun"};
  static bool TakesDefaults(const CLI::App& command) {
    return std::ranges::count(kCommandsWithDefaults, command.get_name()) > 0;
  }

  static Words AllKeys() {
    const CommandLine all(Words(kCommandsWithDefaults.begin(), kCommandsWithDefaults.end()));
    Words keys;
    for (const char* name : kCommandsWithDefaults) {
      for (const auto& [key, flag] : SettablesOf(*all.app_.get_subcommand(name)))
        keys.push_back(key);
    }
    return keys;
  }

  void AddLabelFlag(CLI::App& command) {
    Section(command, kReportsHeading)
        .Many("--label", flags_.labels, "K=V",
              "Label the job; CI or git gives commit, branch and link");
  }

  Section AddSearch(const char* name, const char* help, const char* example, Action action) {
    Section add(Add(name, help, example, std::move(action)), kOwnHeading);
    add.One("--limit", flags_.limit, "N", "List this many (default: 20)");
    add.Switch("--json", flags_.json, "Print JSON");
    return add;
  }

  void AddSearchCommands() {
    Section jobs = AddSearch("jobs", "List your jobs, newest first",
                             "jobs --label branch=main --state running,queued", JobsCommand);
    jobs.List("--state", flags_.states,
              "preparing|queued|running|finished|cancelled|rejected|aborted",
              "Only jobs in these states");
    Section history =
        AddSearch("history", "Show a case's verdicts over time, and where it first failed",
                  "history gather/rows/float16/cuda/graph --label branch=main", HistoryCommand);
    app_.get_subcommand("history")
        ->add_option("CASE", flags_.first, "A case's full name")
        ->required();
    for (Section* section : {&jobs, &history})
      section->Many("--label", flags_.labels, "K=V", "Only jobs with this label");
    AddSearch("flaky", "List the cases that passed and failed on the same code",
              "flaky --server gpu-host", FlakyCommand);
  }

  // CLI11 compares each new flag with all before it, so the long lists are added only on demand.
  bool MayNeed(const CLI::App& command) const {
    return std::ranges::count(words_, command.get_name()) +
               std::ranges::count(words_, "completion") >
           0;
  }

  CLI::App& Add(const char* name, const char* help, const char* example, Action action) {
    CLI::App* command = app_.add_subcommand(name, help)->group("Commands");
    command->footer(std::string("Example:\n  assay ") + example);
    actions_[command] = std::move(action);
    return *command;
  }

  CLI::App& AddForJob(const char* name, const char* help, const char* example, Action action) {
    CLI::App& command = Add(name, help, example, std::move(action));
    command.add_option("JOB", flags_.first, "The job's id, its start, or last")->required();
    return command;
  }

  void AddRunCommands() {
    CLI::App& run = Add("run", "Run tests, follow them and report",
                        "run --op softmax --kernel softmax.cu --server gpu-host", RunCommand);
    CLI::App& bench = Add("bench", "Check as run does, then time the kernels that passed",
                          "bench suite.yaml --baseline main.json --max-slowdown 5%", RunCommand);
    CLI::App& submit = Add("submit", "Start a job and print its id",
                           "wait $(assay submit suites/) --junit junit.xml", SubmitCommand);
    for (CLI::App* command : {&run, &bench, &submit}) {
      if (!MayNeed(*command)) continue;
      AddTargetFlags(*command, flags_.target);
      AddCaseFlags(*command, flags_.cases);
      AddLabelFlag(*command);
    }
    Section timing(bench, "Timing");
    timing.Many("--against", flags_.bench.against, "FILE", "Check and time this kernel in turn");
    CLI::Option* baseline = timing.One("--baseline", flags_.bench.baseline, "FILE",
                                       "Fail cases that are slower than in this --json report");
    timing
        .One("--max-slowdown", flags_.bench.max_slowdown, "P%",
             "By more than this, beyond the noise (default: 5%)")
        ->needs(baseline);
    for (CLI::App* command : {&run, &bench}) {
      Section(*command, kReportsHeading)
          .Switch("--list", flags_.list, "Only print the cases' names");
      AddReportFlags(*command, flags_.reports);
    }
    Section(submit, kReportsHeading)
        .Switch("--keep-tensors", flags_.keep_tensors,
                "Keep those of failed cases, for wait --dump");
  }

  void AddJobCommands() {
    AddReportFlags(AddForJob("wait", "Follow a job and report; Ctrl-C leaves it running",
                             "wait JOB --html report.html", WaitCommand),
                   flags_.reports);
    AddForJob("cancel", "Stop a job", "cancel JOB", CancelCommand);
    AddForJob("delete", "Remove a job that has ended, with its history", "delete JOB",
              DeleteCommand);
    CLI::App& show = AddForJob("show", "Describe a job, or one of its cases",
                               "show JOB gather/rows/float16/cuda/graph", ShowCommand);
    show.add_option("CASE", flags_.second, "A case's full name");
    AddVerbose(show, flags_.reports);
    CLI::App& rerun = AddForJob("rerun", "Run a job again, with the same files and seed",
                                "rerun JOB --failed --dump tensors/", RerunCommand);
    Section(rerun, kOwnHeading)
        .Switch("--failed", flags_.failed, "Only the cases that failed or ended in error");
    AddLabelFlag(rerun);
    AddReportFlags(rerun, flags_.reports);
    CLI::App& diff = Add("diff", "Compare the verdicts and environments of two runs",
                         "diff a100.json h100.json", DiffCommand);
    diff.add_option("A", flags_.first, "A job's id, or a --json report")->required();
    diff.add_option("B", flags_.second, "Another")->required();
    Section gate(diff, kOwnHeading);
    CLI::Option* exit_code =
        gate.Switch("--exit-code", flags_.exit_code, "Exit as B would with --known-failures A");
    gate.Switch("--allow-empty", flags_.reports.allow_empty, "Exit 0 if B has no cases")
        ->needs(exit_code);
    AddVerbose(diff, flags_.reports);
  }

  void AddOtherCommands() {
    Add("info", "Describe the host, its devices and its limits", "info --server gpu-host",
        InfoCommand);
    Add("trust", "Let your credentials go to the hosts that assay.toml names", "trust",
        TrustCommand);
    Add("ops", "List the operators, or describe one", "ops layer_norm", OpsCommand)
        .add_option("OP", flags_.first, "An operator");
    Section(
        Add("metrics", "Sum up the daemon's metrics", "metrics --server gpu-host", MetricsCommand),
        kOwnHeading)
        .Switch("--prometheus", flags_.prometheus, "Print them all, in Prometheus's text format");
    CLI::App& create =
        Add("new", "Write the start of a kernel", "new softmax softmax.cu", NewCommand);
    create.add_option("OP", flags_.first, "An operator")->required();
    create.add_option("FILE", flags_.second, "A new .cc, .cu or .py file")->required();
    Add("completion", "Print a shell's completion script",
        "completion bash > ~/.local/share/bash-completion/completions/assay",
        [this](const Flags& flags) -> absl::StatusOr<int> {
          ASSAY_ASSIGN_OR_RETURN(const std::string script, CompletionScript(flags.first, Syntax()));
          Print(script);
          return kExitPassed;
        })
        .add_option("SHELL", flags_.first, "bash, zsh or fish")
        ->required();
  }

  std::vector<CommandSyntax> Syntax() const {
    std::vector<CommandSyntax> commands;
    for (const CLI::App* command : app_.get_subcommands({})) {
      CommandSyntax syntax{command->get_name(), command->get_description()};
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_positional()) continue;
        syntax.flags.push_back({option->get_name(), option->get_description(),
                                option->get_expected_max() == 0 ? "" : option->get_type_name()});
      }
      commands.push_back(std::move(syntax));
    }
    return commands;
  }

  absl::Status CheckCommand(const std::string& word) const {
    std::vector<std::string_view> names;
    names.reserve(actions_.size());
    for (const auto& [command, action] : actions_) names.push_back(command->get_name());
    if (std::ranges::count(names, word) > 0) return absl::OkStatus();
    return InvalidArgument("there is no command '{}'{}", word,
                           DidYouMean(word, names, "`assay --help` lists them"));
  }

  const Words words_;
  CLI::App app_{"Tests CPU and CUDA kernels, here or on a GPU host.", "assay"};
  Flags flags_;
  std::map<CLI::App*, Action> actions_;
};

}  // namespace

int Main(int argc, char** argv) {
  ExitOnInterrupt();
  const absl::StatusOr<int> status = CommandLine(Words(argv + 1, argv + argc)).Run();
  if (!status.ok()) {
    PrintNotice(Message(status.status()));
    return ExitStatus(status.status());
  }
  const absl::Status printed = FinishOutput();
  if (printed.ok()) return *status;
  PrintNotice(Message(printed));
  return *status == kExitFailed || *status == kExitUsage ? *status : kExitService;
}

}  // namespace assay::client
