#include "client/connection/connection.h"

#include <absl/cleanup/cleanup.h>
#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <limits>
#include <optional>
#include <random>
#include <thread>

#include "assay/v1/service.grpc.pb.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/no_room.h"
#include "proto/labels.h"
#include "proto/verdicts.h"

namespace assay::client {
namespace {

using Stub = v1::Assay::Stub;

constexpr int64_t kChunkBytes = 1 << 20;
constexpr int kDigestsPerRequest = 1000;

std::shared_ptr<grpc::Channel> MakeChannel(const Endpoint& endpoint,
                                           const ConnectionOptions& options) {
  // We report each failure ourselves, so gRPC's log would only repeat it.
  setenv("GRPC_VERBOSITY", "NONE", /*replace=*/0);
  // Debian's Abseil is built to check every lock for deadlocks, and gRPC takes many.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC is never shut down, because that takes longer than a small run does.
  grpc_init();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // Despite its name, this is how long one attempt to connect may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);
  // A proxy would take a token off this machine.
  if (endpoint.local || IsExemptFromProxy(endpoint))
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (options.tls && !endpoint.tls_name.empty()) {
    arguments.SetSslTargetNameOverride(endpoint.tls_name);
  }
  const auto credentials =
      options.tls ? grpc::SslCredentials({options.ca, options.key, options.certificate})
                  : grpc::InsecureChannelCredentials();
  return grpc::CreateCustomChannel(endpoint.target, credentials, arguments);
}

// Keeps the first channel open until exit. Closing the last channel would wait about 4 ms for
// gRPC's threads, just before the process exits anyway.
void KeepUntilExit(const std::shared_ptr<grpc::Channel>& channel) {
  [[maybe_unused]] static const auto* const volatile first = new std::shared_ptr(channel);
}

// A daemon that dies in the middle of a call shows up under any of these codes.
bool IsOutage(const grpc::Status& status) {
  const std::string& message = status.error_message();
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED ||
         (status.error_code() == grpc::UNKNOWN && message == "Stream removed") ||
         (status.error_code() == grpc::INTERNAL && message.find("RST_STREAM") != std::string::npos);
}

absl::Status Answer(const grpc::Status& status, const grpc::ClientContext& context) {
  const absl::Status answer(static_cast<absl::StatusCode>(status.error_code()),
                            status.error_message());
  return context.GetServerTrailingMetadata().contains(kRetryKey) ? AsNoRoom(answer) : answer;
}

// A daemon that serves TLS just hangs up on a client that does not speak it.
std::string_view TlsHint(const grpc::Status& status, bool tls) {
  const std::string& message = status.error_message();
  const bool hung_up = message.find("Socket closed") != std::string::npos ||
                       message.find("reset by peer") != std::string::npos;
  return hung_up && !tls ? "; if it serves TLS, add --tls or --tls-ca" : "";
}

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

}  // namespace

class Connection::Caller {
 public:
  Caller(Endpoint endpoint, ConnectionOptions options)
      : endpoint_(std::move(endpoint)),
        options_(std::move(options)),
        channel_(MakeChannel(endpoint_, options_)),
        stub_(channel_) {
    KeepUntilExit(channel_);
  }

  const std::string& address() const { return endpoint_.address; }

  // A stream calls this for each message, so that each outage gets the whole timeout.
  void Heard() { ++answers_; }

  absl::Status Retry(absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call) {
    std::optional<Clock::time_point> silent_since;
    Seconds pause(0.02);
    while (true) {
      grpc::ClientContext context;
      if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
      const int64_t answers_before = answers_;
      const Clock::time_point start = Clock::now();
      const grpc::Status status = call(stub_, context);
      if (!IsOutage(status)) {
        Heard();
        if (status.error_code() != grpc::UNIMPLEMENTED) return Answer(status, context);
        return absl::UnimplementedError(address() +
                                        " lacks this call: it is an older assayd, or none");
      }
      // A daemon that is draining refuses the call itself, and is worth waiting for.
      if (answers_ == 0 && channel_->GetState(false) == GRPC_CHANNEL_READY) Heard();
      const bool known = answers_ > 0;
      if (!silent_since || answers_ != answers_before) {
        silent_since = known ? Clock::now() : start;
        pause = Seconds(0.02);
        if (known && options_.on_outage) options_.on_outage(address());
      }
      const Seconds timeout = known ? options_.reconnect_timeout : options_.connect_timeout;
      if (Clock::now() - *silent_since >= timeout) {
        if (known) return Unavailable("lost {}: {}", address(), status.error_message());
        return Unavailable("cannot reach {}: {}{}", address(), status.error_message(),
                           TlsHint(status, options_.tls));
      }
      Pause(pause);
      pause = std::min(pause * 1.5, Seconds(0.5));
    }
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request) {
    Response response;
    ASSAY_RETURN_IF_ERROR(Retry([&](Stub& stub, grpc::ClientContext& context) {
      return (stub.*method)(&context, request, &response);
    }));
    return response;
  }

  template <typename Method, typename Request, typename Response>
  absl::StatusOr<Response> CallForPages(Method method, Request request,
                                        int (Response::*size)() const) {
    Response all;
    do {
      ASSAY_ASSIGN_OR_RETURN(const Response page, Call(method, request));
      all.MergeFrom(page);
      all.set_next_page_token(page.next_page_token());
      request.set_page_token(page.next_page_token());
      request.set_page_size(request.page_size() - (page.*size)());
    } while (!request.page_token().empty() && request.page_size() > 0);
    return all;
  }

  absl::Status UploadOne(const std::string& digest, const std::string& path,
                         const std::stop_token& stop) {
    const absl::StatusOr<Fd> file = assay::Open(path, O_RDONLY);
    if (!file.ok()) return InvalidArgument("{}", Message(file.status()));
    const int64_t size = lseek(file->get(), 0, SEEK_END);
    const absl::Status status = Retry([&](Stub& stub, grpc::ClientContext& context) {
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
  absl::Status Watch(const std::string& id, int64_t enough,
                     absl::FunctionRef<void(Results&, const v1::Job*)> on_update) {
    v1::WatchJobRequest request;
    request.set_job_id(id);
    return Retry([&](Stub& stub, grpc::ClientContext& context) {
      const auto reader = stub.WatchJob(&context, request);
      bool ended = false;
      for (v1::WatchJobResponse update; reader->Read(&update);) {
        Heard();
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

 private:
  // Waits inside gRPC, which otherwise works on reconnecting only every 5 seconds.
  void Pause(Seconds pause) {
    const auto end = std::chrono::system_clock::now() +
                     std::chrono::duration_cast<std::chrono::milliseconds>(pause);
    channel_->WaitForConnected(end);
    std::this_thread::sleep_until(end);
  }

  const Endpoint endpoint_;
  const ConnectionOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
  std::atomic<int64_t> answers_ = 0;
};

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
        ASSAY_RETURN_IF_ERROR(caller_->UploadOne(file->first, file->second, stop));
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
  return caller_->Watch(id, std::numeric_limits<int64_t>::max(), on_update);
}

absl::Status Connection::ResultsSoFar(const v1::Job& job,
                                      absl::FunctionRef<void(Results&)> on_results) {
  return caller_->Watch(job.id(), Total(job.counts()),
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
