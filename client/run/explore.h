// Goes on with random calls after a run's usual cases.
#ifndef ASSAY_CLIENT_RUN_EXPLORE_H_
#define ASSAY_CLIENT_RUN_EXPLORE_H_

#include "base/clock.h"
#include "client/run/dispatch.h"

namespace assay::client {

// Runs jobs of further draws for about `time`, and adds them to `run`. It does nothing after a run
// that was cut short.
void Explore(Dispatch dispatch, Seconds time, const Observer& observer, const std::stop_token& stop,
             RunResults& run);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_RUN_EXPLORE_H_
