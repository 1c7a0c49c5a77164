#include "server/workload/spec_check.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/no_room.h"
#include "base/text.h"
#include "proto/labels.h"
#include "server/workload/field.h"

namespace assay {
namespace {

// The checks that a test may expect to fail.
std::vector<std::string_view> ExpectableChecks() {
  std::vector<std::string_view> names;
  for (const CheckRow& row : kCheckTable) {
    if (row.role == CheckRow::kExplains || row.role == CheckRow::kResult) names.push_back(row.name);
  }
  return names;
}

absl::Status CheckDevices(const google::protobuf::RepeatedPtrField<std::string>& devices,
                          std::string_view field) {
  if (devices.size() > kMostEntries) return InvalidArgument("{}: has over {}", field, kMostEntries);
  for (const std::string_view device : devices) {
    if (!DeviceId::Parse(device)) {
      return InvalidArgument("{}: `{}` is not cpu, cuda or cuda:N", field, device);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTimeout(const google::protobuf::Duration& timeout, std::string_view field) {
  const bool positive = timeout.seconds() >= 0 && timeout.nanos() >= 0 &&
                        (timeout.seconds() > 0 || timeout.nanos() > 0);
  return positive ? absl::OkStatus() : InvalidArgument("{}: must be positive", field);
}

absl::Status CheckSelector(const v1::Selector& selector) {
  if (selector.reason().empty()) return InvalidArgument("reason: is required");
  const std::vector<std::string_view> checks = ExpectableChecks();
  if (!selector.check().empty() && std::ranges::count(checks, selector.check()) == 0) {
    return InvalidArgument(
        "check: there is no check `{}`{}", selector.check(),
        DidYouMean(selector.check(), checks, fmt::format("there are {}", fmt::join(checks, ", "))));
  }
  auto devices = selector.devices();
  devices.erase(std::remove(devices.begin(), devices.end(), BothDevices()), devices.end());
  ASSAY_RETURN_IF_ERROR(CheckDevices(devices, "devices"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Mode>(selector.modes(), "modes"));
  return CheckEnums<v1::DType>(selector.dtypes(), "dtypes");
}

absl::Status CheckTest(const v1::Test& test, std::set<std::string_view>& names) {
  ASSAY_RETURN_IF_ERROR(CheckName(test.name(), names));
  ASSAY_RETURN_IF_ERROR(CheckDevices(test.devices(), "devices"));
  if (test.has_timeout()) ASSAY_RETURN_IF_ERROR(CheckTimeout(test.timeout(), "timeout"));
  for (const auto* selectors : {&test.skip(), &test.xfail()}) {
    for (int i = 0; i < selectors->size(); ++i) {
      ASSAY_RETURN_IF_ERROR(InEntry(CheckSelector((*selectors)[i]),
                                    selectors == &test.skip() ? "skip" : "xfail",
                                    std::to_string(i)));
    }
  }
  if (test.kind_case() != v1::Test::KIND_NOT_SET) return absl::OkStatus();
  return InvalidArgument("kind: set `kernel`, `gtest` or `pytest`");
}

absl::Status CheckShard(const v1::Shard& shard, std::string_view field) {
  if (shard.index() >= 1 && shard.index() <= shard.count()) return absl::OkStatus();
  return InvalidArgument("{}: {}/{} needs 1 <= index <= count", field, shard.index(),
                         shard.count());
}

absl::Status CheckShards(const v1::RunOptions& options) {
  if (options.has_shard()) ASSAY_RETURN_IF_ERROR(CheckShard(options.shard(), "options.shard"));
  if (options.host_shares_size() > kMostEntries) {
    return InvalidArgument("options.host_shares: has over {}", kMostEntries);
  }
  int count = std::max(options.shard().count(), 1);
  for (const v1::Shard& share : options.host_shares()) {
    ASSAY_RETURN_IF_ERROR(CheckShard(share, "options.host_shares"));
    if (count % share.count() != 0) {
      return InvalidArgument("options.host_shares: their counts must divide that of `shard`");
    }
    count /= share.count();
  }
  return absl::OkStatus();
}

absl::Status CheckOptions(const v1::RunOptions& options) {
  ASSAY_RETURN_IF_ERROR(CheckDevices(options.devices(), "options.devices"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::DType>(options.dtypes(), "options.dtypes"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Mode>(options.modes(), "options.modes"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Layout>(options.layouts(), "options.layouts"));
  if (options.has_timeout()) {
    ASSAY_RETURN_IF_ERROR(CheckTimeout(options.timeout(), "options.timeout"));
  }
  ASSAY_RETURN_IF_ERROR(CheckShards(options));
  if (options.filters_size() > kMostEntries * 8) {
    return InvalidArgument("options.filters: has over {}; use only_cases", kMostEntries * 8);
  }
  const v1::RunOptions::Draws& draws = options.draws();
  if (draws.first() < 0 || draws.count() < 0 || draws.first() > INT64_MAX - draws.count()) {
    return InvalidArgument("options.draws: the numbers must lie between 0 and 2^63");
  }
  if (options.repeat() < 0) return InvalidArgument("options.repeat: is negative");
  if (!v1::RunOptions::Leaks_IsValid(options.leaks())) {
    return InvalidArgument("options.leaks: is not one of its values");
  }
  if (!v1::RunOptions::Dumps_IsValid(options.dumps())) {
    return InvalidArgument("options.dumps: is not one of its values");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSpec(const v1::JobSpec& spec) {
  ASSAY_RETURN_IF_ERROR(CheckOptions(spec.options()));
  ASSAY_RETURN_IF_ERROR(WithContext(CheckLabels(spec.labels()), "labels"));
  if (spec.suites().empty()) return InvalidArgument("suites: there are none");
  std::set<std::string_view> suite_names;
  for (int s = 0; s < spec.suites_size(); ++s) {
    const v1::Suite& suite = spec.suites(s);
    if (const absl::Status status = CheckName(suite.name(), suite_names); !status.ok()) {
      return InvalidArgument("suites[{}].{}", s, Message(status));
    }
    std::set<std::string_view> test_names;
    for (int t = 0; t < suite.tests_size(); ++t) {
      ASSAY_RETURN_IF_ERROR(InTest(CheckTest(suite.tests(t), test_names), spec, s, t));
    }
  }
  return absl::OkStatus();
}

absl::Status InTest(const absl::Status& status, const v1::JobSpec& spec, int suite, int test) {
  if (status.ok()) return status;
  // gRPC sends the message in a header, and drops the connection if that is too long.
  constexpr size_t kLongest = 1500;
  const std::string& origin = spec.suites(suite).tests(test).origin();
  const std::string message = origin + (origin.empty() ? "" : ": ") + Message(status);
  return Reworded(status, fmt::format("{} (in suites[{}].tests[{}])",
                                      Printable(message.substr(0, kLongest)), suite, test));
}

absl::Status CheckName(std::string_view name, std::set<std::string_view>& seen) {
  constexpr size_t kLongest = 256;
  if (name.empty()) return InvalidArgument("name: is required");
  if (name.size() > kLongest) return InvalidArgument("name: is longer than {} bytes", kLongest);
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) {
    return InvalidArgument("name: `{}` holds a \"/\" or a NUL", Printable(name));
  }
  if (!seen.insert(name).second) return InvalidArgument("name: `{}` is used twice", name);
  return absl::OkStatus();
}

}  // namespace assay
