// What the readers of one suite file share.
#ifndef ASSAY_CLIENT_SUITE_READ_CONTEXT_H_
#define ASSAY_CLIENT_SUITE_READ_CONTEXT_H_

#include <filesystem>
#include <map>
#include <string>

#include "assay/v1/suite.pb.h"
#include "client/suite/files/local_files.h"

namespace assay::client {

struct SuiteContext {
  std::filesystem::path folder;  // Where the suite's paths start.
  LocalFiles& files;
  // Kernels that were read already, keyed by their description, so that tests which share a kernel
  // search for its headers once.
  std::map<std::string, v1::KernelCode> kernels = {};
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_CONTEXT_H_
