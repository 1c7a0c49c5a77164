// The daemon's API without gRPC's types. Every call is retried while the daemon is out of reach.
#ifndef ASSAY_CLIENT_CONNECTION_CONNECTION_H_
#define ASSAY_CLIENT_CONNECTION_CONNECTION_H_

#include <absl/functional/function_ref.h>

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/history.pb.h"
#include "base/clock.h"
#include "client/connection/endpoint.h"
#include "client/suite/suite_loader.h"

namespace assay::client {

using Results = google::protobuf::RepeatedPtrField<v1::CaseResult>;

struct ConnectionOptions {
  std::string token;
  bool tls = false;
  // In PEM. With no `ca`, the system's authorities are trusted.
  std::string ca;
  std::string certificate;
  std::string key;
  // How long to go on trying a daemon that has never answered, and one that has.
  Seconds connect_timeout{};
  Seconds reconnect_timeout{};
  // Told when a daemon that had answered stops doing so.
  std::function<void(const std::string&)> on_outage;
};

class Caller;

// Safe to use from several threads. UNAVAILABLE means that the retries have run out.
class Connection {
 public:
  // Sends nothing yet.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(Endpoint endpoint,
                                                          ConnectionOptions options);
  ~Connection();

  const std::string& address() const;

  // Sends the files that the daemon lacks.
  absl::Status Upload(const Uploads& uploads, const std::stop_token& stop = {});
  // A retry starts again from offset 0.
  absl::Status Download(const std::string& digest,
                        absl::FunctionRef<absl::Status(int64_t offset, std::string_view)> on_chunk);

  absl::StatusOr<v1::Job> Submit(const v1::JobSpec& spec);
  // Gives each result once, until the job ends. `job` is null if it has not changed.
  absl::Status Watch(const std::string& id,
                     absl::FunctionRef<void(Results& results, const v1::Job* job)> on_update);
  // At least the results that `job` counts, without waiting for it to end.
  absl::Status ResultsSoFar(const v1::Job& job, absl::FunctionRef<void(Results&)> on_results);
  absl::StatusOr<v1::Job> Cancel(const std::string& id);
  absl::StatusOr<v1::Job> GetJob(const std::string& id, v1::JobSpec* spec = nullptr);
  absl::StatusOr<std::vector<v1::Job>> ListJobs(int limit, const v1::JobFilter& filter = {});
  absl::Status Delete(const std::string& id);
  // These two join pages, up to the request's `page_size` in all.
  absl::StatusOr<v1::GetCaseHistoryResponse> GetCaseHistory(v1::GetCaseHistoryRequest request);
  absl::StatusOr<v1::ListFlakyCasesResponse> ListFlakyCases(v1::ListFlakyCasesRequest request);
  absl::StatusOr<v1::GetLatestRunsResponse> GetLatestRuns(const v1::GetLatestRunsRequest& request);
  absl::Status ListCases(const v1::JobSpec& spec,
                         absl::FunctionRef<void(const std::string&)> on_name);

  absl::StatusOr<v1::Host> GetHost();
  absl::StatusOr<std::vector<v1::Operator>> ListOperators();
  absl::StatusOr<std::string> GetMetrics();

 private:
  explicit Connection(std::unique_ptr<Caller> caller);

  std::unique_ptr<Caller> caller_;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_CONNECTION_CONNECTION_H_
