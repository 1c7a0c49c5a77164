// Keeps jobs and results small enough for the 4 MiB messages that gRPC clients take by default.
#ifndef ASSAY_SERVER_DAEMON_JOBS_SIZE_CAPS_H_
#define ASSAY_SERVER_DAEMON_JOBS_SIZE_CAPS_H_

#include <span>
#include <string>
#include <string_view>

#include "assay/v1/result.pb.h"

namespace assay::daemon {

// This limit applies separately to a job's message, its notes and its suite names.
inline constexpr size_t kMaxJobTextBytes = 128 << 10;

// Printable text from the first `max_bytes` of `text`, marked if there was more.
std::string Capped(std::string_view text, size_t max_bytes);

// Appends `texts` to one of a job's lists, up to kMaxJobTextBytes.
void AddCapped(std::span<const std::string> texts,
               google::protobuf::RepeatedPtrField<std::string>& list);

// A result of more than a megabyte keeps its verdict and loses detail.
void SerializeCapped(const v1::CaseResult& result, std::string& out);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_JOBS_SIZE_CAPS_H_
