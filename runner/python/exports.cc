// The functions of libassay_runner.so, which assay_runner/native.py declares.
#include <cstddef>
#include <new>

#include "base/status.h"
#include "runner/cpu_device.h"
#include "runner/crash_handler.h"
#include "runner/cuda/cuda.h"
#include "runner/python/module.h"
#include "runner/python/session.h"
#include "runner/serve.h"

namespace assay::runner {
namespace {

// Null in the fork server.
Module* module = nullptr;

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(bool cuda, wire::Hello& hello) {
  ASSAY_RETURN_IF_ERROR(StayInSession());
  if (!cuda) return MakeCpuDevice();
  ASSAY_RETURN_IF_ERROR(DescribeGpus(hello));
  return MakeCudaDevice();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

// Answers the daemon's requests, and ends the process.
[[noreturn]] void assay_serve(bool cuda, int traceback_signal, Bridge::Callback* callback) {
  if (const absl::Status prepared = PrepareProcess(); !prepared.ok()) Exit(prepared);
  wire::Hello hello;
  const auto device = OpenDevice(cuda, hello);
  hello.set_error(Message(device.status()));
  const absl::Status sent = SendToDaemon(hello);
  if (!sent.ok() || !device.ok()) Exit(sent);
  module = new Module(**device, cuda ? MakeCudaBlocks() : MakeCpuBlocks(), callback);
  WatchAllocations([](uintptr_t address) { return module->heap().Near(address); });
  PrintTracebacksWith(traceback_signal);
  Exit(ServeRequests(**device, *module));
}

void assay_answer(const char* answer) { module->bridge().set_answer(answer); }

DLManagedTensor* assay_view(int index) { return module->View(index); }

void* assay_address(int index) {
  DLManagedTensor* const view = module->View(index);
  void* const address = view->dl_tensor.data;
  view->deleter(view);
  return address;
}

void assay_set_compiling(bool compiling) { module->SetCompiling(compiling); }

// For torch_allocator.cc. Only what a CPU kernel allocates during a call is guarded.
void* assay_allocate_on_cpu(size_t bytes) {
  const bool guards = module->device().type() == kDLCPU && module->heap().poison();
  return guards ? module->heap().Allocate(static_cast<int64_t>(bytes), nullptr) : nullptr;
}

bool assay_free_on_cpu(void* address) {
  return module->device().type() == kDLCPU && module->heap().Free(address);
}

// For torch.cuda.memory.CUDAPluggableAllocator, which takes no null for an answer.
void* assay_allocate_on_gpu(size_t bytes, int /*device*/, void* stream) {
  void* const address = module->heap().Allocate(static_cast<int64_t>(bytes), stream);
  if (address == nullptr && bytes > 0) throw std::bad_alloc();
  return address;
}

void assay_free_on_gpu(void* address, size_t /*bytes*/, int /*device*/, void* /*stream*/) {
  module->heap().Free(address);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace assay::runner
