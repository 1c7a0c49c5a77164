// Which GPU architectures to compile for.
#ifndef ASSAY_SERVER_HOST_COMPILE_GPU_TARGETS_H_
#define ASSAY_SERVER_HOST_COMPILE_GPU_TARGETS_H_

#include <set>
#include <string>
#include <vector>

namespace assay::host {

struct GpuTargets {
  // For nvcc.
  std::vector<std::string> flags;
  // Set if a card gets PTX, which the driver compiles as the library loads. For the job's notes.
  std::string ptx_note;
  // Set if nvcc cannot compile for one of the cards at all.
  std::string refusal;
};

// Both sets hold compute capabilities, such as 90. `known` are those that nvcc supports; if it is
// empty, nvcc is assumed to support all.
GpuTargets ChooseGpuTargets(std::set<int> cards, const std::set<int>& known);

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_COMPILE_GPU_TARGETS_H_
