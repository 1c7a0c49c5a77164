#include "server/program_tests/gtest/program_spec.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "server/program_tests/words_check.h"
#include "server/workload/upload_check.h"

namespace assay::program_tests {

absl::Status ValidateProgram(const v1::GoogleTestProgram& program, Files& files) {
  ASSAY_RETURN_IF_ERROR(CheckWords(program.args(), program.env()));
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
