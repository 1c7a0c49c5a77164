// From what the user names (suite files, an operator, a program) to the API's suites.
#ifndef ASSAY_CLIENT_SUITE_SUITE_LOADER_H_
#define ASSAY_CLIENT_SUITE_SUITE_LOADER_H_

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "assay/v1/host.pb.h"
#include "assay/v1/suite.pb.h"
#include "base/status.h"

namespace assay::client {

// The local files that suites refer to.
struct Uploads {
  // By digest.
  std::map<std::string, std::filesystem::path> paths;
  // Optional. It is given a large file's size before the time is spent to hash it.
  std::function<absl::Status(int64_t bytes)> check_size = {};
  // The real paths of this run's reports. What the last run left there is no part of a project.
  std::set<std::filesystem::path> reports = {};
};

// `--kernel FILE... -D NAME[=V] --entry NAME`, and the like.
struct KernelFlags {
  // Sources, or one prebuilt library. Empty: the built-in kernels.
  std::vector<std::string> files;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  std::vector<std::string> libraries;
  std::vector<std::string> flags;
  std::string entry;
  std::string framework = {};
};

// What narrows the sweep of `--op`.
struct SweepFlags {
  // K=V.
  std::vector<std::string> attrs = {};
  // NAME=SIZE,SIZE...
  std::vector<std::string> dims = {};
  // One for each input, from the first.
  std::vector<std::string> shapes = {};
  std::string in_place = {};
  bool grad = false;
  // Each is FILE.py:NAME. The reference may also be C or C++.
  std::string reference = {};
  std::string make_inputs = {};
  std::string verify = {};
};

// What goes with a GoogleTest program, or with pytest.
struct ProgramFlags {
  // For pytest: files, folders and node ids.
  std::vector<std::string> paths = {};
  std::vector<std::string> args = {};
  // NAME=VALUE.
  std::vector<std::string> env = {};
  // More files and folders to send.
  std::vector<std::string> data = {};
};

// Every error here is the user's to mend. One in a suite starts with "file:line:column: ".

// A folder means every suite below it, in sorted order.
absl::StatusOr<std::vector<v1::Suite>> LoadSuites(const std::vector<std::string>& paths,
                                                  Uploads& uploads);

// `--op OP`: suite OP, with the one test "sweep". With no `op`, the suite is named after the
// kernel.
absl::StatusOr<v1::Suite> OperatorSuite(const std::string& op, const KernelFlags& kernel,
                                        const SweepFlags& flags, Uploads& uploads);

// `--builtin`: suite "builtin", with a test for each operator.
v1::Suite BuiltinSuite(const std::vector<v1::Operator>& ops);

// `--gtest PROGRAM -- ARGS...`: suite "gtest", with one test that is named after the program.
absl::StatusOr<v1::Suite> ProgramSuite(const std::string& program, const ProgramFlags& flags,
                                       Uploads& uploads);

// `--pytest PATH... -- ARGS...`: suite "pytest", with the one test "project". So its cases have the
// same names in every checkout.
absl::StatusOr<v1::Suite> PytestSuite(const ProgramFlags& flags, Uploads& uploads);

absl::StatusOr<v1::KernelCode> LoadKernel(const KernelFlags& kernel, Uploads& uploads);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_SUITE_LOADER_H_
