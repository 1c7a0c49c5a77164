// Times a kernel on an input that it has passed on.
#ifndef ASSAY_SERVER_KERNEL_TESTS_JUDGE_BENCH_H_
#define ASSAY_SERVER_KERNEL_TESTS_JUDGE_BENCH_H_

#include <vector>

#include "server/kernel_tests/judge/attempt.h"

namespace assay::kernel_tests {

// `samples` is not empty.
v1::Benchmark::Times Summarize(std::vector<double> samples);

// Adds the benchmark to `passed`. Every round's last timed call is judged, and a round that fails
// replaces `passed`.
absl::Status Bench(Trial& trial, const Setting& setting, Evidence& passed);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_JUDGE_BENCH_H_
