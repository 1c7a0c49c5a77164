#include "server/host/kernel_uses.h"

#include "server/workload/upload_check.h"

namespace assay::host {

std::vector<KernelUse> KernelUses(const v1::JobSpec& spec) {
  std::vector<KernelUse> uses;
  for (const v1::Suite& suite : spec.suites()) {
    for (const v1::Test& test : suite.tests()) {
      const v1::KernelTest& kernel = test.kernel();
      for (int i = 0; i < kernel.kernels_size(); ++i) {
        uses.push_back({.code = &kernel.kernels(i),
                        .field = fmt::format("{}: kernels[{}]", OriginOf(suite, test), i),
                        .needs_grad = kernel.grad()});
      }
      if (kernel.has_reference()) {
        uses.push_back({.code = &kernel.reference(),
                        .field = OriginOf(suite, test) + ": reference",
                        .is_reference = true});
      }
    }
  }
  if (spec.options().bench().has_against()) {
    uses.push_back({&spec.options().bench().against(), "options.bench.against"});
  }
  return uses;
}

}  // namespace assay::host
