#include "server/workload/selection.h"

#include <fnmatch.h>
#include <xxhash.h>

#include <algorithm>

#include "base/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/names.h"
#include "proto/verdicts.h"

namespace assay {
namespace {

// Either kind of device covers a case that runs on both.
bool CoversCase(DeviceId pattern, const v1::CaseResult& result) {
  const std::optional<DeviceId> device = DeviceId::Parse(result.device());
  return !device || pattern.Covers(*device);
}

template <typename List>
bool EmptyOrHas(const List& list, int value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

double SecondsIn(const google::protobuf::Duration& duration) {
  return static_cast<double>(duration.seconds()) + duration.nanos() * 1e-9;
}

std::string GlobQuote(std::string_view name) {
  std::string quoted;
  for (const char letter : name) {
    if (letter == '*' || letter == '?' || letter == '[' || letter == '\\') quoted += '\\';
    // A terminal would act on these as the command is pasted.
    quoted +=
        letter == '\n' || letter == '\t' ? std::string("[[:space:]]") : std::string(1, letter);
  }
  return quoted;
}

}  // namespace

uint64_t Mix(uint64_t seed, std::string_view text) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

uint64_t Mix(uint64_t seed, uint64_t number) {
  return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

Selection::Selection(const v1::RunOptions& options)
    : options_(options),
      devices_(DevicesIn(options.devices())),
      only_(options.only_cases().begin(), options.only_cases().end()),
      except_(options.except_cases().begin(), options.except_cases().end()) {}

std::vector<DeviceId> Selection::Devices(DeviceId device) const {
  const auto covers = [&](DeviceId wanted) { return wanted.Covers(device); };
  if (devices_.empty() || std::ranges::any_of(devices_, covers)) return {device};
  std::vector<DeviceId> narrowed;
  for (const DeviceId wanted : devices_) {
    if (device.Covers(wanted) && std::ranges::count(narrowed, wanted) == 0)
      narrowed.push_back(wanted);
  }
  return narrowed;
}

bool Selection::Requires(bool named) const {
  return !options_.allow_missing_devices() && (named || !options_.devices().empty());
}

bool Selection::PassesFilters(std::string_view name) const {
  if (options_.filters().empty()) return true;
  const std::string terminated(name);
  return std::ranges::any_of(options_.filters(), [&](const std::string& glob) {
    return glob == name || fnmatch(glob.c_str(), terminated.c_str(), 0) == 0;
  });
}

bool Selection::InShard(int64_t ordinal) const {
  return !options_.has_shard() ||
         ordinal % options_.shard().count() == options_.shard().index() - 1;
}

bool Selection::IsListed(std::string_view name) const {
  return (only_.empty() || only_.contains(name)) && !except_.contains(name);
}

bool Selection::NeedsNames() const {
  return !options_.filters().empty() || !only_.empty() || !except_.empty();
}

const v1::Selector* FindSelector(const google::protobuf::RepeatedPtrField<v1::Selector>& selectors,
                                 const v1::CaseResult& result) {
  const auto covers = [&](DeviceId device) { return CoversCase(device, result); };
  for (const v1::Selector& selector : selectors) {
    const bool names_both = !DeviceId::Parse(result.device()) &&
                            std::ranges::count(selector.devices(), BothDevices()) > 0;
    if ((selector.devices().empty() || names_both ||
         std::ranges::any_of(DevicesIn(selector.devices()), covers)) &&
        EmptyOrHas(selector.modes(), result.mode()) &&
        EmptyOrHas(selector.dtypes(), result.dtype())) {
      return &selector;
    }
  }
  return nullptr;
}

void ApplyXfail(const v1::Selector& xfail, v1::CaseResult& result) {
  if (result.verdict() != v1::VERDICT_PASSED && !CountsAsFailed(result.verdict())) return;
  const bool as_expected = std::ranges::any_of(result.checks(), [&](const v1::Check& check) {
    return !check.passed() && (xfail.check().empty() || check.name() == xfail.check());
  });
  if (as_expected) {
    result.set_verdict(v1::VERDICT_PASSED);
    result.set_expected_failure(true);
    result.set_reason(xfail.reason());
  } else if (result.verdict() == v1::VERDICT_PASSED) {
    result.set_verdict(v1::VERDICT_FAILED);
    result.set_reason(fmt::format("it passed, but is expected to fail: {}", xfail.reason()));
    auto& checks = *result.mutable_checks();
    v1::Check& check = *checks.Add();
    SetName(check, CheckId::kXfail);
    check.set_message(result.reason());
    std::rotate(checks.pointer_begin(), checks.pointer_end() - 1, checks.pointer_end());
  } else {
    result.set_reason(
        fmt::format("{} (it is expected to fail on `{}`)", result.reason(), xfail.check()));
  }
}

Seconds TimeoutOf(const v1::Test& test, const v1::RunOptions& options, const Limits& limits) {
  double seconds = 60;
  if (test.has_timeout()) seconds = SecondsIn(test.timeout());
  if (options.has_timeout()) seconds = SecondsIn(options.timeout());
  return Seconds(std::min(seconds, static_cast<double>(limits.max_timeout_seconds)));
}

std::string ReplayCommand(const v1::Suite& suite, const v1::RunOptions& options,
                          std::string_view case_name, int repetition, std::optional<int64_t> draw) {
  // A program's own arguments follow "--", so the flags go before it.
  const auto& args = suite.replay_args();
  const auto dashes = std::ranges::find(args, "--");
  std::string command = "assay run";
  const auto add = [&](std::string_view word) { (command += ' ') += ShellQuote(word); };
  std::for_each(args.begin(), dashes, add);
  if (args.empty()) command += " SUITE";
  command += case_name.starts_with('-') ? " --filter=" : " --filter ";
  command += ShellQuote(GlobQuote(case_name));
  command += " --seed " + std::to_string(options.seed());
  for (const std::string& device : options.devices()) command += " --device " + device;
  for (int i = 0; i < options.layouts_size(); ++i) {
    (command += i == 0 ? " --layouts " : ",") += Name(options.layouts(i));
  }
  if (draw) command += " --draw " + std::to_string(*draw);
  if (repetition > 1) command += " --repeat " + std::to_string(repetition);
  if (options.has_timeout())
    command += fmt::format(" --timeout {:g}s", SecondsIn(options.timeout()));
  if (options.large()) command += " --large";
  if (options.sanitize()) command += " --sanitize";
  if (options.leaks() == v1::RunOptions::LEAKS_FAIL) command += " --leaks fail";
  if (options.leaks() == v1::RunOptions::LEAKS_KEEP) command += " --leaks keep";
  if (options.poison()) command += " --poison";
  if (!options.python().empty()) command += " " + ShellQuote("--python=" + options.python());
  std::for_each(dashes, args.end(), add);
  return command;
}

}  // namespace assay
