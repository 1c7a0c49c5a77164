#include "server/program_tests/gtest/program_spec.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "server/workload/upload_check.h"

namespace assay::program_tests {
namespace {

absl::Status ValidateWords(const v1::GoogleTestProgram& program) {
  constexpr size_t kMostBytes = 100'000;
  constexpr int kMostWords = 1000;
  size_t bytes = 0;
  for (const std::string& argument : program.args()) {
    if (argument.find('\0') != std::string::npos) return InvalidArgument("args: one has a NUL");
    bytes += argument.size();
  }
  for (const auto& [name, value] : program.env()) {
    if (!IsIdentifier(name)) {
      return InvalidArgument("env: \"{}\" is not a variable's name", Printable(name));
    }
    if (value.find('\0') != std::string::npos) return InvalidArgument("env: {} has a NUL", name);
    bytes += name.size() + value.size();
  }
  if (bytes <= kMostBytes && program.args_size() + program.env_size() <= kMostWords) {
    return absl::OkStatus();
  }
  return ResourceExhausted("args: with `env`, they may be {} words and {} bytes at most",
                           Grouped(kMostWords), Grouped(kMostBytes));
}

}  // namespace

absl::Status ValidateProgram(const v1::GoogleTestProgram& program, Files& files) {
  ASSAY_RETURN_IF_ERROR(ValidateWords(program));
  // The program and its libraries lie side by side.
  TreeCheck code(files);
  v1::File bare_program = program.program();
  ASSAY_RETURN_IF_ERROR(WithContext(CheckPath(bare_program.path()), "program.path"));
  bare_program.set_path(std::filesystem::path(bare_program.path()).filename());
  ASSAY_RETURN_IF_ERROR(code.Add(bare_program, "program"));
  for (int i = 0; i < program.libraries_size(); ++i) {
    ASSAY_RETURN_IF_ERROR(code.Add(program.libraries(i), fmt::format("libraries[{}]", i)));
  }
  TreeCheck data(files);
  std::set<std::string> at_top;
  for (int i = 0; i < program.files_size(); ++i) {
    const std::string& path = program.files(i).path();
    ASSAY_RETURN_IF_ERROR(data.Add(program.files(i), fmt::format("files[{}]", i)));
    at_top.insert(path.substr(0, path.find('/')));
  }
  constexpr size_t kMostAtTop = 500;  // Each is a mount of its own.
  if (at_top.size() <= kMostAtTop) return absl::OkStatus();
  return ResourceExhausted("files: more than {} lie right in the working folder; use a subfolder",
                           kMostAtTop);
}

bool IsOverruled(std::string_view argument) {
  constexpr std::string_view kOverruled[] = {
      "--gtest_break_on_failure", "--gtest_brief",  "--gtest_color",      "--gtest_fail_fast",
      "--gtest_list_tests",       "--gtest_output", "--gtest_print_time", "--gtest_repeat",
      "--gtest_random_seed",      "--gtest_shuffle"};
  return std::ranges::count(kOverruled, argument.substr(0, argument.find('='))) > 0;
}

}  // namespace assay::program_tests
