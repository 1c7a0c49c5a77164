// How long pytest's files took in the earlier runs that hosts remember.
#ifndef ASSAY_CLIENT_RUN_FILE_TIMES_H_
#define ASSAY_CLIENT_RUN_FILE_TIMES_H_

#include <vector>

#include "client/connection/connection.h"

namespace assay::client {

// Fills the `file_seconds` of each pytest test, so that every host is given the same times. They
// only balance the hosts, so one that does not answer is no error.
void AddFileTimes(const std::vector<Connection*>& hosts, v1::JobSpec& spec);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_RUN_FILE_TIMES_H_
