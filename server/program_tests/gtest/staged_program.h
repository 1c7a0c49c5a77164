// An uploaded GoogleTest program, laid out on disk with its libraries and data.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_GTEST_STAGED_PROGRAM_H_
#define ASSAY_SERVER_PROGRAM_TESTS_GTEST_STAGED_PROGRAM_H_

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "server/host/host.h"
#include "server/host/spawn/scratch.h"
#include "server/program_tests/outcome.h"
#include "server/workload/files.h"

namespace assay::program_tests {

struct RunningProgram {
  // Nothing unless it wrote a whole XML report.
  std::optional<std::vector<TestOutcome>> ReadReport() const;
  // How the program itself ended, given how `process` did.
  absl::StatusOr<host::Exit> ExitOfProgram(const host::Exit& of_process) const;

  Fd report;
  // Holds the flags, if they are too long to be arguments.
  Fd flag_file;
  // Only under compute-sanitizer: the program's exit status, as a shell wrote it.
  Fd status;
  std::unique_ptr<host::ScratchFolder> folder;
  std::unique_ptr<host::Process> process;
};

// Safe to use from several threads.
class StagedProgram {
 public:
  // Linux caps an argument at 128 KiB.
  static constexpr size_t kLongestFlag = 100'000;

  // For a valid `spec`, which must outlive it.
  static absl::StatusOr<std::unique_ptr<StagedProgram>> Stage(host::Host& host,
                                                              const v1::GoogleTestProgram& spec,
                                                              Files& files);

  // Lists the tests in the program's order. INVALID_ARGUMENT says why the program cannot start.
  absl::StatusOr<std::vector<std::string>> List(const std::vector<std::string>& flags,
                                                const host::GpuAccess* gpu,
                                                const std::stop_token& stop) const;

  // Whether it reads `--gtest_flagfile`, which a build with Abseil does not. It has two tests or
  // more, and `test` is one.
  bool TakesLongFlags(const std::string& test, const host::GpuAccess* gpu,
                      const std::stop_token& stop) const;

  // Spawns the program in a working folder of its own. `flags` come after its own arguments. One
  // that is longer than `kLongestFlag` needs `TakesLongFlags`.
  absl::StatusOr<RunningProgram> Start(const std::vector<std::string>& flags,
                                       const host::GpuAccess* gpu, bool memcheck) const;

  size_t max_output_bytes() const { return host_.spawner().limits().max_output_bytes; }

 private:
  StagedProgram(host::Host& host, const v1::GoogleTestProgram& spec) : host_(host), spec_(spec) {}

  absl::StatusOr<std::vector<std::string>> TryList(const std::vector<std::string>& flags,
                                                   const host::GpuAccess* gpu,
                                                   const std::stop_token& stop) const;
  host::Variables Environment() const;
  std::filesystem::path code_folder() const { return tree_->path() / "bin"; }
  std::filesystem::path data_folder() const { return tree_->path() / "data"; }

  host::Host& host_;
  const v1::GoogleTestProgram& spec_;
  std::unique_ptr<host::ScratchFolder> tree_;
  std::filesystem::path executable_;
  // The files and folders right in the data folder.
  std::set<std::filesystem::path> data_;
};

}  // namespace assay::program_tests

#endif  // ASSAY_SERVER_PROGRAM_TESTS_GTEST_STAGED_PROGRAM_H_
