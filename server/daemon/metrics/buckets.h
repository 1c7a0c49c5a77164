// The buckets of the histograms of durations.
#ifndef ASSAY_SERVER_DAEMON_METRICS_BUCKETS_H_
#define ASSAY_SERVER_DAEMON_METRICS_BUCKETS_H_

#include <cstdint>
#include <set>
#include <vector>

namespace assay::daemon {

// Six to a decade from `least` seconds on, so that a quantile is off by a factor of 5/3 at most.
// `released` has the other bounds that queries may name, and the greatest.
inline std::vector<double> DurationBuckets(double least, std::set<double> released) {
  const double greatest = *released.rbegin();
  // One division of whole numbers gives exactly the decimal that a label shows.
  constexpr double kUnitsPerSecond = 1e6;
  for (int64_t decade = 1; decade < greatest * kUnitsPerSecond; decade *= 10) {
    for (const int64_t step : {10, 15, 20, 30, 50, 70}) {
      const double bound = static_cast<double>(step * decade) / kUnitsPerSecond;
      if (bound >= least && bound < greatest) released.insert(bound);
    }
  }
  return {released.begin(), released.end()};
}

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_METRICS_BUCKETS_H_
