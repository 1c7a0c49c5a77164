// Generated inputs. An element depends on the seed, the type and its position alone: not on how the
// tensor is cut into reads, the thread or the instruction set.
#ifndef ASSAY_SERVER_KERNEL_TESTS_GENERATE_GENERATE_H_
#define ASSAY_SERVER_KERNEL_TESTS_GENERATE_GENERATE_H_

#include <cstdint>

#include "base/status.h"
#include "server/ops/fill.h"
#include "server/ops/input.h"

namespace assay::kernel_tests {

// INVALID_ARGUMENT, with the cause, if `fill` is malformed or the dtype cannot hold it.
absl::Status CheckFill(const ops::Fill& fill, const TensorType& type);

// For a fill that `CheckFill` accepts. The producer keeps its own copy of what it needs.
ops::Input::Producer MakeGenerator(const ops::Fill& fill, const TensorType& type, uint64_t seed);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_GENERATE_H_
