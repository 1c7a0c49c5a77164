#include "client/connection/connection.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <limits>
#include <random>

#include "base/fd.h"
#include "client/connection/caller.h"
#include "proto/labels.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

constexpr int64_t kChunkBytes = 1 << 20;
constexpr int kDigestsPerRequest = 1000;

// An older daemon ignores a filter.
bool Meets(const v1::JobFilter& filter, const v1::Job& job) {
  const auto has = [&](const auto& label) {
    return LabelOf(job.labels(), label.first).starts_with(label.second);
  };
  return job.id().starts_with(filter.id_prefix()) && std::ranges::all_of(filter.labels(), has) &&
         (filter.states().empty() || std::ranges::count(filter.states(), job.state()) > 0);
}

std::string NewRequestId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

absl::Status UploadOne(Caller& caller, const std::string& digest, const std::string& path,
                       const std::stop_token& stop) {
  const absl::StatusOr<Fd> file = Open(path, O_RDONLY);
  if (!file.ok()) return InvalidArgument("{}", Message(file.status()));
  const int64_t size = lseek(file->get(), 0, SEEK_END);
  const absl::Status status = caller.Retry([&](Stub& stub, grpc::ClientContext& context) {
    v1::UploadFileResponse response;
    const auto writer = stub.UploadFile(&context, &response);
    v1::UploadFileRequest request;
    request.set_digest(digest);
    request.set_size(size);
    // If the file changes or we stop early, the daemon sees that the digest does not match.
    for (int64_t offset = 0; offset == 0 || offset < size; offset += kChunkBytes) {
      std::string& data = *request.mutable_data();
      data.resize(std::min(kChunkBytes, size - offset));
      data.resize(ReadAt(file->get(), offset, data.data(), std::ssize(data)).value_or(0));
      if (stop.stop_requested() || !writer->Write(request)) break;
      request.Clear();
    }
    writer->WritesDone();
    return writer->Finish();
  });
  if (stop.stop_requested()) return Cancelled("cancelled");
  return absl::IsUnavailable(status) ? status : WithContext(status, "cannot upload " + path);
}

// Returns when the job ends, or after `enough` results.
absl::Status WatchUpTo(Caller& caller, const std::string& id, int64_t enough,
                       absl::FunctionRef<void(Results&, const v1::Job*)> on_update) {
  v1::WatchJobRequest request;
  request.set_job_id(id);
  return caller.Retry([&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.WatchJob(&context, request);
    bool ended = false;
    for (v1::WatchJobResponse update; reader->Read(&update);) {
      caller.Heard();
      request.set_position(update.next_position());
      ended = IsFinal(update.job().state()) || update.next_position() >= enough;
      on_update(*update.mutable_results(), update.has_job() ? &update.job() : nullptr);
      if (update.next_position() >= enough) {
        context.TryCancel();
        break;
      }
    }
    const grpc::Status status = reader->Finish();
    if (ended) return grpc::Status::OK;
    return status.ok() ? grpc::Status(grpc::UNAVAILABLE, "the results ended early") : status;
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Endpoint endpoint,
                                                             ConnectionOptions options) {
  if (!options.token.empty() && !options.tls && !endpoint.local) {
    return InvalidArgument("refusing to send a token in the clear to {}: add --tls or --tls-ca",
                           endpoint.address);
  }
  return std::unique_ptr<Connection>(
      new Connection(std::make_unique<Caller>(std::move(endpoint), std::move(options))));
}

Connection::Connection(std::unique_ptr<Caller> caller) : caller_(std::move(caller)) {}
Connection::~Connection() = default;

const std::string& Connection::address() const { return caller_->address(); }

absl::Status Connection::Upload(const Uploads& uploads, const std::stop_token& stop) {
  for (auto next = uploads.paths.begin(); next != uploads.paths.end();) {
    v1::FindMissingFilesRequest request;
    for (; next != uploads.paths.end() && request.digests_size() < kDigestsPerRequest; ++next) {
      request.add_digests(next->first);
    }
    ASSAY_ASSIGN_OR_RETURN(const auto missing, caller_->Call(&Stub::FindMissingFiles, request));
    // The daemon waits for its disk after each file, so several go at once.
    constexpr int kMostAtOnce = 8;
    std::atomic<int> taken = 0;
    const auto send = [&]() -> absl::Status {
      const absl::Cleanup stop_the_others = [&] { taken = missing.digests_size(); };
      for (int i = taken++; i < missing.digests_size(); i = taken++) {
        const auto file = uploads.paths.find(missing.digests(i));
        if (file == uploads.paths.end()) return Internal("{} asked for an unknown file", address());
        ASSAY_RETURN_IF_ERROR(UploadOne(*caller_, file->first, file->second, stop));
      }
      return absl::OkStatus();
    };
    std::vector<std::future<absl::Status>> helpers(
        std::min(kMostAtOnce - 1, missing.digests_size() / kMostAtOnce));
    for (auto& helper : helpers) helper = std::async(std::launch::async, send);
    absl::Status status = send();
    for (auto& helper : helpers) status.Update(helper.get());
    ASSAY_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status Connection::Download(
    const std::string& digest,
    absl::FunctionRef<absl::Status(int64_t offset, std::string_view)> on_chunk) {
  v1::DownloadFileRequest request;
  request.set_digest(digest);
  absl::Status saved;
  ASSAY_RETURN_IF_ERROR(caller_->Retry([&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.DownloadFile(&context, request);
    v1::DownloadFileResponse chunk;
    for (int64_t offset = 0; reader->Read(&chunk); offset += std::ssize(chunk.data())) {
      if (saved.ok()) saved = on_chunk(offset, chunk.data());
    }
    return reader->Finish();
  }));
  return saved;
}

absl::StatusOr<v1::Job> Connection::Submit(const v1::JobSpec& spec) {
  v1::SubmitJobRequest request;
  *request.mutable_spec() = spec;
  request.set_request_id(NewRequestId());
  return caller_->Call(&Stub::SubmitJob, request);
}

absl::Status Connection::Watch(
    const std::string& id,
    absl::FunctionRef<void(Results& results, const v1::Job* job)> on_update) {
  return WatchUpTo(*caller_, id, std::numeric_limits<int64_t>::max(), on_update);
}

absl::Status Connection::ResultsSoFar(const v1::Job& job,
                                      absl::FunctionRef<void(Results&)> on_results) {
  return WatchUpTo(*caller_, job.id(), Total(job.counts()),
                   [&](Results& results, const v1::Job*) { on_results(results); });
}

absl::StatusOr<v1::Job> Connection::Cancel(const std::string& id) {
  v1::CancelJobRequest request;
  request.set_job_id(id);
  return caller_->Call(&Stub::CancelJob, request);
}

absl::StatusOr<v1::Job> Connection::GetJob(const std::string& id, v1::JobSpec* spec) {
  v1::GetJobRequest request;
  request.set_job_id(id);
  request.set_include_spec(spec != nullptr);
  ASSAY_ASSIGN_OR_RETURN(auto response, caller_->Call(&Stub::GetJob, request));
  if (spec != nullptr) *spec = std::move(*response.mutable_spec());
  return response.job();
}

absl::StatusOr<std::vector<v1::Job>> Connection::ListJobs(int limit, const v1::JobFilter& filter) {
  v1::ListJobsRequest request;
  request.set_page_size(limit);
  *request.mutable_filter() = filter;
  ASSAY_ASSIGN_OR_RETURN(const auto all, caller_->CallForPages(&Stub::ListJobs, std::move(request),
                                                               &v1::ListJobsResponse::jobs_size));
  if (std::ranges::all_of(all.jobs(), std::bind_front(Meets, std::cref(filter))))
    return std::vector<v1::Job>(all.jobs().begin(), all.jobs().end());
  return absl::UnimplementedError(address() + " runs an older assayd, which cannot filter jobs");
}

absl::Status Connection::Delete(const std::string& id) {
  v1::DeleteJobRequest request;
  request.set_job_id(id);
  return caller_->Call(&Stub::DeleteJob, request).status();
}

absl::StatusOr<v1::GetCaseHistoryResponse> Connection::GetCaseHistory(
    v1::GetCaseHistoryRequest request) {
  return caller_->CallForPages(&Stub::GetCaseHistory, std::move(request),
                               &v1::GetCaseHistoryResponse::runs_size);
}

absl::StatusOr<v1::ListFlakyCasesResponse> Connection::ListFlakyCases(
    v1::ListFlakyCasesRequest request) {
  return caller_->CallForPages(&Stub::ListFlakyCases, std::move(request),
                               &v1::ListFlakyCasesResponse::cases_size);
}

absl::StatusOr<v1::GetLatestRunsResponse> Connection::GetLatestRuns(
    const v1::GetLatestRunsRequest& request) {
  return caller_->Call(&Stub::GetLatestRuns, request);
}

absl::Status Connection::ListCases(const v1::JobSpec& spec,
                                   absl::FunctionRef<void(const std::string&)> on_name) {
  v1::ListCasesRequest request;
  *request.mutable_spec() = spec;
  int64_t given = 0;
  return caller_->Retry([&](Stub& stub, grpc::ClientContext& context) {
    const auto reader = stub.ListCases(&context, request);
    int64_t seen = 0;
    for (v1::ListCasesResponse page; reader->Read(&page);) {
      for (const std::string& name : page.names()) {
        if (++seen > given) on_name(name);
      }
    }
    given = std::max(given, seen);
    return reader->Finish();
  });
}

absl::StatusOr<v1::Host> Connection::GetHost() {
  v1::GetHostRequest request;
  request.set_try_detectors(true);
  return caller_->Call(&Stub::GetHost, request);
}

absl::StatusOr<std::vector<v1::Operator>> Connection::ListOperators() {
  ASSAY_ASSIGN_OR_RETURN(const auto response,
                         caller_->Call(&Stub::ListOperators, v1::ListOperatorsRequest()));
  return std::vector<v1::Operator>(response.operators().begin(), response.operators().end());
}

absl::StatusOr<std::string> Connection::GetMetrics() {
  ASSAY_ASSIGN_OR_RETURN(const auto response,
                         caller_->Call(&Stub::GetMetrics, v1::GetMetricsRequest()));
  return response.text();
}

}  // namespace assay::client
