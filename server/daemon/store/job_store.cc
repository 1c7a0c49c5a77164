#include "server/daemon/store/job_store.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "proto/verdicts.h"
#include "server/daemon/store/schema.h"

namespace assay::daemon {
namespace {

using Blob = Database::Blob;
using Row = Database::Row;

// The first two settings take effect only on a new file, before anything is written to it.
constexpr char kFileSettings[] =
    "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
    "PRAGMA journal_size_limit = 16777216";

absl::Status ApplyUpdate(Database& database, const JobUpdate& update) {
  const v1::Job& job = update.job;
  int64_t position = Total(job.counts());
  int64_t bytes = 0;
  for (const ResultChunk& chunk : update.chunks) position -= chunk.count;
  for (const ResultChunk& chunk : update.chunks) {
    position += chunk.count;
    bytes += std::ssize(chunk.bytes);
    // A commit that reported an error may still have taken effect, so a retry must replace its
    // rows.
    ASSAY_RETURN_IF_ERROR(database.Execute(
        "INSERT OR REPLACE INTO results VALUES ((SELECT number FROM jobs WHERE id = ?), ?, ?, ?)",
        {job.id(), position, chunk.count, Blob{chunk.bytes}}));
  }
  return database.Execute(
      "UPDATE jobs SET summary = ?, bytes = bytes + ?, end_time = iif(?, ?, NULL) WHERE id = ?",
      {Blob{job.SerializeAsString()}, bytes, int64_t{IsFinal(job.state())},
       job.end_time().seconds(), job.id()});
}

}  // namespace

absl::Status NoSuchJob(std::string_view id) {
  return NotFound("there is no job '{}'; it may have expired", Printable(id.substr(0, 64)));
}

absl::StatusOr<std::unique_ptr<JobStore>> JobStore::Open(const std::string& path, bool durable) {
  std::unique_ptr<JobStore> store(new JobStore);
  const auto connect = [&]() -> absl::Status {
    ASSAY_ASSIGN_OR_RETURN(store->writer_.database, Database::Open(path, durable));
    ASSAY_RETURN_IF_ERROR(store->writer_.database->Script(kFileSettings));
    ASSAY_RETURN_IF_ERROR(Migrate(*store->writer_.database, Migrations()));
    ASSAY_ASSIGN_OR_RETURN(store->reader_.database, Database::Open(path, durable));
    ASSAY_ASSIGN_OR_RETURN(store->searcher_.database, Database::Open(path, durable));
    return absl::OkStatus();
  };
  ASSAY_RETURN_IF_ERROR(WithContext(connect(), path));
  return store;
}

absl::Status JobStore::Insert(const v1::Job& job, const Submission& submission) {
  return writer_.Transaction([&](Database& database) {
    const std::string summary = job.SerializeAsString();
    ASSAY_RETURN_IF_ERROR(database.Execute(
        "INSERT INTO jobs (id, owner, request_id, spec_digest, bytes, summary) "
        "VALUES (?, ?, nullif(?, ''), ?, ?, ?)",
        {job.id(), job.owner(), submission.request_id, submission.spec_digest,
         std::ssize(submission.serialized_spec) + std::ssize(summary), Blob{summary}}));
    ASSAY_ASSIGN_OR_RETURN(const int64_t number,
                           database.QueryInteger("SELECT last_insert_rowid()"));
    for (const auto& [key, value] : job.labels()) {
      ASSAY_RETURN_IF_ERROR(
          database.Execute("INSERT INTO labels VALUES (?, ?, ?)", {number, key, value}));
    }
    return database.Execute(
        "INSERT INTO specs VALUES (?, ?, ?)",
        {number, absl::StrJoin(submission.files, " "), Blob{submission.serialized_spec}});
  });
}

absl::Status JobStore::Apply(std::span<const JobUpdate> updates) {
  return writer_.Transaction([&](Database& database) {
    for (const JobUpdate& update : updates) ASSAY_RETURN_IF_ERROR(ApplyUpdate(database, update));
    return absl::OkStatus();
  });
}

absl::Status JobStore::MarkCancelled(std::string_view id) {
  return writer_.Transaction([&](Database& database) {
    return database.Execute("UPDATE jobs SET cancelled = 1 WHERE id = ?", {id});
  });
}

absl::StatusOr<std::optional<std::string>> JobStore::FindRepeat(std::string_view owner,
                                                                const Submission& submission) {
  std::optional<std::string> id;
  ASSAY_RETURN_IF_ERROR(reader_.Query(
      "SELECT id, spec_digest FROM jobs WHERE owner = ? AND request_id = ?",
      {owner, submission.request_id}, [&](const Row& row) -> absl::StatusOr<bool> {
        id = row.Bytes(0);
        if (row.Bytes(1) == submission.spec_digest) return false;
        return AlreadyExists("request_id: it was used for job {}, which has another spec", *id);
      }));
  return id;
}

absl::Status JobStore::ReadMessage(std::string_view sql, std::string_view id,
                                   google::protobuf::MessageLite& message) {
  std::optional<absl::Status> parsed;
  ASSAY_RETURN_IF_ERROR(reader_.Query(sql, {id}, [&](const Row& row) {
    parsed = ParseStored(row.Bytes(0), message);
    return false;
  }));
  return parsed ? *parsed : NoSuchJob(id);
}

absl::StatusOr<v1::Job> JobStore::Get(std::string_view id) {
  v1::Job job;
  ASSAY_RETURN_IF_ERROR(ReadMessage("SELECT summary FROM jobs WHERE id = ?", id, job));
  return job;
}

absl::StatusOr<v1::JobSpec> JobStore::GetSpec(std::string_view id) {
  v1::JobSpec spec;
  ASSAY_RETURN_IF_ERROR(
      ReadMessage("SELECT spec FROM specs JOIN jobs ON job = number WHERE id = ?", id, spec));
  return spec;
}

absl::StatusOr<JobPage> JobStore::List(OwnerScope owner, const v1::JobFilter& filter, Page wanted,
                                       absl::FunctionRef<void(v1::Job&)> update) {
  JobQuery query(owner, filter.labels());
  if (wanted.start != 0) query.Add("number <= ?", {wanted.start});
  if (!filter.id_prefix().empty()) query.Add("instr(id, ?) = 1", {filter.id_prefix()});
  const auto& states = filter.states();
  const auto is_final = [](int state) { return IsFinal(static_cast<v1::JobState>(state)); };
  if (!states.empty() && std::ranges::none_of(states, is_final)) query.Add("end_time IS NULL");

  JobPage page;
  size_t bytes = 0;
  v1::Job job;
  const auto add = [&](const Row& row) -> absl::StatusOr<bool> {
    ASSAY_RETURN_IF_ERROR(ParseStored(row.Bytes(1), job));
    if (!IsFinal(job.state())) update(job);
    if (!states.empty() && std::ranges::count(states, job.state()) == 0) return true;
    if (std::ssize(page.jobs) == wanted.size || bytes >= kPageBytes) {
      page.next = row.Integer(0);
      return false;
    }
    bytes += row.Bytes(1).size();
    page.jobs.push_back(job);
    return true;
  };
  ASSAY_RETURN_IF_ERROR(searcher_.Query(
      fmt::format("SELECT number, summary FROM jobs WHERE {} ORDER BY number DESC", query.sql()),
      query.values(), add));
  return page;
}

absl::StatusOr<std::vector<UnfinishedJob>> JobStore::Unfinished() {
  std::vector<UnfinishedJob> jobs;
  const auto add = [&](const Row& row) -> absl::StatusOr<bool> {
    UnfinishedJob& found = jobs.emplace_back();
    ASSAY_RETURN_IF_ERROR(ParseStored(row.Bytes(0), found.job));
    found.cancelled = row.Integer(1) != 0;
    found.files = absl::StrSplit(std::string(row.Bytes(2)), ' ', absl::SkipEmpty());
    return true;
  };
  ASSAY_RETURN_IF_ERROR(
      reader_.Query("SELECT summary, cancelled, files FROM jobs JOIN specs ON job = number "
                    "WHERE end_time IS NULL ORDER BY number",
                    {}, add));
  return jobs;
}

absl::StatusOr<std::vector<std::string>> JobStore::ReadResults(std::string_view id, int64_t begin,
                                                               int64_t end) {
  std::vector<std::string> results;
  size_t bytes = 0;
  ASSAY_RETURN_IF_ERROR(reader_.Query(
      "SELECT end_position, count, results FROM results "
      "WHERE job = (SELECT number FROM jobs WHERE id = ?) AND end_position > ? "
      "ORDER BY end_position",
      {id, begin}, [&](const Row& row) -> absl::StatusOr<bool> {
        ASSAY_ASSIGN_OR_RETURN(const auto chunk, SplitChunk(row.Bytes(2), row.Integer(1)));
        int64_t position = row.Integer(0) - row.Integer(1);
        for (const std::string_view result : chunk) {
          if (position >= begin && position < end) results.emplace_back(result);
          ++position;
        }
        bytes += row.Bytes(2).size();
        return position < end && bytes < kPageBytes;
      }));
  if (results.empty()) return NoSuchJob(id);
  return results;
}

absl::Status JobStore::Delete(std::string_view id) {
  return writer_.Transaction(
      [&](Database& database) { return database.Execute("DELETE FROM jobs WHERE id = ?", {id}); });
}

absl::StatusOr<int> JobStore::Expire(const Retention& retention, WallTime now,
                                     absl::FunctionRef<bool(const std::string& id)> in_use) {
  int64_t stored_bytes = 0;
  ASSAY_RETURN_IF_ERROR(reader_.Query("SELECT sum(bytes) FROM jobs", {}, [&](const Row& row) {
    stored_bytes = row.Integer(0);
    return false;
  }));
  std::vector<std::string> expired;
  ASSAY_RETURN_IF_ERROR(reader_.Query(
      "SELECT id, end_time, bytes FROM jobs WHERE end_time IS NOT NULL ORDER BY end_time", {},
      [&](const Row& row) {
        const WallTime end_time{std::chrono::seconds(row.Integer(1))};
        if (!HasExpired(retention, now - end_time, stored_bytes)) return false;
        expired.emplace_back(row.Bytes(0));
        stored_bytes -= row.Integer(2);
        return true;
      }));
  int removed = 0;
  // Each job is deleted in its own transaction, so that running jobs can commit in between.
  for (const std::string& id : expired) {
    if (in_use(id)) continue;
    ASSAY_RETURN_IF_ERROR(Delete(id));
    ++removed;
  }
  ASSAY_RETURN_IF_ERROR(ReturnFreePages());
  return removed;
}

// Frees a few pages at a time, because moving pages needs room in the write-ahead log, and the disk
// may be nearly full.
absl::Status JobStore::ReturnFreePages() {
  while (true) {
    const std::lock_guard lock(writer_.mutex);
    Database& database = *writer_.database;
    ASSAY_ASSIGN_OR_RETURN(const int64_t before, database.QueryInteger("PRAGMA freelist_count"));
    if (before == 0) return absl::OkStatus();
    ASSAY_RETURN_IF_ERROR(database.Script("PRAGMA incremental_vacuum(256); PRAGMA wal_checkpoint"));
    ASSAY_ASSIGN_OR_RETURN(const int64_t after, database.QueryInteger("PRAGMA freelist_count"));
    if (after >= before) return absl::OkStatus();
  }
}

}  // namespace assay::daemon
