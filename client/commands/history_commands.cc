// The commands that search the stored jobs.
#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "client/commands/commands.h"
#include "client/commands/hosts.h"
#include "client/commands/job_labels.h"
#include "client/report/job_text.h"
#include "client/report/terminal.h"
#include "proto/verdicts.h"
#include "report/json_text.h"

namespace assay::client {
namespace {

absl::StatusOr<Hosts> HostsToSearch(const Flags& flags) {
  if (flags.limit < 1) return InvalidArgument("--limit: {} is below 1", flags.limit);
  return Hosts::Named(flags.server);
}

absl::StatusOr<Labels> WantedLabels(const Words& assignments) {
  for (const std::string& word : assignments) {
    // An unset variable in a script would otherwise match every job.
    if (word.find('=') + 1 == word.size())
      return InvalidArgument("--label: '{}' has no value", word);
  }
  return WithLabelFlags(assignments);
}

absl::StatusOr<v1::JobFilter> FilterFrom(const Flags& flags) {
  v1::JobFilter filter;
  ASSAY_ASSIGN_OR_RETURN(*filter.mutable_labels(), WantedLabels(flags.labels));
  for (const std::string& word : flags.states) {
    v1::JobState state = v1::JOB_STATE_UNSPECIFIED;
    v1::JobState_Parse("JOB_STATE_" + absl::AsciiStrToUpper(word), &state);
    if (state == v1::JOB_STATE_UNSPECIFIED) {
      return InvalidArgument(
          "--state: '{}' is not preparing, queued, running, finished, cancelled, rejected or "
          "aborted",
          word);
    }
    filter.add_states(state);
  }
  return filter;
}

// With `--json`, each host's answer is one line.
template <typename Ask, typename Describe>
absl::StatusOr<int> PrintAnswers(const Flags& flags, Hosts& hosts, Ask ask, Describe describe) {
  const auto text = [&](Connection& host) -> absl::StatusOr<std::string> {
    ASSAY_ASSIGN_OR_RETURN(const auto answer, ask(host));
    return flags.json ? ToJson(answer) + "\n" : describe(answer);
  };
  return hosts.PrintEach(text, /*with_headings=*/!flags.json);
}

}  // namespace

absl::StatusOr<int> JobsCommand(const Flags& flags) {
  ASSAY_ASSIGN_OR_RETURN(const v1::JobFilter filter, FilterFrom(flags));
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, HostsToSearch(flags));
  std::vector<v1::Job> all;
  const auto list = [&](Connection& host) -> absl::StatusOr<std::string> {
    ASSAY_ASSIGN_OR_RETURN(const std::vector<v1::Job> jobs, host.ListJobs(flags.limit, filter));
    if (!flags.json) return JobsText(jobs);
    for (const v1::Job& job : jobs) all.emplace_back(job).set_server(host.address());
    return "";
  };
  ASSAY_ASSIGN_OR_RETURN(const int status, hosts.PrintEach(list, /*with_headings=*/!flags.json));
  if (!flags.json || (status != kExitPassed && all.empty())) return status;
  std::ranges::stable_sort(all, [](const v1::Job& a, const v1::Job& b) { return IsOlder(b, a); });
  all.resize(std::min<size_t>(all.size(), flags.limit));
  std::vector<std::string> texts(all.size());
  std::ranges::transform(all, texts.begin(), ToJson);
  Print(fmt::format("{{\"jobs\":{}}}\n", JsonList(texts)));
  return status;
}

absl::StatusOr<int> HistoryCommand(const Flags& flags) {
  v1::GetCaseHistoryRequest request;
  request.set_name(Printable(flags.first));
  request.set_page_size(flags.limit);
  ASSAY_ASSIGN_OR_RETURN(*request.mutable_labels(), WantedLabels(flags.labels));
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, HostsToSearch(flags));
  bool is_found = false;
  const auto ask = [&](Connection& host) {
    auto answer = host.GetCaseHistory(request);
    is_found |= answer.ok() && !answer->runs().empty();
    return answer;
  };
  const auto describe = [](const v1::GetCaseHistoryResponse& history) {
    return history.runs().empty() ? "" : HistoryText(history);
  };
  ASSAY_ASSIGN_OR_RETURN(const int status, PrintAnswers(flags, hosts, ask, describe));
  if (is_found || status != kExitPassed) return status;
  return InvalidArgument(
      "no job{} has ended with a case named '{}'; `assay show last -v` lists whole names",
      flags.labels.empty() ? "" : " with those labels", flags.first);
}

absl::StatusOr<int> FlakyCommand(const Flags& flags) {
  v1::ListFlakyCasesRequest request;
  request.set_page_size(flags.limit);
  ASSAY_ASSIGN_OR_RETURN(Hosts hosts, HostsToSearch(flags));
  return PrintAnswers(
      flags, hosts, [&](Connection& host) { return host.ListFlakyCases(request); }, FlakyText);
}

}  // namespace assay::client
