// The hashes by which the history knows cases, and tells whether two runs were alike.
#ifndef ASSAY_SERVER_DAEMON_HISTORY_FINGERPRINT_H_
#define ASSAY_SERVER_DAEMON_HISTORY_FINGERPRINT_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "assay/v1/job.pb.h"

namespace assay::daemon {

// It is stored, so it may never change.
int64_t NameHash(std::string_view name);

// For each "suite/test", a hash of its owner, code, inputs and environment. What only selects cases
// is left out, so a shard, a replay and the whole run have the same.
std::map<std::string, int64_t> Fingerprints(const v1::Job& job, v1::JobSpec spec);

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_HISTORY_FINGERPRINT_H_
