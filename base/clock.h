// Time spans, deadlines and stopwatches, on the clock that never jumps.
#ifndef ASSAY_BASE_CLOCK_H_
#define ASSAY_BASE_CLOCK_H_

#include <algorithm>
#include <chrono>

namespace assay {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// A time longer than a year is cut to a year, so that the sum cannot overflow.
inline Clock::time_point DeadlineIn(Seconds time) {
  constexpr Seconds kLongest = std::chrono::days(365);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(time, kLongest));
}

class Stopwatch {
 public:
  Seconds Elapsed() const { return Clock::now() - start_; }

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace assay

#endif  // ASSAY_BASE_CLOCK_H_
