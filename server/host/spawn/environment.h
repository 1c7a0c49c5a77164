// The variables that children get, and where programs are.
#ifndef ASSAY_SERVER_HOST_SPAWN_ENVIRONMENT_H_
#define ASSAY_SERVER_HOST_SPAWN_ENVIRONMENT_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "server/host/spawn/child.h"

namespace assay::host {

// Only the variables that find programs and libraries, and those that configure CUDA.
Variables CleanEnvironment();

// All of the daemon's variables except assay's own, which may hold a token.
Variables InheritedEnvironment();

// The first `name` on PATH or, after that, in `more_folders`. Empty if there is none.
std::filesystem::path FindProgram(std::string_view name,
                                  const std::vector<std::string>& more_folders = {});

}  // namespace assay::host

#endif  // ASSAY_SERVER_HOST_SPAWN_ENVIRONMENT_H_
