#include "proto/names.h"

#include <algorithm>
#include <initializer_list>

namespace assay {
namespace {

static_assert(static_cast<int>(DType::kBool) == v1::DTYPE_BOOL &&
              static_cast<int>(DType::kFloat8E5M2) == v1::DTYPE_FLOAT8_E5M2);

static_assert(std::ranges::all_of(kCheckTable,
                                  [](const CheckRow& row) { return &RowOf(row.id) == &row; }));

// Enum values count from 1.
std::string_view Pick(int value, std::initializer_list<std::string_view> names) {
  return value >= 1 && value <= std::ssize(names) ? names.begin()[value - 1] : "";
}

}  // namespace

std::string_view Name(v1::DType dtype) {
  return dtype != v1::DTYPE_UNSPECIFIED && v1::DType_IsValid(dtype) ? Name(FromProto(dtype)) : "";
}

std::string_view Name(v1::Mode mode) { return Pick(mode, {"eager", "graph"}); }

std::string_view Name(v1::Layout layout) {
  return Pick(layout, {"contiguous", "offset", "transposed", "strided", "broadcast", "shared"});
}

std::string_view Name(v1::Tolerance::Compute compute) {
  return Pick(compute, {"tf32", "float16", "bfloat16"});
}

std::string_view Name(v1::ErrorKind kind) {
  return Pick(kind, {"value_error", "type_error", "index_error"});
}

std::string_view Name(v1::Verdict verdict) {
  return Pick(verdict, {"passed", "failed", "flaky", "skipped", "error"});
}

std::string_view Name(v1::JobState state) {
  return Pick(state,
              {"preparing", "queued", "running", "finished", "cancelled", "rejected", "aborted"});
}

DeviceId DeviceOf(const v1::KernelCode& code) {
  return DeviceId::Parse(code.device()).value_or(DeviceId::Cpu());
}

bool RunsOn(const v1::KernelCode& code, DeviceId device) {
  if (IsPython(code) && code.device().empty())
    return device.is_cpu() || code.framework() != "numpy";
  return DeviceOf(code).Covers(device);
}

std::vector<DeviceId> DevicesIn(const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::vector<DeviceId> devices;
  for (const std::string& name : names) {
    if (const auto device = DeviceId::Parse(name)) devices.push_back(*device);
  }
  return devices;
}

bool IsNamedLikeATest(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"));
}

}  // namespace assay
