// A WHERE clause that chooses among jobs.
#ifndef ASSAY_SERVER_DAEMON_STORE_JOB_QUERY_H_
#define ASSAY_SERVER_DAEMON_STORE_JOB_QUERY_H_

#include <optional>
#include <string>
#include <vector>

#include "proto/labels.h"
#include "server/daemon/store/database.h"

namespace assay::daemon {

// The one owner whose jobs count, or nothing for all.
using OwnerScope = std::optional<std::string_view>;

// For a table with the columns `number` and `owner`. Users' text is only ever bound, and must
// outlive this.
class JobQuery {
 public:
  explicit JobQuery(OwnerScope owner, const Labels& labels = {}) {
    if (owner) Add("owner = ?", {*owner});
    for (const auto& [key, value] : labels) {
      // Reports show only the start of a commit.
      if (key == kCommitLabel && value.size() >= 7) {
        Add("EXISTS (SELECT 1 FROM labels WHERE job = number AND key = ? AND "
            "(value = ? OR length(value) >= 40 AND instr(value, ?) = 1))",
            {key, value, value});
        continue;
      }
      Add("EXISTS (SELECT 1 FROM labels WHERE job = number AND key = ? AND value = ?)",
          {key, value});
    }
  }

  void Add(std::string_view condition, Database::Values values = {}) {
    (sql_ += " AND ") += condition;
    values_.insert(values_.end(), values.begin(), values.end());
  }

  const std::string& sql() const { return sql_; }
  Database::Values values() const { return values_; }

 private:
  std::string sql_ = "TRUE";
  std::vector<Database::Value> values_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_STORE_JOB_QUERY_H_
