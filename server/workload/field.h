// Error messages that name a field by its path, such as "inputs.x.shape: ...".
#ifndef ASSAY_SERVER_WORKLOAD_FIELD_H_
#define ASSAY_SERVER_WORKLOAD_FIELD_H_

#include <string_view>

#include "base/status.h"

namespace assay {

// For an error that names a field of the entry `name` in `list`.
inline absl::Status InEntry(const absl::Status& status, std::string_view list,
                            std::string_view name) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}.{}.{}", list, name, Message(status))};
}

template <typename T>
absl::StatusOr<T> InEntry(absl::StatusOr<T> result, std::string_view list, std::string_view name) {
  if (result.ok()) return result;
  return InEntry(result.status(), list, name);
}

// The entry of `list` that has this name, or null.
template <typename List>
auto FindNamed(const List& list, std::string_view name) -> decltype(&*list.begin()) {
  for (const auto& entry : list) {
    if (entry.name() == name) return &entry;
  }
  return nullptr;
}

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_FIELD_H_
