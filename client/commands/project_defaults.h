// Fills in, from assay.toml, the flags that the user did not give.
#ifndef ASSAY_CLIENT_COMMANDS_PROJECT_DEFAULTS_H_
#define ASSAY_CLIENT_COMMANDS_PROJECT_DEFAULTS_H_

#include <absl/functional/function_ref.h>

#include <functional>
#include <map>
#include <string>

#include "base/status.h"
#include "client/commands/flags.h"

namespace assay::client {

// A flag that the file may set.
struct Settable {
  enum Takes : uint8_t { kNothing, kOne, kMany };
  Takes takes;
  bool is_path;
  // It says what to test.
  bool is_target;
  // It names a file or a folder to write.
  bool is_output;
  // The user gave it, or one that excludes it.
  bool is_overridden;
  std::function<absl::Status(const Words&)> set;
};
// By key.
using Settables = std::map<std::string, Settable>;

// `own` are the flags of this command, and `all_keys` gives those of every command.
absl::Status ApplyProjectFile(const Settables& own, absl::FunctionRef<Words()> all_keys,
                              Flags& flags);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_PROJECT_DEFAULTS_H_
