#include "client/commands/empty_run.h"

#include <fmt/ranges.h>

namespace assay::client {
namespace {

struct NarrowingFlag {
  std::string_view name;
  void (v1::RunOptions::*clear)();
};

constexpr NarrowingFlag kNarrowingFlags[] = {
    {"--filter", &v1::RunOptions::clear_filters},  {"--device", &v1::RunOptions::clear_devices},
    {"--dtype", &v1::RunOptions::clear_dtypes},    {"--mode", &v1::RunOptions::clear_modes},
    {"--layouts", &v1::RunOptions::clear_layouts}, {"--shard", &v1::RunOptions::clear_shard}};

bool HasCases(const v1::JobSpec& spec, Connection& host) {
  bool any = false;
  host.ListCases(spec, [&](const std::string& /*name*/) { any = true; }).IgnoreError();
  return any;
}

}  // namespace

std::string WhyNoCases(const v1::JobSpec& spec, Connection& host) {
  // Each flag without which there are still no cases stays out, so the rest are all needed.
  std::vector<std::string_view> to_blame;
  v1::JobSpec empty = spec;
  for (const NarrowingFlag& flag : kNarrowingFlags) {
    v1::JobSpec without = empty;
    (without.mutable_options()->*flag.clear)();
    if (without.options().ByteSizeLong() == empty.options().ByteSizeLong()) continue;
    if (HasCases(without, host)) {
      to_blame.push_back(flag.name);
    } else {
      empty = std::move(without);
    }
  }
  if (to_blame.empty()) return "";
  return fmt::format("{} {} them all", fmt::join(to_blame, " and "),
                     to_blame.size() == 1 ? "removes" : "together remove");
}

}  // namespace assay::client
