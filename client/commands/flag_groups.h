// The flags that several commands share, by the headings of their help.
#ifndef ASSAY_CLIENT_COMMANDS_FLAG_GROUPS_H_
#define ASSAY_CLIENT_COMMANDS_FLAG_GROUPS_H_

#include <CLI/CLI.hpp>
#include <string>

#include "client/commands/flags.h"

namespace assay::client {

inline constexpr char kTargetHeading[] = "What to test";
inline constexpr char kReportsHeading[] = "Reports";
inline constexpr char kHostsHeading[] =
    "Hosts (or ASSAY_SERVER, ASSAY_TOKEN, ASSAY_TLS_CA and so on)";
// assay.toml cannot set the flags under this.
inline constexpr char kOwnHeading[] = "Options";

// Adds flags to one heading of a command's help.
class Section {
 public:
  Section(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  CLI::Option* Switch(const char* name, bool& target, const char* help) {
    return command_.add_flag(name, target, std::string(help))->group(heading_);
  }
  // If a flag is given twice, the last value counts, so that a wrapper's default can be overridden.
  template <typename T>
  CLI::Option* One(const char* name, T& target, const char* value, const char* help) {
    return command_.add_option(name, target, help)->type_name(value)->group(heading_)->take_last();
  }
  // Each use takes one word, so a suite's path may follow.
  CLI::Option* Many(const char* name, Words& target, const char* value, const char* help) {
    return command_.add_option(name, target, help)
        ->type_name(value)
        ->group(heading_)
        ->allow_extra_args(false);
  }
  CLI::Option* List(const char* name, Words& target, const char* value, const char* help) {
    return Many(name, target, value, help)->delimiter(',');
  }

 private:
  CLI::App& command_;
  std::string heading_;
};

void AddTargetFlags(CLI::App& command, TargetFlags& flags);
void AddCaseFlags(CLI::App& command, CaseFlags& flags);
void AddVerbose(CLI::App& command, ReportFlags& flags);
void AddReportFlags(CLI::App& command, ReportFlags& flags);
void AddServerFlags(CLI::App& command, ServerFlags& flags);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_FLAG_GROUPS_H_
