#include "client/commands/settables.h"

#include <algorithm>

#include "client/commands/flag_groups.h"

namespace assay::client {

Settables SettablesOf(CLI::App& command) {
  Settables settables;
  for (CLI::Option* option : command.get_options()) {
    const std::string& heading = option->get_group();
    const bool is_suites = option->get_name() == "SUITE";
    const std::string key = is_suites ? "suites" : option->get_single_name();
    const bool is_each_host = key == "each-host";
    if (!is_suites && !is_each_host && (heading == kOwnHeading || heading == kHostsHeading))
      continue;
    const std::string type = option->get_type_name();
    const bool is_path = is_suites || type == "FILE" || type == "DIR" || type == "PATH";
    const auto is_excluded = [option] {
      return std::ranges::any_of(option->get_excludes(), &CLI::Option::count);
    };
    const auto set = [=](const Words& values) {
      if (is_excluded()) return InvalidArgument("it cannot go with another key of this file");
      try {
        option->add_result(values)->run_callback();
      } catch (const CLI::Error& error) {
        return InvalidArgument("{}", error.what());
      }
      return absl::OkStatus();
    };
    const bool takes_last = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeLast;
    settables[key] = {.takes = option->get_expected_max() == 0 ? Settable::kNothing
                               : takes_last                    ? Settable::kOne
                                                               : Settable::kMany,
                      .is_path = is_path,
                      .is_target = is_suites || heading == kTargetHeading,
                      .is_output = is_path && heading == kReportsHeading,
                      .is_overridden = option->count() > 0 || is_excluded(),
                      .set = set};
  }
  return settables;
}

}  // namespace assay::client
