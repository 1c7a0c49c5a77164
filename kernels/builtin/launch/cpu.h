// The launchers of launch.h as loops on the calling thread, shaped for the compiler to vectorize.
#ifndef ASSAY_KERNELS_BUILTIN_LAUNCH_CPU_H_
#define ASSAY_KERNELS_BUILTIN_LAUNCH_CPU_H_

#include <assay/kernel.hpp>
#include <cstdint>
#include <cstring>

#include "kernels/builtin/launch/walk.h"

namespace assay::builtin {

inline constexpr int kBatchPacks = 32;

// RunVectorized runs `loop` as compiled for the vectors that this processor has. Its captures are
// copied on the way, so the compiler knows that stores to tensors leave them alone.
#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2"), gnu::flatten]] void RunWithAvx2(Loop loop) {
  loop();
}

// Few hosts lack AVX2, so this copy is optimized for size, which compiles faster.
template <typename Loop>
[[gnu::cold, gnu::flatten]] void RunWithoutAvx2(const Loop& loop) {
  loop();
}

template <typename Loop>
void RunVectorized(const Loop& loop) {
  __builtin_cpu_supports("avx2") ? RunWithAvx2(loop) : RunWithoutAvx2(loop);
}
#else
template <typename Loop>
[[gnu::flatten]] void RunVectorized(Loop loop) {
  loop();
}
#endif

class Team {
 public:
  template <typename Visit>
  void ForEach(int64_t count, const Visit& visit) const {
    for (int64_t i = 0; i < count; ++i) visit(i);
  }

  template <typename Action>
  void Once(const Action& action) const {
    action();
  }

  // The compiler may not reorder a floating sum, so this keeps one for each vector lane.
  template <typename Value, typename Term, typename Merge>
  Value Reduce(int64_t count, Value start, const Term& term, const Merge& merge) const {
    Value total = start;
    int64_t done = 0;
    if (count >= 2 * kLanes) {
      Value lanes[kLanes];
      for (Value& lane : lanes) lane = start;
      for (; done + kLanes <= count; done += kLanes) {
        for (int i = 0; i < kLanes; ++i) lanes[i] = merge(lanes[i], term(done + i));
      }
      for (const Value& lane : lanes) total = merge(total, lane);
    }
    for (; done < count; ++done) total = merge(total, term(done));
    return total;
  }

 private:
  static constexpr int kLanes = 32;
};

template <typename Body>
void ForEach(const AssayCall* /*call*/, int64_t count, const Body& body) {
  RunVectorized([=] {
    for (int64_t i = 0; i < count; ++i) body(i);
  });
}

template <typename T, int K, typename Body>
void ForEachRun(const AssayCall* /*call*/, const Walk<K>& walk, const Body& body) {
  RunVectorized([=] { walk.ForEachLine(body); });
}

template <typename Body>
void ForEachRow(const AssayCall* call, int64_t rows, int64_t /*length*/, const Body& body) {
  ForEach(call, rows, [=](int64_t row) { body(row, Team()); });
}

template <typename T, typename Function, typename... In>
bool MapDense(const Function& function, int64_t count, T* __restrict out, const In*... in) {
  for (int64_t i = 0; i < count; ++i) out[i] = function(in[i]...);
  return true;
}

template <typename Real>
void AtomicAdd(Real* address, Real value) {
  *address += value;
}

inline void Zero(const AssayCall* /*call*/, void* data, size_t bytes) {
  if (bytes > 0) std::memset(data, 0, bytes);
}

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_LAUNCH_CPU_H_
