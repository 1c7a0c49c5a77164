// Whether pytest's tests used the GPU that they were given. They often go by what they see.
#ifndef ASSAY_REPORT_GPU_USE_H_
#define ASSAY_REPORT_GPU_USE_H_

#include <cstdint>
#include <map>
#include <string>

#include "assay/v1/result.pb.h"

namespace assay {

// For the results of one test of a suite.
class GpuUse {
 public:
  void Add(const v1::CaseResult& result);

  // Empty unless every one that was started on a GPU skipped itself. It gives the usual reason.
  std::string WhyAllSkipped() const;
  // Whether some ran, and all of those on the CPU.
  bool StayedOnCpu() const { return ran_ > 0 && ran_on_gpu_ == 0; }

 private:
  int64_t ran_ = 0;
  int64_t ran_on_gpu_ = 0;
  // By reason.
  std::map<std::string, int64_t> skips_;
};

}  // namespace assay

#endif  // ASSAY_REPORT_GPU_USE_H_
