#include "client/suite/read/programs.h"

#include "client/suite/code/program.h"
#include "client/suite/code/pytest_project.h"
#include "client/suite/yaml/fields.h"

namespace assay::client {
namespace {

// Unlike other text, an argument may be empty.
absl::Status ReadArguments(const Node& node,
                           google::protobuf::RepeatedPtrField<std::string>& arguments) {
  return ReadEach(node, [&](const Node& value) {
    *arguments.Add() = value.text;
    return value.is_scalar() ? absl::OkStatus() : Expected("text", value);
  });
}

}  // namespace

absl::Status ReadProgram(const Node& node, SuiteContext& context, v1::GoogleTestProgram& program) {
  const auto read_path = [&](const Node& value) {
    std::string path;
    ASSAY_RETURN_IF_ERROR(ReadText(value, path));
    return value.Blame(AddProgram(context.folder / path, context.files, program));
  };
  const auto read_env = [&](const Node& value) {
    std::vector<std::string> assignments;
    ASSAY_RETURN_IF_ERROR(ReadAssignments(value, assignments));
    for (const std::string& assignment : assignments) {
      ASSAY_RETURN_IF_ERROR(value.Blame(AddVariable(assignment, *program.mutable_env())));
    }
    return absl::OkStatus();
  };
  const auto read_data = [&](const Node& value) {
    std::string name;
    ASSAY_RETURN_IF_ERROR(ReadText(value, name));
    return value.Blame(AddData(context.folder, name, context.files, *program.mutable_files()));
  };
  if (!node.is_mapping()) return read_path(node);
  ASSAY_RETURN_IF_ERROR(ReadFields(
      node,
      {{"program", read_path},
       {"args", [&](const Node& value) { return ReadArguments(value, *program.mutable_args()); }},
       {"env", read_env},
       {"files", [&](const Node& value) { return ReadEach(value, read_data); }}}));
  return program.has_program() ? absl::OkStatus() : node.Error("'gtest' needs a 'program'");
}

absl::Status ReadPytest(const Node& node, SuiteContext& context, v1::PytestProject& project) {
  ProgramFlags flags;
  google::protobuf::RepeatedPtrField<std::string> arguments;
  const auto read_paths = [&](const Node& value) { return ReadTexts(value, flags.paths); };
  if (node.is_mapping()) {
    ASSAY_RETURN_IF_ERROR(ReadFields(
        node, {{"paths", read_paths},
               {"args", [&](const Node& value) { return ReadArguments(value, arguments); }},
               {"env", [&](const Node& value) { return ReadAssignments(value, flags.env); }},
               {"files", [&](const Node& value) { return ReadTexts(value, flags.data); }}}));
  } else {
    ASSAY_RETURN_IF_ERROR(read_paths(node));
  }
  flags.args.assign(arguments.begin(), arguments.end());
  absl::StatusOr<v1::PytestProject> made = MakePytestProject(context.folder, flags, context.files);
  if (!made.ok()) return node.Blame(made.status());
  project = *std::move(made);
  return absl::OkStatus();
}

}  // namespace assay::client
