// An uploaded GoogleTest program, laid out on disk with its libraries and data.
#ifndef ASSAY_SERVER_DAEMON_GTEST_PROGRAM_H_
#define ASSAY_SERVER_DAEMON_GTEST_PROGRAM_H_

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "assay/v1/suite.pb.h"
#include "server/daemon/gtest/outcome.h"
#include "server/daemon/process/compile/toolchain.h"
#include "server/daemon/process/pool/pool.h"
#include "server/daemon/process/spawn/scratch.h"
#include "server/harness/work/files.h"
#include "server/harness/work/limits.h"

namespace assay::daemon {

// What it refers to must outlive the programs.
struct GtestHost {
  const Launcher& launcher;
  Pool& pool;
  const Toolchain& toolchain;
  std::filesystem::path scratch_dir;
  harness::Limits limits;
  // The job asks for it, and it works here.
  bool memcheck = false;
};

struct RunningProgram {
  // Nothing unless it wrote a whole XML report.
  std::optional<std::vector<TestOutcome>> ReadReport() const;
  // How the program itself ended, given how `process` did.
  absl::StatusOr<Exit> ExitOfProgram(const Exit& of_process) const;

  Fd report;
  // Only under compute-sanitizer: the program's exit status, as a shell wrote it.
  Fd status;
  std::unique_ptr<ScratchFolder> folder;
  std::unique_ptr<Process> process;
};

// Safe to use from several threads.
class Program {
 public:
  // For a valid `spec`, which must outlive it.
  static absl::StatusOr<std::unique_ptr<Program>> Stage(const GtestHost& host,
                                                        const v1::GoogleTestProgram& spec,
                                                        harness::Files& files);

  // In the program's order. INVALID_ARGUMENT says why it cannot start.
  absl::StatusOr<std::vector<std::string>> List(const std::string& device,
                                                const std::stop_token& stop) const;

  // Whether GoogleTest would pass over this test.
  bool IsDisabled(std::string_view test) const;

  // In a working folder of its own. `flags` come after the program's own arguments.
  absl::StatusOr<RunningProgram> Start(const std::vector<std::string>& flags, const GpuAccess* gpu,
                                       bool memcheck) const;

  const GtestHost& host() const { return host_; }

 private:
  Program(GtestHost host, const v1::GoogleTestProgram& spec)
      : host_(std::move(host)), spec_(spec) {}

  absl::StatusOr<std::vector<std::string>> TryList(const GpuAccess* gpu,
                                                   const std::stop_token& stop) const;
  Variables Environment() const;
  std::filesystem::path code_folder() const { return tree_->path() / "bin"; }
  std::filesystem::path data_folder() const { return tree_->path() / "data"; }

  const GtestHost host_;
  const v1::GoogleTestProgram& spec_;
  std::unique_ptr<ScratchFolder> tree_;
  std::filesystem::path executable_;
  // The files and folders right in the data folder.
  std::set<std::filesystem::path> data_;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_GTEST_PROGRAM_H_
