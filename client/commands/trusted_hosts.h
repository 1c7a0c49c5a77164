// The hosts of projects' files that the user has agreed to send credentials to.
#ifndef ASSAY_CLIENT_COMMANDS_TRUSTED_HOSTS_H_
#define ASSAY_CLIENT_COMMANDS_TRUSTED_HOSTS_H_

#include "base/status.h"
#include "client/commands/flags.h"

namespace assay::client {

// An authority can vouch for any name, so a host is trusted only together with the one that the
// project gives. `with_ca` says whether that is used.
absl::Status CheckTrusted(const ProjectHosts& project, const Words& addresses, bool with_ca);

// A checkout could also ask for the file that holds a token, as a test's data or through a link. So
// its hosts must be trusted before they get a file of the user's from outside it.
absl::Status CheckTrustedWithFiles(const ProjectHosts& project, const Uploads& uploads,
                                   bool with_ca);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_TRUSTED_HOSTS_H_
