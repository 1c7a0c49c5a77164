// The picture of a distribution that a result carries.
#ifndef ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_HISTOGRAM_H_
#define ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_HISTOGRAM_H_

#include "assay/v1/result.pb.h"
#include "server/kernel_tests/distribution/tally.h"

namespace assay::kernel_tests {

// For a normal output the edges are in standard deviations from each element's mean, and the end
// bins hold all beyond them too.
v1::Histogram MakeHistogram(const Draws& draws, const CellCounts& cells);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_DISTRIBUTION_HISTOGRAM_H_
