#include "client/suite/code/pytest_project.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "client/suite/code/program.h"
#include "client/suite/files/paths.h"
#include "client/suite/files/project_folder.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

// The host has its own copy of an installed package, which pytest finds by its name.
std::optional<std::string> InstalledModuleAt(fs::path path) {
  if (path.extension() == ".py") path.replace_extension();
  const std::vector<std::string> parts(path.begin(), path.end());
  const auto holder = std::find_if(parts.rbegin(), parts.rend(), [](const std::string& part) {
    return part == "site-packages" || part == "dist-packages";
  });
  if (holder == parts.rend() || holder == parts.rbegin()) return std::nullopt;
  return fmt::to_string(fmt::join(holder.base(), parts.end(), "."));
}

absl::Status AddProjectFiles(const ProjectFolder& folder, const std::vector<fs::path>& named,
                             LocalFiles& files, v1::PytestProject& project) {
  ASSAY_ASSIGN_OR_RETURN(const std::vector<fs::path> paths, folder.Files(named));
  for (const fs::path& path : paths) {
    if (files.IsAReport(path)) continue;
    absl::StatusOr<v1::File> file = files.AddAs(path, path.lexically_relative(folder.root));
    if (!file.ok()) {
      return InvalidArgument("{}. If the tests do not need it, name it in a .gitignore",
                             Message(file.status()));
    }
    file->set_executable(IsExecutable(path));
    *project.add_files() = *std::move(file);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::PytestProject> MakePytestProject(const fs::path& base, const ProgramFlags& flags,
                                                    LocalFiles& files) {
  v1::PytestProject project;
  std::vector<fs::path> named;
  // For each of those, the rest of its node id.
  std::vector<std::string> inner;
  for (const std::string& word : flags.paths) {
    const size_t end = std::min(word.find("::"), word.size());
    const fs::path path = AbsoluteNormal(base / word.substr(0, end));
    if (!IsFile(path) && !IsFolder(path)) {
      return NotFound("{}: there is no such file or folder", (base / word.substr(0, end)).string());
    }
    if (const auto module = InstalledModuleAt(path)) {
      project.add_paths(Printable(*module + word.substr(end)));
    } else {
      named.push_back(path);
      inner.push_back(word.substr(end));
    }
  }
  if (!project.paths().empty()) project.add_args("--pyargs");
  for (const std::string& argument : flags.args) project.add_args(Printable(argument));
  for (const std::string& variable : flags.env) {
    ASSAY_RETURN_IF_ERROR(AddVariable(variable, *project.mutable_env()));
  }

  fs::path start = AbsoluteNormal(base);
  const ProjectFolder folder = ProjectFolder::Around(named, start);
  if (!named.empty() || flags.paths.empty()) {
    ASSAY_RETURN_IF_ERROR(AddProjectFiles(folder, named, files, project));
  }
  for (const std::string& data : flags.data) {
    ASSAY_RETURN_IF_ERROR(
        AddData(folder.root, AbsoluteNormal(base / data), files, *project.mutable_files()));
  }
  if (!IsWithin(start, folder.root)) start = folder.root;
  if (start != folder.root) {
    project.set_working_folder(Printable(start.lexically_relative(folder.root).string()));
  }
  for (size_t i = 0; i < named.size(); ++i) {
    const std::string path = named[i].lexically_relative(start);
    project.add_paths(Printable((path.starts_with('-') ? "./" : "") + path + inner[i]));
  }
  return project;
}

}  // namespace assay::client
