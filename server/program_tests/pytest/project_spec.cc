#include "server/program_tests/pytest/project_spec.h"

#include <cmath>

#include "base/text.h"
#include "server/program_tests/words_check.h"
#include "server/workload/upload_check.h"

namespace assay::program_tests::pytest {

absl::Status ValidateProject(const v1::PytestProject& project, Files& files) {
  ASSAY_RETURN_IF_ERROR(CheckWords(project.args(), project.env()));
  for (const std::string& path : project.paths()) {
    if (path.empty() || path.starts_with('-') || path.find('\0') != std::string::npos) {
      return InvalidArgument("paths: \"{}\" is no path", Printable(path));
    }
  }
  TreeCheck tree(files);
  for (int i = 0; i < project.files_size(); ++i) {
    ASSAY_RETURN_IF_ERROR(tree.Add(project.files(i), fmt::format("files[{}]", i)));
  }
  for (const auto& [file, seconds] : project.file_seconds()) {
    if (std::isfinite(seconds) && seconds >= 0) continue;
    return InvalidArgument("file_seconds: {} for \"{}\" is no time", seconds, Printable(file));
  }
  if (project.working_folder().empty()) return absl::OkStatus();
  return tree.AddFolder(project.working_folder(), "working_folder");
}

}  // namespace assay::program_tests::pytest
