// The usual ways to write dtypes, devices, modes, layouts and durations, in suites and in flags.
#ifndef ASSAY_CLIENT_SUITE_SPELLINGS_H_
#define ASSAY_CLIENT_SUITE_SPELLINGS_H_

#include <google/protobuf/duration.pb.h>

#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "base/status.h"

namespace assay::client {

// An error names the word and the nearest known one.
absl::StatusOr<v1::DType> ParseDType(std::string_view word);
absl::StatusOr<v1::Mode> ParseMode(std::string_view word);
absl::StatusOr<v1::ErrorKind> ParseErrorKind(std::string_view word);
absl::StatusOr<v1::Tolerance::Compute> ParseCompute(std::string_view word);

// "all" gives every layout.
absl::StatusOr<std::vector<v1::Layout>> ParseLayouts(std::string_view word);
// Gives "cpu", "cuda" or "cuda:N".
absl::StatusOr<std::string> ParseDevice(std::string_view word);
// Such as "30s", "1.5m" or "250ms". A bare number is in seconds.
absl::StatusOr<google::protobuf::Duration> ParseDuration(std::string_view word);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_SPELLINGS_H_
