// Runs a spec on one or more hosts, and follows its jobs to their end.
#ifndef ASSAY_CLIENT_RUN_DISPATCH_H_
#define ASSAY_CLIENT_RUN_DISPATCH_H_

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/connection/connection.h"
#include "report/run_results.h"

namespace assay::client {

struct Observer {
  // These two see results first, and may change them. They are called for several hosts at once.
  std::function<void(Connection&, const v1::Job&, Results&)> compare;
  std::function<absl::Status(Connection&, v1::CaseResult&)> prepare;
  // These three are called one at a time.
  std::function<void(const v1::CaseResult&)> on_result;
  std::function<void(const Progress&)> on_tick;
  std::function<void(const std::string&)> on_notice;
};

struct Dispatch {
  std::vector<Connection*> hosts;
  // Every host runs every case. Otherwise they share the cases, and take over a lost host's.
  bool each_host = false;
  v1::JobSpec spec = {};
  Uploads uploads = {};
};

// The `part`th, from 0, of `parts` shards that together hold exactly the cases of `whole`.
v1::Shard SplitShard(const v1::Shard& whole, int part, int parts);

// A stop cancels the jobs, which are still followed to their end.
RunResults RunOnHosts(const Dispatch& dispatch, const Observer& observer,
                      const std::stop_token& stop);

RunResults FollowJob(Connection& host, const v1::Job& job, const Observer& observer);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_RUN_DISPATCH_H_
