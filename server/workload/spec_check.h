// The checks on the parts of a job's spec that every kind of test shares.
#ifndef ASSAY_SERVER_WORKLOAD_SPEC_CHECK_H_
#define ASSAY_SERVER_WORKLOAD_SPEC_CHECK_H_

#include <set>
#include <string_view>

#include "assay/v1/job.pb.h"
#include "base/status.h"
#include "proto/names.h"

namespace assay {

// The most entries in a list of a test or of the options.
inline constexpr int kMostEntries = 128;

absl::Status CheckSpec(const v1::JobSpec& spec);

// For an error that names a field of one test: adds where the test is, in its file and in the spec.
absl::Status InTest(const absl::Status& status, const v1::JobSpec& spec, int suite, int test);

// Checks that `name` is valid and not yet in `seen`, and adds it there.
absl::Status CheckName(std::string_view name, std::set<std::string_view>& seen);

template <typename Enum>
absl::Status CheckEnums(const google::protobuf::RepeatedField<int>& values,
                        std::string_view field) {
  for (const int value : values) {
    if (Name(static_cast<Enum>(value)).empty()) {
      return InvalidArgument("{}: {} is not one of its values", field, value);
    }
  }
  return absl::OkStatus();
}

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_SPEC_CHECK_H_
