#include "server/daemon/store/schema.h"

#include <array>

namespace assay::daemon {
namespace {

constexpr char kVersion1[] = R"sql(
CREATE TABLE jobs (
  number INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  owner TEXT NOT NULL,
  request_id TEXT,                      -- NULL if the caller gave none.
  spec_digest TEXT NOT NULL,
  cancelled INTEGER NOT NULL DEFAULT 0, -- A caller has asked for it.
  end_time INTEGER,                     -- Seconds since 1970, once its state is final.
  bytes INTEGER NOT NULL,               -- Of its spec and results.
  summary BLOB NOT NULL,                -- An assay.v1.Job.
  UNIQUE (owner, request_id)
);
CREATE INDEX jobs_by_owner ON jobs (owner, number);
CREATE INDEX jobs_by_end_time ON jobs (end_time, bytes);

-- Apart from `jobs`, whose rows are rewritten at every commit.
CREATE TABLE specs (
  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  files TEXT NOT NULL,                  -- The digests that it needs, with spaces between.
  spec BLOB NOT NULL                    -- An assay.v1.JobSpec.
);

-- A row holds the results at positions [end_position - count, end_position).
CREATE TABLE results (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  end_position INTEGER NOT NULL,
  count INTEGER NOT NULL,
  results BLOB NOT NULL,                -- Each an assay.v1.CaseResult after its size as a varint.
  PRIMARY KEY (job, end_position)
);
)sql";

// Labels, and the history. All but `labels` is derived from the tables above.
constexpr char kVersion2[] = R"sql(
CREATE TABLE labels (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (job, key)
) WITHOUT ROWID;

-- A job that has ended is in one of these two.
CREATE TABLE unindexed (job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE);
CREATE TABLE indexed_jobs (
  number INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
  owner TEXT NOT NULL,
  end_micros INTEGER NOT NULL,
  results INTEGER NOT NULL
);
INSERT INTO unindexed SELECT number FROM jobs WHERE end_time IS NOT NULL;
CREATE TRIGGER job_ended AFTER UPDATE OF end_time ON jobs
WHEN old.end_time IS NULL AND new.end_time IS NOT NULL BEGIN
  INSERT INTO unindexed VALUES (new.number);
END;

-- Ordered by job, so that adding or removing one touches few pages.
CREATE TABLE outcomes (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  name_hash INTEGER NOT NULL,
  verdict INTEGER NOT NULL,             -- An assay.v1.Verdict: 1 passed, 2 failed, 3 flaky.
  skip_cause INTEGER NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (job, name_hash)
) WITHOUT ROWID;

-- A fingerprint stands for an owner's test with its code, inputs and environment.
CREATE TABLE fingerprints (
  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
  fingerprint INTEGER NOT NULL,
  PRIMARY KEY (job, fingerprint)
) WITHOUT ROWID;
CREATE INDEX jobs_by_fingerprint ON fingerprints (fingerprint);

-- The cases that have failed under a fingerprint, with their counts over all of its jobs.
CREATE TABLE suspects (
  fingerprint INTEGER NOT NULL,
  name_hash INTEGER NOT NULL,
  passes INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  last_failed INTEGER NOT NULL,         -- A job's number.
  owner TEXT NOT NULL,
  name TEXT NOT NULL,
  PRIMARY KEY (fingerprint, name_hash)
) WITHOUT ROWID;
CREATE INDEX flaky ON suspects (owner) WHERE passes > 0;

CREATE TRIGGER count_job AFTER INSERT ON fingerprints BEGIN
  UPDATE suspects SET (passes, failures, last_failed) = (
    SELECT passes + total(verdict IN (1, 3)), failures + total(verdict IN (2, 3)),
           max(last_failed, new.job * total(verdict IN (2, 3)))
    FROM outcomes WHERE job = new.job AND name_hash = suspects.name_hash)
  WHERE fingerprint = new.fingerprint;
END;
CREATE TRIGGER forget_job BEFORE DELETE ON jobs BEGIN
  UPDATE suspects SET (passes, failures) = (
    SELECT passes - total(verdict IN (1, 3)), failures - total(verdict IN (2, 3))
    FROM outcomes WHERE job = old.number AND name_hash = suspects.name_hash)
  WHERE fingerprint IN (SELECT fingerprint FROM fingerprints WHERE job = old.number);
  DELETE FROM suspects WHERE failures = 0
  AND fingerprint IN (SELECT fingerprint FROM fingerprints WHERE job = old.number);
  UPDATE suspects SET last_failed = coalesce((
    SELECT job FROM fingerprints CROSS JOIN outcomes USING (job)
    WHERE fingerprint = suspects.fingerprint AND name_hash = suspects.name_hash
    AND verdict IN (2, 3) AND job != old.number ORDER BY job DESC LIMIT 1), 0)
  WHERE last_failed = old.number
  AND fingerprint IN (SELECT fingerprint FROM fingerprints WHERE job = old.number);
END;
)sql";

constexpr std::array<const char*, 2> kMigrations = {kVersion1, kVersion2};

}  // namespace

std::span<const char* const> Migrations() { return kMigrations; }

absl::Status Migrate(Database& database, std::span<const char* const> migrations) {
  ASSAY_ASSIGN_OR_RETURN(const int64_t version, database.QueryInteger("PRAGMA user_version"));
  if (version < 0 || version > std::ssize(migrations)) {
    return FailedPrecondition(
        "its schema has version {}, and this assayd knows only up to {}: run a newer assayd, or "
        "give this one another --state-dir",
        version, migrations.size());
  }
  if (version == std::ssize(migrations)) return absl::OkStatus();
  return database.Transaction([&] {
    for (const char* script : migrations.subspan(version)) {
      ASSAY_RETURN_IF_ERROR(WithContext(database.Script(script), "cannot upgrade its schema"));
    }
    return database.Script(fmt::format("PRAGMA user_version = {}", migrations.size()));
  });
}

}  // namespace assay::daemon
