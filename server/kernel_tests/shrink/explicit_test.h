// A case written out as a test of its own, and the edits that make such a test smaller.
#ifndef ASSAY_SERVER_KERNEL_TESTS_SHRINK_EXPLICIT_TEST_H_
#define ASSAY_SERVER_KERNEL_TESTS_SHRINK_EXPLICIT_TEST_H_

#include <optional>
#include <span>
#include <vector>

#include "server/kernel_tests/judge/trial.h"

namespace assay::kernel_tests {

// Returns a test for this case alone: one dtype, mode and layout, one size for each dim, and a
// pinned seed for every input.
v1::KernelTest ExplicitTest(const Trial& trial, const Setting& setting);

// Every size that the test spells out: its dims, its extents and its `shape` attribute.
std::vector<int64_t> SizesOf(v1::KernelTest test);

// Replaces the size `from` with `to`: everywhere, or just at position `only` of `SizesOf`.
v1::KernelTest Resized(v1::KernelTest test, int64_t from, int64_t to, std::optional<size_t> only);

// Writes the inputs' values into the test. Returns nothing if there are too many to read at a
// glance.
std::optional<v1::KernelTest> WithLiteralInputs(v1::KernelTest test,
                                                std::span<const ops::Input> inputs);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_SHRINK_EXPLICIT_TEST_H_
