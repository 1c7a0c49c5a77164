// Defines each command and runs the one that is named. Help and completion follow from these.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"
#include "base/version.h"
#include "client/commands/commands.h"
#include "client/commands/completion.h"
#include "client/commands/flag_groups.h"
#include "client/commands/project_defaults.h"
#include "client/commands/settables.h"
#include "client/report/terminal.h"
#include "client/run/interrupts.h"
#include "report/run_results.h"

namespace assay::client {
namespace {

using Action = std::function<absl::StatusOr<int>(const Flags&)>;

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
