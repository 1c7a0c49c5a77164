// Loops that spread over the machine's cores.
#ifndef ASSAY_BASE_PARALLEL_H_
#define ASSAY_BASE_PARALLEL_H_

#include <absl/functional/function_ref.h>

#include <cstdint>

namespace assay {

// The cores that this process may run on.
int CoreCount();

// Calls `body(i)` for each i in [0, count), and returns when all calls have ended. The calling
// thread works too, so loops may nest, and a loop makes progress even while the shared threads are
// busy. Each step is a `StopPoint`.
void ParallelFor(int64_t count, absl::FunctionRef<void(int64_t)> body);

// The same over [0, total), in ranges that start at the multiples of `block`.
void ParallelBlocks(int64_t total, int64_t block,
                    absl::FunctionRef<void(int64_t begin, int64_t count)> body);

}  // namespace assay

#endif  // ASSAY_BASE_PARALLEL_H_
