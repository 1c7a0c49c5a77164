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
  std::vector<std::string_view> given;
  std::vector<std::string_view> to_blame;
  v1::JobSpec without_any = spec;
  for (const NarrowingFlag& flag : kNarrowingFlags) {
    v1::JobSpec without = spec;
    (without.mutable_options()->*flag.clear)();
    if (without.options().ByteSizeLong() == spec.options().ByteSizeLong()) continue;
    given.push_back(flag.name);
    (without_any.mutable_options()->*flag.clear)();
    if (HasCases(without, host)) to_blame.push_back(flag.name);
  }
  if (to_blame.empty() && given.size() > 1 && HasCases(without_any, host)) to_blame = given;
  if (to_blame.empty()) return "";
  return fmt::format("{} {} them all", fmt::join(to_blame, " and "),
                     to_blame.size() == 1 ? "removes" : "together remove");
}

}  // namespace assay::client
