#include "runner/library.h"

#include <dlfcn.h>

#include <string_view>

#include "runner/fault.h"
#include "runner/foreign_code.h"

namespace assay::runner {

absl::StatusOr<std::unique_ptr<Kernel>> Library::Bind(const wire::Request& request,
                                                      wire::Reply& /*reply*/) {
  ASSAY_ASSIGN_OR_RETURN(const Entry entry, Find(request.entry()));
  return std::make_unique<LibraryKernel>(entry, request, device_, calls_);
}

absl::StatusOr<Entry> Library::Find(const std::string& name) {
  if (!loaded_) {
    loaded_ = device_.Guarded([&] {
      ASSAY_RETURN_IF_ERROR(Load());
      return device_.LoadCode(reinterpret_cast<AssayCudaInitFn*>(OwnSymbol("assay_cuda_init")));
    });
  }
  ASSAY_RETURN_IF_ERROR(*loaded_);
  if (const auto known = entries_.find(name); known != entries_.end()) return known->second;

  const Entry entry = {reinterpret_cast<AssayKernelFn*>(OwnSymbol(name)),
                       reinterpret_cast<AssayShapeFn*>(OwnSymbol(name + "_shape")),
                       reinterpret_cast<AssayWorkspaceFn*>(OwnSymbol(name + "_workspace")),
                       reinterpret_cast<AssayCudaErrorFn*>(OwnSymbol("assay_cuda_error"))};
  if (entry.run == nullptr) {
    return KernelFault(Fault::kLoad,
                       fmt::format("the library does not export `{0}`; define it as "
                                   "`ASSAY_EXPORT AssayStatus {0}(const AssayCall* call)`",
                                   name));
  }
  return entries_[name] = entry;
}

absl::Status Library::Load() {
  // Binding now shows a missing symbol here, and not as an exit in the middle of a launch.
  absl::Status leak =
      RunForeignCode("loading the library (was it linked with -ffast-math?)",
                     [this] { handle_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL); });
  if (handle_ != nullptr) return leak;
  const char* error = dlerror();
  if (error == nullptr) return leak;
  // The path is in the daemon's cache, and means nothing to the kernel's author.
  std::string_view why = error;
  if (why.starts_with(path_ + ": ")) why.remove_prefix(path_.size() + 2);
  return KernelFault(Fault::kLoad, fmt::format("the library does not load: {}", why));
}

// dlsym also searches the library's dependencies, where an entry named `exp` would find libm's.
void* Library::OwnSymbol(const std::string& name) const {
  void* symbol = dlsym(handle_, name.c_str());
  Dl_info info;
  void* owner = nullptr;
  void* library = nullptr;
  const bool own = symbol != nullptr && dladdr1(symbol, &info, &owner, RTLD_DL_LINKMAP) != 0 &&
                   dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&library)) == 0 &&
                   owner == library;
  return own ? symbol : nullptr;
}

}  // namespace assay::runner
