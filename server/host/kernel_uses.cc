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
      const auto add_judge = [&](bool has, const v1::KernelCode& code, const char* field) {
        if (has) uses.push_back({&code, OriginOf(suite, test) + ": " + field, /*is_judge=*/true});
      };
      add_judge(kernel.has_reference(), kernel.reference(), "reference");
      add_judge(kernel.has_make_inputs(), kernel.make_inputs(), "make_inputs");
      add_judge(kernel.has_verify(), kernel.verify(), "verify");
    }
  }
  if (spec.options().bench().has_against()) {
    uses.push_back({&spec.options().bench().against(), "options.bench.against"});
  }
  return uses;
}

}  // namespace assay::host
