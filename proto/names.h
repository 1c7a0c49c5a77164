// The words that suites, case names, reports and metrics use for the API's values.
#ifndef ASSAY_PROTO_NAMES_H_
#define ASSAY_PROTO_NAMES_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/job.pb.h"
#include "proto/check_id.h"
#include "proto/device_id.h"
#include "tensor/dtype.h"

namespace assay {

// Each is empty for an unspecified or unknown value.
std::string_view Name(v1::DType dtype);
std::string_view Name(v1::Mode mode);
std::string_view Name(v1::Layout layout);
std::string_view Name(v1::Tolerance::Compute compute);
std::string_view Name(v1::ErrorKind kind);
std::string_view Name(v1::Verdict verdict);
std::string_view Name(v1::JobState state);

// The function that a kernel's library exports.
inline std::string EntryOf(const v1::KernelCode& code) {
  return code.entry().empty() ? "assay_kernel" : code.entry();
}

inline bool IsPython(const v1::KernelCode& code) { return !code.framework().empty(); }
inline constexpr std::array<std::string_view, 3> kFrameworks = {"torch", "paddle", "numpy"};

// These expect the fields of a spec that has been validated. `DeviceOf` is not for Python.
DeviceId DeviceOf(const v1::KernelCode& code);
bool RunsOn(const v1::KernelCode& code, DeviceId device);
std::vector<DeviceId> DevicesIn(const google::protobuf::RepeatedPtrField<std::string>& names);

inline bool Is(const v1::Check& check, CheckId id) { return check.name() == Name(id); }
inline void SetName(v1::Check& check, CheckId id) { check.set_name(std::string(Name(id))); }

// The two enums share their numbers. `FromProto` needs a dtype that has a name.
inline v1::DType ToProto(DType dtype) { return static_cast<v1::DType>(dtype); }
inline DType FromProto(v1::DType dtype) { return static_cast<DType>(dtype); }

// Whether pytest collects the file at this path by default.
bool IsNamedLikeATest(std::string_view path);

}  // namespace assay

#endif  // ASSAY_PROTO_NAMES_H_
