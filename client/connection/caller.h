// The channel to one daemon, and the retries of a call while the daemon is out of reach.
#ifndef ASSAY_CLIENT_CONNECTION_CALLER_H_
#define ASSAY_CLIENT_CONNECTION_CALLER_H_

#include <absl/functional/function_ref.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <memory>
#include <string>

#include "assay/v1/service.grpc.pb.h"
#include "client/connection/connection.h"

namespace assay::client {

using Stub = v1::Assay::Stub;

class Caller {
 public:
  Caller(Endpoint endpoint, ConnectionOptions options);

  const std::string& address() const { return endpoint_.address; }

  // A stream calls this for each message, so that each outage gets the whole timeout.
  void Heard() { ++answers_; }

  absl::Status Retry(absl::FunctionRef<grpc::Status(Stub&, grpc::ClientContext&)> call);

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

 private:
  void Pause(Seconds pause);

  const Endpoint endpoint_;
  const ConnectionOptions options_;
  const std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
  std::atomic<int64_t> answers_ = 0;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_CONNECTION_CALLER_H_
