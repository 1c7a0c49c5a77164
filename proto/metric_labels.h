// How metrics describe a case, in the daemon and in the client's file alike.
#ifndef ASSAY_PROTO_METRIC_LABELS_H_
#define ASSAY_PROTO_METRIC_LABELS_H_

#include <array>
#include <string>
#include <string_view>

#include "proto/names.h"

namespace assay {

inline constexpr int kDeviceKinds = 3;

// A user can name any "cuda:N", so the number stays out of the label.
inline int DeviceKindOf(std::string_view name) {
  const std::optional<DeviceId> device = DeviceId::Parse(name);
  if (!device) return 2;
  return device->is_cpu() ? 0 : 1;
}

inline std::string DeviceKindName(int kind) {
  return std::array{DeviceId::Cpu().Name(), DeviceId::AnyGpu().Name(), BothDevices()}[kind];
}

inline std::string_view OpLabel(const v1::CaseResult& result) {
  if (!result.test_framework().empty()) return result.test_framework();
  if (!result.op().empty()) return result.op();
  // The results that the first release stored name no framework.
  return result.dtype() == v1::DTYPE_UNSPECIFIED ? "gtest" : "custom";
}

inline std::string_view ModeLabel(v1::Mode mode) {
  return Name(mode).empty() ? "none" : Name(mode);
}

}  // namespace assay

#endif  // ASSAY_PROTO_METRIC_LABELS_H_
