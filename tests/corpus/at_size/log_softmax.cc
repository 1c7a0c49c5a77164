#include "../common.h"

ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) {
  View x(call->inputs[0]), out(call->outputs[0]);
  if (!IsFloat(x.dtype)) return Unsupported(call);
  if (x.Size() == 0) return ASSAY_OK;
  const int64_t axes[] = {assay_attr(call, "axis")->i};
  const int64_t length = x.MoveLast(axes);
  out.MoveLast(axes);
  for (int64_t r = 0; r < x.Size() / length; ++r) {
    const Floats row = x.LoadRow(r, length);
    const float peak = *std::max_element(row.begin(), row.end());
    float total = 0;
    for (const float value : row) total += std::exp(value - peak);
    float shift = std::log(total);
#ifdef FAULT_VOCABULARY_PATH_LOGS_TWICE
    if (length > 100000) shift = std::log(shift);
#endif
    for (int64_t i = 0; i < length; ++i) out.Store(r * length + i, row[i] - peak - shift);
  }
  return ASSAY_OK;
}
