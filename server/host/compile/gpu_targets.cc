#include "server/host/compile/gpu_targets.h"

#include <fmt/core.h>

namespace assay::host {

GpuTargets ChooseGpuTargets(std::set<int> cards, const std::set<int>& known) {
  constexpr int kHopper = 90;
  // With no GPU, the code is compiled only to find its errors, so the target is a card that has
  // most features.
  if (cards.empty()) cards = {kHopper};
  GpuTargets targets;
  for (const int card : cards) {
    const auto newer = known.upper_bound(card);
    if (known.empty() || known.contains(card)) {
      // From Hopper on, instructions such as wgmma exist only in the card's own "a" target.
      targets.flags.push_back(fmt::format("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", card,
                                          card >= kHopper ? "a" : ""));
    } else if (newer != known.begin()) {
      const int older = *std::prev(newer);
      targets.flags.push_back(fmt::format("-gencode=arch=compute_{0},code=compute_{0}", older));
      targets.ptx_note = fmt::format(
          "this host's nvcc does not know its sm_{} GPU, so CUDA sources are compiled to PTX for "
          "compute_{} and cannot use that GPU's own instructions",
          card, older);
    } else {
      targets.refusal = fmt::format(
          "this host's nvcc no longer compiles for its sm_{} GPU; its operator can install an "
          "older "
          "toolkit, or hide that GPU with CUDA_VISIBLE_DEVICES",
          card);
    }
  }
  return targets;
}

}  // namespace assay::host
