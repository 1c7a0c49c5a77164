// Describes a command's flags to `ApplyProjectFile`.
#ifndef ASSAY_CLIENT_COMMANDS_SETTABLES_H_
#define ASSAY_CLIENT_COMMANDS_SETTABLES_H_

#include <CLI/CLI.hpp>

#include "client/commands/project_defaults.h"

namespace assay::client {

Settables SettablesOf(CLI::App& command);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_SETTABLES_H_
