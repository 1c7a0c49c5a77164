#include "server/daemon/store/shared_database.h"

namespace assay::daemon {

absl::Status SharedDatabase::Query(
    std::string_view sql, Database::Values values,
    absl::FunctionRef<absl::StatusOr<bool>(const Database::Row&)> visit) {
  const std::lock_guard lock(mutex);
  absl::StatusOr<bool> go_on = true;
  ASSAY_RETURN_IF_ERROR(database->Query(sql, values, [&](const Database::Row& row) {
    go_on = visit(row);
    return go_on.value_or(false);
  }));
  return go_on.status();
}

absl::Status SharedDatabase::Transaction(absl::FunctionRef<absl::Status(Database&)> body) {
  const std::lock_guard lock(mutex);
  return database->Transaction([&] { return body(*database); });
}

absl::Status SharedDatabase::UnsyncedTransaction(absl::FunctionRef<absl::Status(Database&)> body) {
  const std::lock_guard lock(mutex);
  return database->UnsyncedTransaction([&] { return body(*database); });
}

absl::StatusOr<int64_t> SharedDatabase::QueryInteger(std::string_view sql,
                                                     Database::Values values) {
  const std::lock_guard lock(mutex);
  return database->QueryInteger(sql, values);
}

absl::Status ParseStored(std::string_view bytes, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
  return DataLoss("a stored {} is damaged", message.GetTypeName());
}

}  // namespace assay::daemon
