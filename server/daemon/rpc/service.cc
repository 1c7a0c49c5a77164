#include "server/daemon/rpc/service.h"

#include <google/protobuf/unknown_field_set.h>

#include "assay/v1/service.grpc.pb.h"
#include "base/no_room.h"
#include "base/text.h"
#include "server/daemon/access/quota.h"
#include "server/daemon/jobs/size_caps.h"
#include "server/daemon/log/log.h"
#include "server/daemon/rpc/error_details.h"
#include "server/daemon/rpc/requests.h"

namespace assay::daemon {
namespace {

using Context = grpc::ServerContext;

constexpr size_t kStreamMessageBytes = 1 << 20;
// A status travels percent-encoded in metadata, and again in its details. Clients take 8 KiB.
constexpr size_t kStatusMessageBytes = 1600;
constexpr size_t kMaxRequestIdBytes = 128;

std::optional<std::string_view> Authorization(const Context& context) {
  const auto found = context.client_metadata().find("authorization");
  if (found == context.client_metadata().end()) return std::nullopt;
  return std::string_view(found->second.data(), found->second.size());
}

std::string CertifiedName(const Context& context) {
  const auto peer = context.auth_context();
  if (peer == nullptr) return "";
  const std::vector<grpc::string_ref> names = peer->FindPropertyValues("x509_common_name");
  return names.empty() ? "" : std::string(names[0].data(), names[0].size());
}

class StreamWatcher final : public Watcher {
 public:
  StreamWatcher(Context& context, grpc::ServerWriter<v1::WatchJobResponse>& writer)
      : context_(context), writer_(writer) {}

  bool IsGone() override { return context_.IsCancelled(); }

  bool Send(WatchEvent event) override {
    v1::WatchJobResponse response;
    response.set_next_position(event.next_position);
    if (event.job) *response.mutable_job() = *std::move(event.job);
    // The stored bytes are added as unknown fields with the field number of `results`, so that they
    // go out without being parsed.
    auto* const raw = response.GetReflection()->MutableUnknownFields(&response);
    for (const std::string& result : event.results) {
      raw->AddLengthDelimited(v1::WatchJobResponse::kResultsFieldNumber, result);
    }
    return writer_.Write(response);
  }

 private:
  Context& context_;
  grpc::ServerWriter<v1::WatchJobResponse>& writer_;
};

class AssayService final : public v1::Assay::Service {
 public:
  explicit AssayService(Backend backend)
      : backend_(std::move(backend)),
        watches_("max_watches_per_owner", backend_.stream_limits.max_watches_per_owner),
        transfers_("max_transfers_per_owner", backend_.stream_limits.max_transfers_per_owner) {}

  grpc::Status SubmitJob(Context* context, const v1::SubmitJobRequest* request,
                         v1::Job* job) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      if (!request->has_spec()) return InvalidArgument("spec: it is required");
      if (request->request_id().size() > kMaxRequestIdBytes) {
        return InvalidArgument("request_id: it is longer than {} bytes", kMaxRequestIdBytes);
      }
      // gRPC discards the request after this call, and a large spec is costly to copy.
      v1::JobSpec& spec = *const_cast<v1::SubmitJobRequest*>(request)->mutable_spec();
      ASSAY_ASSIGN_OR_RETURN(*job,
                             backend_.jobs.Submit(caller, std::move(spec), request->request_id()));
      return absl::OkStatus();
    });
  }

  grpc::Status WatchJob(Context* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    return ServeStream(*context, watches_, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(CheckJobId(request->job_id()));
      if (request->position() < 0) return InvalidArgument("position: it must not be negative");
      StreamWatcher watcher(*context, *writer);
      return backend_.jobs.Watch(caller, request->job_id(), request->position(), watcher);
    });
  }

  grpc::Status GetJob(Context* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      const std::string& id = request->job_id();
      ASSAY_RETURN_IF_ERROR(CheckJobId(id));
      ASSAY_ASSIGN_OR_RETURN(*response->mutable_job(), backend_.jobs.Get(caller, id));
      if (!request->include_spec()) return absl::OkStatus();
      ASSAY_ASSIGN_OR_RETURN(*response->mutable_spec(), backend_.jobs.GetSpec(caller, id));
      return absl::OkStatus();
    });
  }

  grpc::Status ListJobs(Context* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(Check(request->filter()));
      ASSAY_ASSIGN_OR_RETURN(const Page wanted,
                             PageOf(request->page_size(), request->page_token()));
      ASSAY_ASSIGN_OR_RETURN(JobPage page, backend_.jobs.List(caller, request->filter(), wanted));
      for (v1::Job& job : page.jobs) *response->add_jobs() = std::move(job);
      if (page.next != 0) response->set_next_page_token(std::to_string(page.next));
      return absl::OkStatus();
    });
  }

  grpc::Status CancelJob(Context* context, const v1::CancelJobRequest* request,
                         v1::Job* job) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(CheckJobId(request->job_id()));
      ASSAY_ASSIGN_OR_RETURN(*job, backend_.jobs.Cancel(caller, request->job_id()));
      return absl::OkStatus();
    });
  }

  grpc::Status DeleteJob(Context* context, const v1::DeleteJobRequest* request,
                         v1::DeleteJobResponse* /*response*/) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(CheckJobId(request->job_id()));
      return backend_.jobs.Delete(caller, request->job_id());
    });
  }

  grpc::Status GetCaseHistory(Context* context, const v1::GetCaseHistoryRequest* request,
                              v1::GetCaseHistoryResponse* response) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(Check(*request));
      ASSAY_ASSIGN_OR_RETURN(const Page page, PageOf(request->page_size(), request->page_token()));
      ASSAY_ASSIGN_OR_RETURN(*response, backend_.history.OfCase(caller.Scope(), request->name(),
                                                                request->labels(), page));
      return absl::OkStatus();
    });
  }

  grpc::Status ListFlakyCases(Context* context, const v1::ListFlakyCasesRequest* request,
                              v1::ListFlakyCasesResponse* response) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      ASSAY_ASSIGN_OR_RETURN(const Page page, PageOf(request->page_size(), request->page_token()));
      ASSAY_ASSIGN_OR_RETURN(*response, backend_.history.Flaky(caller.Scope(), page));
      return absl::OkStatus();
    });
  }

  grpc::Status GetLatestRuns(Context* context, const v1::GetLatestRunsRequest* request,
                             v1::GetLatestRunsResponse* response) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(Check(*request));
      const std::string& owner = request->owner().empty() ? caller.owner : request->owner();
      if (!caller.Sees(owner)) return NotFound("owner: there are no jobs of that owner");
      ASSAY_ASSIGN_OR_RETURN(*response, backend_.history.Latest(owner, *request));
      return absl::OkStatus();
    });
  }

  grpc::Status ListCases(Context* context, const v1::ListCasesRequest* request,
                         grpc::ServerWriter<v1::ListCasesResponse>* writer) override {
    return ServeStream(*context, transfers_, [&](const Caller& caller) -> absl::Status {
      if (!request->has_spec()) return InvalidArgument("spec: it is required");
      v1::ListCasesResponse response;
      size_t bytes = 0;
      const auto take = [&](std::string name) {
        bytes += name.size();
        response.add_names(std::move(name));
        if (bytes < kStreamMessageBytes) return true;
        bytes = 0;
        return writer->Write(std::exchange(response, {}));
      };
      const auto is_gone = [&] { return context->IsCancelled(); };
      ASSAY_RETURN_IF_ERROR(backend_.jobs.ListCases(caller, request->spec(), is_gone, take));
      if (response.names_size() > 0) writer->Write(response);
      return absl::OkStatus();
    });
  }

  grpc::Status FindMissingFiles(Context* context, const v1::FindMissingFilesRequest* request,
                                v1::FindMissingFilesResponse* response) override {
    return Serve(*context, [&](const Caller& caller) -> absl::Status {
      int index = 0;
      for (const std::string& digest : request->digests()) {
        ASSAY_RETURN_IF_ERROR(CheckDigestField(fmt::format("digests[{}]", index++), digest));
        if (!backend_.files.Touch(caller.owner, digest)) response->add_digests(digest);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status UploadFile(Context* context, grpc::ServerReader<v1::UploadFileRequest>* reader,
                          v1::UploadFileResponse* /*response*/) override {
    return ServeStream(*context, transfers_, [&](const Caller& caller) -> absl::Status {
      v1::UploadFileRequest request;
      if (!reader->Read(&request)) return InvalidArgument("digest: no message came");
      ASSAY_RETURN_IF_ERROR(CheckDigestField("digest", request.digest()));
      if (request.size() < 0) return InvalidArgument("size: it must not be negative");
      std::string chunk;
      const auto next = [&]() -> absl::StatusOr<std::string_view> {
        while (request.data().empty() && reader->Read(&request)) {
        }
        chunk = std::exchange(*request.mutable_data(), {});
        return chunk;
      };
      const FileStore::Promise promise = {request.digest(), request.size()};
      return backend_.files.Add(caller.owner, promise, next).status();
    });
  }

  grpc::Status DownloadFile(Context* context, const v1::DownloadFileRequest* request,
                            grpc::ServerWriter<v1::DownloadFileResponse>* writer) override {
    return ServeStream(*context, transfers_, [&](const Caller& caller) -> absl::Status {
      ASSAY_RETURN_IF_ERROR(CheckDigestField("digest", request->digest()));
      ASSAY_ASSIGN_OR_RETURN(const Fd file, backend_.files.Read(caller.Scope(), request->digest()));
      v1::DownloadFileResponse response;
      std::string& data = *response.mutable_data();
      for (int64_t offset = 0;; offset += std::ssize(data)) {
        data.resize(kStreamMessageBytes);
        ASSAY_ASSIGN_OR_RETURN(const int64_t got,
                               ReadAt(file.get(), offset, data.data(), std::ssize(data)));
        if (got == 0) return absl::OkStatus();
        data.resize(got);
        if (!writer->Write(response)) return Cancelled("the caller has gone");
      }
    });
  }

  grpc::Status GetHost(Context* context, const v1::GetHostRequest* request,
                       v1::Host* host) override {
    return Serve(*context, [&](const Caller& caller) {
      *host = backend_.executor.DescribeHost();
      if (request->try_detectors()) {
        const std::vector<v1::Detector> detectors = backend_.jobs.TryDetectors();
        host->mutable_detectors()->Add(detectors.begin(), detectors.end());
      }
      host->mutable_limits()->insert(backend_.limits.begin(), backend_.limits.end());
      host->set_owner(caller.owner);
      return absl::OkStatus();
    });
  }

  grpc::Status ListOperators(Context* context, const v1::ListOperatorsRequest* /*request*/,
                             v1::ListOperatorsResponse* response) override {
    return Serve(*context, [&](const Caller& /*caller*/) {
      *response = backend_.operators;
      return absl::OkStatus();
    });
  }

  grpc::Status GetMetrics(Context* context, const v1::GetMetricsRequest* /*request*/,
                          v1::GetMetricsResponse* response) override {
    return Serve(*context, [&](const Caller& /*caller*/) {
      response->set_text(backend_.metrics.Text());
      return absl::OkStatus();
    });
  }

 private:
  using Handler = absl::FunctionRef<absl::Status(const Caller&)>;

  grpc::Status Serve(Context& context, Handler handle) {
    const absl::StatusOr<Caller> caller =
        backend_.authenticator.Identify(Authorization(context), CertifiedName(context));
    const absl::Status status = caller.ok() ? handle(*caller) : caller.status();
    if (status.ok()) return grpc::Status::OK;

    const std::string message = Capped(Printable(Message(status)), kStatusMessageBytes);
    backend_.metrics.RequestRefused(status.code());
    if (absl::IsInternal(status) || absl::IsDataLoss(status)) {
      LogError("request failed", {{"peer", context.peer()}, {"error", message}});
    } else if (!caller.ok() || absl::IsResourceExhausted(status)) {
      LogInfo("request refused", {{"peer", context.peer()}, {"reason", message}});
    }
    if (IsNoRoom(status)) context.AddTrailingMetadata(kRetryKey, kRetryLater);
    return {static_cast<grpc::StatusCode>(status.code()), message, ErrorDetails(status, message)};
  }

  grpc::Status ServeStream(Context& context, Quota& quota, Handler handle) {
    return Serve(context, [&](const Caller& caller) -> absl::Status {
      ASSAY_ASSIGN_OR_RETURN(const Quota::Ticket ticket, quota.Take(caller.owner));
      return handle(caller);
    });
  }

  const Backend backend_;
  Quota watches_;
  Quota transfers_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeAssayService(Backend backend) {
  return std::make_shared<AssayService>(std::move(backend));
}

}  // namespace assay::daemon
