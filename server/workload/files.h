// One owner's stored files, by digest.
#ifndef ASSAY_SERVER_WORKLOAD_FILES_H_
#define ASSAY_SERVER_WORKLOAD_FILES_H_

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>

#include "base/status.h"

namespace assay {

// Safe to use from several threads.
class Files {
 public:
  virtual ~Files() = default;

  // The path of a file that never changes, and that lasts as long as this object does.
  // FAILED_PRECONDITION if the owner has not uploaded it.
  virtual absl::StatusOr<std::string> Path(std::string_view digest) = 0;

  // Stores the chunks that `next` gives, up to an empty one, and returns their digest.
  virtual absl::StatusOr<std::string> Store(absl::FunctionRef<std::string_view()> next) = 0;
};

}  // namespace assay

#endif  // ASSAY_SERVER_WORKLOAD_FILES_H_
