// A connection that several threads take turns to use.
#ifndef ASSAY_SERVER_DAEMON_STORE_SHARED_DATABASE_H_
#define ASSAY_SERVER_DAEMON_STORE_SHARED_DATABASE_H_

#include <google/protobuf/message_lite.h>

#include <memory>
#include <mutex>

#include "server/daemon/store/database.h"

namespace assay::daemon {

struct SharedDatabase {
  // Visits rows until `visit` returns false or an error.
  absl::Status Query(std::string_view sql, Database::Values values,
                     absl::FunctionRef<absl::StatusOr<bool>(const Database::Row&)> visit);
  absl::StatusOr<int64_t> QueryInteger(std::string_view sql, Database::Values values);
  absl::Status Transaction(absl::FunctionRef<absl::Status(Database&)> body);
  absl::Status UnsyncedTransaction(absl::FunctionRef<absl::Status(Database&)> body);

  std::mutex mutex;
  std::unique_ptr<Database> database;
};

absl::Status ParseStored(std::string_view bytes, google::protobuf::MessageLite& message);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_STORE_SHARED_DATABASE_H_
