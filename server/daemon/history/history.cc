#include "server/daemon/history/history.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <map>

#include "proto/verdicts.h"
#include "server/daemon/history/failure_series.h"
#include "server/daemon/history/fingerprint.h"

namespace assay::daemon {
namespace {

using Row = Database::Row;

// An expression for a query on `indexed_jobs`.
std::string LabelSql(const char* key) {
  return fmt::format("(SELECT value FROM labels WHERE job = number AND key = '{}')", key);
}

bool SaysHowItFares(const Row& outcome) {
  const auto verdict = static_cast<v1::Verdict>(outcome.Integer(1));
  return verdict == v1::VERDICT_PASSED || CountsAsFailed(verdict) ||
         WasGivenUp(static_cast<v1::SkipCause>(outcome.Integer(2)));
}

// Sets the entries of `found`, by name, that are still 0 and that this job can answer for.
absl::Status FindIn(SharedDatabase& database, int64_t job, int64_t results,
                    std::map<int64_t, int64_t>& found) {
  const auto take = [&](const Row& row) {
    const auto wanted = found.find(row.Integer(0));
    if (wanted != found.end() && wanted->second == 0 && SaysHowItFares(row)) wanted->second = job;
    return true;
  };
  const std::string sql = "SELECT name_hash, verdict, skip_cause FROM outcomes WHERE job = ?";
  // Reading ten rows in order takes about as long as looking one up.
  const auto is_open = [](const auto& entry) { return entry.second == 0; };
  if (results < 10 * std::ranges::count_if(found, is_open)) return database.Query(sql, {job}, take);
  for (const auto& [name_hash, answer] : found) {
    if (answer == 0)
      ASSAY_RETURN_IF_ERROR(database.Query(sql + " AND name_hash = ?", {job, name_hash}, take));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status History::ReadRun(int64_t job, int64_t name_hash, v1::CaseRun& run) {
  return database_.Query(
      "SELECT summary, verdict, skip_cause, reason FROM jobs CROSS JOIN outcomes ON job = number "
      "WHERE number = ? AND name_hash = ?",
      {job, name_hash}, [&](const Row& row) -> absl::StatusOr<bool> {
        v1::Job summary;
        ASSAY_RETURN_IF_ERROR(ParseStored(row.Bytes(0), summary));
        run.set_job_id(summary.id());
        *run.mutable_create_time() = summary.create_time();
        *run.mutable_labels() = summary.labels();
        run.set_verdict(static_cast<v1::Verdict>(row.Integer(1)));
        run.set_skip_cause(static_cast<v1::SkipCause>(row.Integer(2)));
        run.set_reason(std::string(row.Bytes(3)));
        return false;
      });
}

absl::StatusOr<v1::GetCaseHistoryResponse> History::OfCase(OwnerScope owner,
                                                           const std::string& name,
                                                           const Labels& labels, Page page) {
  ASSAY_RETURN_IF_ERROR(indexer_.CatchUp());
  const int64_t name_hash = NameHash(name);
  JobQuery query(owner, labels);
  query.Add("name_hash = ?", {name_hash});
  if (page.start != 0) query.Add("number <= ?", {page.start});
  std::vector<PastRun> runs;
  ASSAY_RETURN_IF_ERROR(database_.Query(
      fmt::format("SELECT number, verdict, json_array(owner, {}, {}), {}, {}, {},"
                  " coalesce({}, {}) IS NOT NULL "
                  "FROM indexed_jobs CROSS JOIN outcomes ON outcomes.job = number "
                  "WHERE {} ORDER BY number DESC",
                  LabelSql(kRepositoryLabel), LabelSql(kMatrixLabel), LabelSql(kBranchLabel),
                  LabelSql(kMainBranchLabel), LabelSql(kCommitLabel), LabelSql(kDirtyLabel),
                  LabelSql(kRerunLabel), query.sql()),
      query.values(), [&](const Row& row) {
        runs.push_back({.job = row.Integer(0),
                        .verdict = static_cast<v1::Verdict>(row.Integer(1)),
                        .project = std::string(row.Bytes(2)),
                        .branch = std::string(row.Bytes(3)),
                        .main_branch = std::string(row.Bytes(4)),
                        .commit = std::string(row.Bytes(5)),
                        .is_aside = row.Integer(6) != 0});
        return true;
      }));

  v1::GetCaseHistoryResponse answer;
  size_t bytes = 0;
  for (const PastRun& past : runs) {
    if (answer.runs_size() == page.size || bytes >= kPageBytes) {
      answer.set_next_page_token(std::to_string(past.job));
      break;
    }
    v1::CaseRun run;
    ASSAY_RETURN_IF_ERROR(ReadRun(past.job, name_hash, run));
    bytes += run.ByteSizeLong();
    if (!run.job_id().empty()) *answer.add_runs() = std::move(run);
  }
  const auto [first, before, after] = page.start == 0 ? LatestFailures(runs) : FailureSeries();
  if (first != 0) ASSAY_RETURN_IF_ERROR(ReadRun(first, name_hash, *answer.mutable_first_failure()));
  if (before != 0)
    ASSAY_RETURN_IF_ERROR(ReadRun(before, name_hash, *answer.mutable_passed_before()));
  if (after != 0) ASSAY_RETURN_IF_ERROR(ReadRun(after, name_hash, *answer.mutable_passed_after()));
  return answer;
}

absl::StatusOr<v1::ListFlakyCasesResponse> History::Flaky(OwnerScope owner, Page page) {
  ASSAY_RETURN_IF_ERROR(indexer_.CatchUp());
  const JobQuery query(owner);
  std::vector<Database::Value> values(query.values().begin(), query.values().end());
  values.insert(values.end(), {int64_t{page.size + 1}, page.start});
  std::vector<std::pair<v1::FlakyCase, int64_t>> found;
  ASSAY_RETURN_IF_ERROR(database_.Query(
      fmt::format("SELECT name, owner, sum(passes), sum(failures), max(last_failed) FROM suspects "
                  "WHERE passes > 0 AND {} GROUP BY owner, name_hash ORDER BY 5 DESC, 1 "
                  "LIMIT ? OFFSET ?",
                  query.sql()),
      values, [&](const Row& row) {
        v1::FlakyCase& flaky = found.emplace_back(v1::FlakyCase(), row.Integer(4)).first;
        flaky.set_name(std::string(row.Bytes(0)));
        flaky.set_owner(std::string(row.Bytes(1)));
        flaky.set_passes(row.Integer(2));
        flaky.set_failures(row.Integer(3));
        return true;
      }));

  v1::ListFlakyCasesResponse answer;
  size_t bytes = 0;
  for (auto& [flaky, last_failed] : found) {
    if (answer.cases_size() == page.size || bytes >= kPageBytes) {
      answer.set_next_page_token(std::to_string(page.start + answer.cases_size()));
      break;
    }
    v1::CaseRun run;
    ASSAY_RETURN_IF_ERROR(ReadRun(last_failed, NameHash(flaky.name()), run));
    if (!run.job_id().empty()) *flaky.mutable_last_failure() = std::move(run);
    bytes += flaky.ByteSizeLong();
    *answer.add_cases() = std::move(flaky);
  }
  return answer;
}

absl::StatusOr<v1::GetLatestRunsResponse> History::Latest(OwnerScope owner,
                                                          const v1::GetLatestRunsRequest& request) {
  ASSAY_RETURN_IF_ERROR(indexer_.CatchUp());
  const Labels& labels = request.labels();
  JobQuery query(owner, labels);
  if (request.has_end_time()) {
    query.Add("end_micros <= ?",
              {google::protobuf::util::TimeUtil::TimestampToMicroseconds(request.end_time())});
  }
  const bool is_about_revision = labels.contains(kBranchLabel) || labels.contains(kCommitLabel);
  for (const char* key : {kDirtyLabel, kRerunLabel}) {
    if (is_about_revision && !labels.contains(key))
      query.Add("NOT EXISTS (SELECT 1 FROM labels WHERE job = number AND key = ?)", {key});
  }
  if (!request.except_commit().empty())
    query.Add(LabelSql(kCommitLabel) + " IS NOT ?", {request.except_commit()});
  struct PastJob {
    int64_t job;
    int64_t results;
    std::string commit;
  };
  std::vector<PastJob> jobs;
  ASSAY_RETURN_IF_ERROR(database_.Query(
      fmt::format(
          "SELECT number, results, {} FROM indexed_jobs WHERE {} ORDER BY number DESC LIMIT 256",
          LabelSql(kCommitLabel), query.sql()),
      query.values(), [&](const Row& row) {
        jobs.push_back({row.Integer(0), row.Integer(1), std::string(row.Bytes(2))});
        return true;
      }));
  OrderByCommit(jobs);
  std::map<int64_t, int64_t> job_by_name;
  for (const std::string& name : request.names()) job_by_name[NameHash(name)] = 0;
  for (const PastJob& past : jobs)
    ASSAY_RETURN_IF_ERROR(FindIn(database_, past.job, past.results, job_by_name));

  v1::GetLatestRunsResponse answer;
  answer.set_job_count(static_cast<int>(jobs.size()));
  for (const std::string& name : request.names()) {
    v1::CaseRun& run = *answer.add_runs();
    ASSAY_RETURN_IF_ERROR(ReadRun(job_by_name[NameHash(name)], NameHash(name), run));
    // A thousand runs with all of their labels might not fit in a message.
    for (const auto& [key, value] : std::exchange(*run.mutable_labels(), {})) {
      if (key == kBranchLabel || key == kCommitLabel) (*run.mutable_labels())[key] = value;
    }
  }
  return answer;
}

}  // namespace assay::daemon
