/* The interface between assay and a kernel under test. Plain C; usable from C++ and CUDA C++.
 *
 * A kernel is one exported function:
 *
 *   ASSAY_EXPORT AssayStatus assay_kernel(const AssayCall* call) { ... }
 *
 * assay allocates every tensor. The kernel reads the inputs, writes every element of the outputs
 * and touches nothing else. It leaves the floating-point environment and the current device as it
 * found them. A CUDA kernel's entry runs on the host and enqueues its work on `call->stream`
 * without synchronizing, so that it can be captured into a graph.
 *
 * One process calls a kernel many times, one call at a time, with varying shapes and streams.
 * Statics such as a cuBLAS handle may persist, and an uncaptured call comes before each capture.
 */
#ifndef ASSAY_KERNEL_H_
#define ASSAY_KERNEL_H_

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
#define ASSAY_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define ASSAY_EXPORT __attribute__((visibility("default")))
#endif

#define ASSAY_MAX_RANK 8
#define ASSAY_DL_BOOL 6 /* DLPack's kDLBool, which headers older than 0.8 lack. */

/* DLPack's kDLFloat8_e4m3fn and kDLFloat8_e5m2, which older headers lack too. Both have 8 bits. */
#define ASSAY_DL_FLOAT8_E4M3FN 10
#define ASSAY_DL_FLOAT8_E5M2 12

typedef enum {
  ASSAY_OK = 0,
  ASSAY_UNSUPPORTED = 1, /* Valid input that this kernel does not cover: the case is skipped. */
  ASSAY_VALUE_ERROR = 2,
  ASSAY_TYPE_ERROR = 3,
  ASSAY_INDEX_ERROR = 4,
  ASSAY_FAILED = 5
} AssayStatus;

typedef enum {
  ASSAY_ATTR_INT = 0, /* Booleans too. */
  ASSAY_ATTR_FLOAT = 1,
  ASSAY_ATTR_STRING = 2,
  ASSAY_ATTR_INTS = 3,
  ASSAY_ATTR_FLOATS = 4
} AssayAttrKind;

/* A named attribute. An integer also fills `f`; other unused members are zero. */
typedef struct {
  const char* name;
  AssayAttrKind kind;
  int64_t i;
  double f;
  const char* s;
  const int64_t* ints;
  size_t num_ints;
  const double* floats;
  size_t num_floats;
} AssayAttr;

/* A call owns the 2^40 counters from `offset` on in the random stream that `seed` names. */
typedef struct {
  uint64_t seed;
  uint64_t offset;
} AssayRng;

/* Tensors: `data` points at the first element, `byte_offset` is 0, and `strides` (in elements) is
 * set whenever `ndim` > 0. `data` may be null when a tensor has no elements. Outputs, the workspace
 * and inputs in the `contiguous` layout are aligned to 256 bytes on CUDA and 64 on the CPU. */
typedef struct {
  size_t struct_size; /* Members are only ever added at the end. */
  const DLTensor* inputs;
  size_t num_inputs;
  const DLTensor* outputs;
  size_t num_outputs;
  const AssayAttr* attrs; /* Every attribute of the operator, with defaults filled in. */
  size_t num_attrs;
  void* stream; /* A cudaStream_t; null on the CPU. */
  const AssayRng*
      rng;         /* In the kernel's device memory, so that each graph replay sees new values. */
  void* workspace; /* Uninitialized scratch in the kernel's device memory. */
  size_t workspace_bytes;
  char* message; /* Room for a NUL-terminated reason when the kernel returns anything but OK. */
  size_t message_size;
} AssayCall;

typedef struct {
  DLDataType dtype;
  int32_t ndim;
  int64_t shape[ASSAY_MAX_RANK];
} AssayTensorType;

/* The entry, `assay_kernel` unless the test names another. */
typedef AssayStatus AssayKernelFn(const AssayCall* call);

/* Optional `<entry>_shape`: the type that the kernel's own framework would give output `index`,
 * from the inputs' types and the attributes alone. It must match the operator's exactly.
 * Here and in `<entry>_workspace`, every tensor's `data` is null. */
typedef AssayStatus AssayShapeFn(const AssayCall* call, size_t index, AssayTensorType* type);

/* Optional `<entry>_workspace`: the scratch bytes that this call needs, from its types alone. */
typedef size_t AssayWorkspaceFn(const AssayCall* call);

/* Optional `assay_cuda_error`: the library's own cudaGetLastError(), which a caller linked to
 * another copy of the CUDA runtime cannot see. assay adds it to the CUDA sources that it compiles.
 */
typedef int AssayCudaErrorFn(void);

/* Optional `assay_cuda_init`: starts the library's own CUDA runtime, as cudaFree(0) does, and
 * returns its error. Starting the runtime then does not count against a case's timeout. assay adds
 * this one too. */
typedef int AssayCudaInitFn(void);

/* The attribute called `name`, or null. */
static inline const AssayAttr* assay_attr(const AssayCall* call, const char* name) {
  for (size_t i = 0; i < call->num_attrs; ++i) {
    if (strcmp(call->attrs[i].name, name) == 0) return &call->attrs[i];
  }
  return NULL;
}

static inline int64_t assay_numel(const DLTensor* tensor) {
  int64_t count = 1;
  for (int i = 0; i < tensor->ndim; ++i) count *= tensor->shape[i];
  return count;
}

#endif /* ASSAY_KERNEL_H_ */
