// A stand-in for the few calls of libcuda.so.1 that assay makes in a process of pytest's. As the
// real one, it is of no use in a fork of a process that had started it.
#include <unistd.h>

enum { kNotInitialized = 3, kIllegalAddress = 700 };

static pid_t started_in = 0;
static int sticky_error = 0;

// NOLINTBEGIN(readability-identifier-naming)
int cuCtxGetCurrent(void** context) {
  *context = &started_in;
  return started_in == getpid() ? 0 : kNotInitialized;
}

int cuCtxSynchronize(void) { return started_in == getpid() ? sticky_error : kNotInitialized; }

int cuGetErrorName(int error, const char** name) {
  *name = error == kIllegalAddress ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "";
  return 0;
}

// A kernel's fault shows only in later calls.
int launch(int is_faulty) {
  if (started_in == 0) started_in = getpid();
  const int earlier = cuCtxSynchronize();
  if (is_faulty) sticky_error = kIllegalAddress;
  return earlier;
}
// NOLINTEND(readability-identifier-naming)
