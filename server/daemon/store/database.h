// One connection to a SQLite file.
#ifndef ASSAY_SERVER_DAEMON_STORE_DATABASE_H_
#define ASSAY_SERVER_DAEMON_STORE_DATABASE_H_

#include <absl/functional/function_ref.h>
#include <absl/types/span.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace assay::daemon {

// For one thread at a time. A full disk is RESOURCE_EXHAUSTED, and a broken uniqueness constraint
// ALREADY_EXISTS.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<int64_t, std::string_view, Blob>;
  using Values = absl::Span<const Value>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    // Text or a blob. It lasts until the next row.
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // With `durable`, a commit survives a power cut; without, only the death of the process.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path, bool durable);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Any number of statements, with no parameters.
  absl::Status Script(const std::string& sql);
  absl::Status Execute(std::string_view sql, Values values = {});
  // Visits rows until `visit` returns false.
  absl::Status Query(std::string_view sql, Values values,
                     absl::FunctionRef<bool(const Row&)> visit);
  // The first column of the first row, or 0 if there is none.
  absl::StatusOr<int64_t> QueryInteger(std::string_view sql, Values values = {});
  // Keeps all that `body` changes, or nothing.
  absl::Status Transaction(absl::FunctionRef<absl::Status()> body);
  // For work that can be done again: a power cut before the next `Transaction` may undo it, whole.
  absl::Status UnsyncedTransaction(absl::FunctionRef<absl::Status()> body);

 private:
  Database() = default;
  absl::StatusOr<sqlite3_stmt*> Compile(std::string_view sql);
  absl::Status Check(int code) const;

  sqlite3* connection_ = nullptr;
  bool durable_ = true;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_STORE_DATABASE_H_
