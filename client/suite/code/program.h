// A GoogleTest program, with the libraries and data files that travel with it.
#ifndef ASSAY_CLIENT_SUITE_CODE_PROGRAM_H_
#define ASSAY_CLIENT_SUITE_CODE_PROGRAM_H_

#include <filesystem>
#include <string>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "client/suite/files/local_files.h"

namespace assay::client {

// Sets the program, and the libraries that the loader would find outside the system's folders.
absl::Status AddProgram(const std::filesystem::path& path, LocalFiles& files,
                        v1::GoogleTestProgram& program);

// Adds a file or a folder. One below `base` keeps its path from there; any other keeps its name.
absl::Status AddData(const std::filesystem::path& base, const std::string& name, LocalFiles& files,
                     google::protobuf::RepeatedPtrField<v1::File>& sent);

// Takes NAME=VALUE.
absl::Status AddVariable(const std::string& assignment,
                         google::protobuf::Map<std::string, std::string>& env);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_CODE_PROGRAM_H_
