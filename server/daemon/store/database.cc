#include "server/daemon/store/database.h"

#include <sqlite3.h>

#include "base/no_room.h"

namespace assay::daemon {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Database::Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  const auto* blob = std::get_if<Database::Blob>(&value);
  std::string_view bytes = blob != nullptr ? blob->bytes : std::get<std::string_view>(value);
  if (bytes.empty()) bytes = "";  // A null pointer would bind NULL.
  if (blob != nullptr) {
    return sqlite3_bind_blob64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC);
  }
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed.
  return sqlite3_bind_text64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

}  // namespace

int64_t Database::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Database::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data == nullptr) return "";
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path, bool durable) {
  std::unique_ptr<Database> database(new Database);
  constexpr int kFlags =
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
  ASSAY_RETURN_IF_ERROR(
      database->Check(sqlite3_open_v2(path.c_str(), &database->connection_, kFlags, nullptr)));
  database->durable_ = durable;
  sqlite3_busy_timeout(database->connection_, 10'000);
  // Debian's default, secure_delete, would rewrite every page of a job that expires.
  ASSAY_RETURN_IF_ERROR(database->Script(
      fmt::format("PRAGMA synchronous = {}; PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                  "PRAGMA temp_store = MEMORY",
                  durable ? "FULL" : "OFF")));
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

absl::Status Database::Script(const std::string& sql) {
  return Check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
}

absl::Status Database::Execute(std::string_view sql, Values values) {
  return Query(sql, values, [](const Row&) { return true; });
}

absl::Status Database::Query(std::string_view sql, Values values,
                             absl::FunctionRef<bool(const Row&)> visit) {
  ASSAY_ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Compile(sql));
  int index = 0;
  for (const Value& value : values) ASSAY_RETURN_IF_ERROR(Check(Bind(statement, ++index, value)));
  int code = sqlite3_step(statement);
  while (code == SQLITE_ROW && visit(Row(statement))) code = sqlite3_step(statement);
  absl::Status status = Check(code);
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  return status;
}

absl::StatusOr<int64_t> Database::QueryInteger(std::string_view sql, Values values) {
  int64_t integer = 0;
  ASSAY_RETURN_IF_ERROR(Query(sql, values, [&](const Row& row) {
    integer = row.Integer(0);
    return false;
  }));
  return integer;
}

absl::Status Database::Transaction(absl::FunctionRef<absl::Status()> body) {
  ASSAY_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
  absl::Status status = body();
  if (status.ok()) status = Execute("COMMIT");
  // After some errors SQLite has rolled back already.
  if (sqlite3_get_autocommit(connection_) == 0) status.Update(Execute("ROLLBACK"));
  return status;
}

absl::Status Database::UnsyncedTransaction(absl::FunctionRef<absl::Status()> body) {
  if (!durable_) return Transaction(body);
  ASSAY_RETURN_IF_ERROR(Script("PRAGMA synchronous = NORMAL"));
  absl::Status status = Transaction(body);
  status.Update(Script("PRAGMA synchronous = FULL"));
  return status;
}

absl::StatusOr<sqlite3_stmt*> Database::Compile(std::string_view sql) {
  if (auto found = statements_.find(sql); found != statements_.end()) return found->second;
  std::string text(sql);
  sqlite3_stmt* statement = nullptr;
  ASSAY_RETURN_IF_ERROR(
      Check(sqlite3_prepare_v2(connection_, text.c_str(), -1, &statement, nullptr)));
  statements_.emplace(std::move(text), statement);
  return statement;
}

absl::Status Database::Check(int code) const {
  switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return absl::OkStatus();
    case SQLITE_FULL:
      return NoRoom("the daemon's disk is full");
    case SQLITE_IOERR_WRITE:  // A quota or a limit on file size gives this.
    case SQLITE_IOERR_SHMSIZE:
      return NoRoom("the daemon's disk is full, or refuses writes");
    case SQLITE_CONSTRAINT_UNIQUE:
      return AlreadyExists("{}", sqlite3_errmsg(connection_));
    default:
      return Internal("the job database failed: {}", sqlite3_errmsg(connection_));
  }
}

}  // namespace assay::daemon
