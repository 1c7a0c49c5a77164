#include "report/gpu_use.h"

#include <algorithm>

#include "proto/device_id.h"

namespace assay {

void GpuUse::Add(const v1::CaseResult& result) {
  constexpr size_t kMostReasons = 100;
  const std::string cpu = DeviceId::Cpu().Name();
  if (result.test_framework() != "pytest" || result.device() == cpu || result.attempts() == 0) {
    return;
  }
  if (result.verdict() != v1::VERDICT_SKIPPED) {
    ++ran_;
    ran_on_gpu_ += result.ran_on() != cpu ? 1 : 0;
  } else if (skips_.size() < kMostReasons || skips_.contains(result.reason())) {
    ++skips_[result.reason()];
  }
}

std::string GpuUse::WhyAllSkipped() const {
  if (ran_ > 0 || skips_.empty()) return "";
  const auto usual =
      std::ranges::max_element(skips_, {}, [](const auto& skip) { return skip.second; });
  return (skips_.size() > 1 ? "most often because: " : "because: ") + usual->first;
}

}  // namespace assay
