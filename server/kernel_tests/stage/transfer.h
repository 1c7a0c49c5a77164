// Copies between a tensor's row-major order and its strided span.
#ifndef ASSAY_SERVER_KERNEL_TESTS_STAGE_TRANSFER_H_
#define ASSAY_SERVER_KERNEL_TESTS_STAGE_TRANSFER_H_

#include <cstddef>
#include <span>
#include <vector>

#include "server/kernel_tests/stage/placement.h"
#include "server/ops/input.h"

namespace assay::kernel_tests {

// The fingerprints of a tensor's blocks, which tell whether it changed without producing it again.
using Fingerprints = std::vector<uint64_t>;

// Lays `input` out from `span` on, with `gap` in the bytes between its elements.
Fingerprints WriteSpan(const ops::Input& input, const Placement& placement, std::byte gap,
                       std::byte* span);

// The row-major position of the first element of `span` that is not as it was written, or -1.
int64_t FirstChange(const ops::Input& written, const Fingerprints& fingerprints,
                    const ops::Input& span);

// The elements of a span: a view if it is dense, else a copy.
ops::Input ReadSpan(const Placement& placement, const std::byte* span);

// Takes a view out of the arena, so that it outlasts the runner.
ops::Input CopyOf(const ops::Input& view);

// The offset of the first byte between elements that is not `gap`, or -1.
int64_t FirstChangedGap(const Placement& placement, std::byte gap, const std::byte* span);

// The offset of the first byte that is not `pattern`, or -1.
int64_t FirstOtherByte(std::span<const std::byte> bytes, std::byte pattern);

void FillBytes(std::byte* bytes, int64_t count, std::byte pattern);

// The same for any number of threads.
uint64_t HashElements(const ops::Input& held);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_STAGE_TRANSFER_H_
