#include "client/commands/job_labels.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/text.h"
#include "report/format.h"

namespace assay::client {
namespace {

// An empty value stands for no label.
using Facts = std::map<std::string, std::string>;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsCalledMain(const std::string& branch) {
  return std::ranges::count(MainBranchNames(""), branch) > 0;
}

// A pull request may come from a fork's own "main", which must not count as the project's.
std::string SourceBranch(const std::string& source, const std::string& target) {
  return source == target || IsCalledMain(source) ? source + " (pull request)" : source;
}

Facts FromGitHub() {
  const std::string source = Variable("GITHUB_HEAD_REF");
  const std::string target = Variable("GITHUB_BASE_REF");
  const std::string repository = Variable("GITHUB_REPOSITORY");
  const std::string run = Variable("GITHUB_RUN_ID");
  const std::string own = Variable("GITHUB_REF_TYPE") == "tag" ? "" : Variable("GITHUB_REF_NAME");
  return {{kCommitLabel, Variable("GITHUB_SHA")},
          {kBranchLabel, source.empty() ? own : SourceBranch(source, target)},
          {kMainBranchLabel, target},
          {kRepositoryLabel, repository},
          {kLinkLabel, run.empty() ? ""
                                   : fmt::format("{}/{}/actions/runs/{}",
                                                 Variable("GITHUB_SERVER_URL"), repository, run)}};
}

Facts FromGitLab() {
  const std::string target = Variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME");
  const std::string own = Variable("CI_COMMIT_TAG").empty() ? Variable("CI_COMMIT_REF_NAME") : "";
  return {{kCommitLabel, Variable("CI_COMMIT_SHA")},
          {kBranchLabel, target.empty() ? own : SourceBranch(own, target)},
          {kMainBranchLabel, target.empty() ? Variable("CI_DEFAULT_BRANCH") : target},
          {kRepositoryLabel, Variable("CI_PROJECT_PATH")},
          {kLinkLabel, Variable("CI_JOB_URL")}};
}

// As CI names it: "team/kernels". The rest of a remote's address may hold a password.
std::string RepositoryAt(std::string_view url) {
  const size_t scheme = url.find("://");
  const size_t start = scheme == std::string::npos ? url.find(':') : url.find('/', scheme + 3);
  if (start == std::string::npos) return "";
  const std::string path(url.substr(start + 1));
  return std::string(absl::StripSuffix(absl::StripSuffix(path, "/"), ".git"));
}

// Prints the origin, the status, and a last line if git does not track all that is tested.
std::string GitCommand(const TargetFlags& target) {
  std::string tested;
  for (const Words* paths : {&target.paths, &target.kernel.files}) {
    for (const std::string& path : *paths) {
      const size_t entry = path.find(".py:");
      tested += " " + ShellQuote(entry == std::string::npos ? path : path.substr(0, entry + 3));
    }
  }
  std::string command =
      "exec 2>/dev/null </dev/null; printf '# origin %s\\n' \"$(git config remote.origin.url)\"; "
      "git --no-optional-locks status --porcelain=v2 --branch --no-ahead-behind "
      "--untracked-files=no --ignore-submodules=dirty || exit";
  if (tested.empty()) return command;
  return fmt::format(
      "{}; git --literal-pathspecs ls-files --error-unmatch --{} >/dev/null || echo untracked",
      command, tested);
}

// Nothing without git, or outside a checkout.
Facts FromGit(const TargetFlags& target) {
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are quoted.
  FILE* git = popen(GitCommand(target).c_str(), "re");
  if (git == nullptr) return {};
  Facts facts;
  std::array<char, 2048> buffer;
  while (!facts.contains(kDirtyLabel) && std::fgets(buffer.data(), buffer.size(), git) != nullptr) {
    absl::string_view line = absl::StripSuffix(buffer.data(), "\n");
    if (absl::ConsumePrefix(&line, "# origin ")) {
      facts[kRepositoryLabel] = RepositoryAt(std::string(line));
    } else if (absl::ConsumePrefix(&line, "# branch.oid ")) {
      if (line != "(initial)") facts[kCommitLabel] = std::string(line);
    } else if (absl::ConsumePrefix(&line, "# branch.head ")) {
      if (line != "(detached)") facts[kBranchLabel] = std::string(line);
    } else if (absl::ConsumePrefix(&line, "# branch.ab ")) {
      // A local main that is ahead or behind is not the project's.
      if (line != "+0 -0" && IsCalledMain(facts[kBranchLabel])) facts[kDirtyLabel] = "true";
    } else if (!absl::ConsumePrefix(&line, "#")) {
      facts[kDirtyLabel] = "true";
    }
  }
  pclose(git);
  return facts;
}

}  // namespace

absl::StatusOr<Labels> WithLabelFlags(const Words& assignments, Labels labels) {
  for (const std::string& assignment : assignments)
    ASSAY_RETURN_IF_ERROR(WithContext(SetLabel(assignment, labels), "--label"));
  return labels;
}

absl::StatusOr<Labels> LabelsOfNewJob(const Flags& flags) {
  const Words& assignments = flags.labels;
  Facts facts = !Variable("GITHUB_ACTIONS").empty() ? FromGitHub()
                : !Variable("GITLAB_CI").empty()    ? FromGitLab()
                                                    : FromGit(flags.target);
  ASSAY_ASSIGN_OR_RETURN(const Labels given, WithLabelFlags(assignments));
  // Whoever names the revision vouches for it.
  if (given.contains(kBranchLabel) || given.contains(kCommitLabel)) facts.erase(kDirtyLabel);
  Labels labels;
  for (const auto& [key, value] : facts) {
    // Nobody chose these, so an odd one must not stop the run.
    const std::string text = absl::StrReplaceAll(Printable(value), {{"\t", " "}});
    if (const std::string line = OneLine(text, kMostLabelValueBytes - 3); !line.empty())
      labels[key] = line;
  }
  return WithLabelFlags(assignments, std::move(labels));
}

}  // namespace assay::client
