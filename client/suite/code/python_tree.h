// A Python file and the local modules that travel with it, under one root.
#ifndef ASSAY_CLIENT_SUITE_CODE_PYTHON_TREE_H_
#define ASSAY_CLIENT_SUITE_CODE_PYTHON_TREE_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "assay/v1/suite.pb.h"
#include "client/suite/files/local_files.h"

namespace assay::client {

// Sets `sources`, `headers`, `include_dirs`, `root` and `uses_triton`, and `framework` if the files
// import one. Modules are sought beside the file's top package, then in `include_dirs`, and last in
// `base`, from which the paths start.
absl::Status AddPythonTree(const std::filesystem::path& base, const std::string& file,
                           const std::vector<std::string>& include_dirs, LocalFiles& files,
                           v1::KernelCode& code);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_CODE_PYTHON_TREE_H_
