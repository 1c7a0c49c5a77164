#include "server/daemon/web/site.h"

#include "base/text.h"
#include "embedded/views_css.h"
#include "embedded/views_js.h"
#include "proto/verdicts.h"
#include "report/html.h"
#include "report/json_text.h"

namespace assay::daemon {
namespace {

constexpr int kRunsShown = 200;

std::string ParameterOf(const Site::Parameters& parameters, const std::string& name) {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

absl::StatusOr<Labels> LabelsIn(const Site::Parameters& parameters) {
  Labels labels;
  for (const auto& [name, value] : parameters) {
    if (name == "label") ASSAY_RETURN_IF_ERROR(WithContext(SetLabel(value, labels), name));
  }
  return labels;
}

absl::StatusOr<Site::Document> AsJson(absl::StatusOr<std::string> text) {
  if (!text.ok()) return text.status();
  return Site::Document{"application/json", *std::move(text)};
}

}  // namespace

Site::Site(JobManager& jobs, JobStore& store, History& history, const Executor& executor)
    : jobs_(jobs),
      history_(history),
      executor_(executor),
      reports_(store, history),
      page_(ServedPage(kViewsJs, kViewsCss)) {}

absl::StatusOr<Site::Document> Site::Get(const Caller& caller, const std::string& path,
                                         const Parameters& parameters) {
  // The three views are one page, whose script goes by its address.
  const auto page = [&] { return Document{"text/html; charset=utf-8", page_}; };
  if (path == "/" || path == "/history") return page();
  ASSAY_ASSIGN_OR_RETURN(const Labels labels, LabelsIn(parameters));
  if (path == "/data/host") return AsJson(HostJson(caller, labels));
  if (path == "/data/history") {
    const std::string name = ParameterOf(parameters, "case");
    if (name.empty()) return InvalidArgument("case: it is required");
    ASSAY_ASSIGN_OR_RETURN(const auto answer,
                           history_.OfCase(caller.Scope(), name, labels, {.size = kRunsShown}));
    return AsJson(ToJson(answer));
  }
  if (path != "/job" && path != "/data/job") return NotFound("there is no such page");
  ASSAY_ASSIGN_OR_RETURN(const v1::Job job, FindJob(caller, ParameterOf(parameters, "id")));
  if (path == "/job") return page();
  return AsJson(reports_.Json(job));
}

absl::StatusOr<v1::Job> Site::FindJob(const Caller& caller, const std::string& id_or_start) {
  absl::StatusOr<v1::Job> job = jobs_.Get(caller, id_or_start);
  if (!absl::IsNotFound(job.status()) || id_or_start.empty()) return job;
  v1::JobFilter filter;
  filter.set_id_prefix(Printable(id_or_start));
  ASSAY_ASSIGN_OR_RETURN(const JobPage found, jobs_.List(caller, filter, {.size = 2}));
  if (found.jobs.size() != 1) return job;
  return found.jobs[0];
}

absl::StatusOr<std::string> Site::JobsJson(const Caller& caller, const v1::JobFilter& filter) {
  ASSAY_ASSIGN_OR_RETURN(JobPage page, jobs_.List(caller, filter, {}));
  std::vector<std::string> jobs;
  for (v1::Job& job : page.jobs) {
    job.clear_environment();
    job.clear_notes();
    job.clear_message();
    jobs.push_back(ToJson(job));
  }
  return JsonList(jobs);
}

absl::StatusOr<std::string> Site::HostJson(const Caller& caller, const Labels& labels) {
  v1::Host host = executor_.DescribeHost();
  host.set_owner(caller.owner);
  v1::JobFilter waiting;
  *waiting.mutable_labels() = labels;
  v1::JobFilter ended = waiting;
  for (int number = v1::JOB_STATE_PREPARING; number <= v1::JobState_MAX; ++number) {
    const auto state = static_cast<v1::JobState>(number);
    (IsFinal(state) ? ended : waiting).add_states(state);
  }
  ASSAY_ASSIGN_OR_RETURN(const std::string queue, JobsJson(caller, waiting));
  ASSAY_ASSIGN_OR_RETURN(const std::string recent, JobsJson(caller, ended));
  // The totals are those that the metrics give to everyone.
  const Readings all = jobs_.Read();
  return fmt::format(
      R"({{"host":{},"preparing":{},"queued":{},"running":{},"cases_left":{},"queue":{},"recent":{}}})",
      ToJson(host), all.preparing_jobs, all.queued_jobs, all.running_jobs, all.queued_cases, queue,
      recent);
}

}  // namespace assay::daemon
