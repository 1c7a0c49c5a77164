#include "server/host/python/environments.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "fmt/ranges.h"
#include "nlohmann/json.hpp"
#include "server/host/spawn/environment.h"

namespace assay::host {
namespace {

namespace fs = std::filesystem;

fs::file_time_type StampOf(const fs::path& folder) {
  std::error_code ignored;
  return fs::last_write_time(folder, ignored);
}

bool IsCurrent(const PythonEnvironment& environment) {
  return std::ranges::all_of(
      environment.stamps, [](const auto& stamp) { return StampOf(stamp.first) == stamp.second; });
}

// A virtual environment is known by the path of its program, so links are not followed.
fs::path ProgramOf(const std::string& path) {
  if (path.find('/') == std::string::npos) return FindProgram(path);
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? fs::path(path) / "bin/python3" : fs::path(path);
}

PythonEnvironment FromDescription(const nlohmann::json& described, std::string label) {
  PythonEnvironment environment = {.label = std::move(label),
                                   .key = "",
                                   .program = described.at("program"),
                                   .version = described.at("version"),
                                   .packages = described.at("packages"),
                                   .with_cuda = described.at("with_cuda"),
                                   .folders = {},
                                   .stamps = {}};
  Sha256 key;
  key.Update(environment.label).Update(described.dump());
  for (const std::string prefix : described.at("prefixes")) {
    if (prefix != "/") environment.folders.emplace_back(prefix);
  }
  for (const std::string folder : described.at("path")) {
    environment.folders.emplace_back(folder);
    const fs::file_time_type stamp = environment.stamps[folder] = StampOf(folder);
    key.Update(std::to_string(stamp.time_since_epoch().count()));
  }
  environment.folders.emplace_back(environment.program);
  environment.key = key.Finish();
  return environment;
}

}  // namespace

void PythonEnvironment::Record(v1::Environment& record) const {
  record.set_python(Printable(version));
  for (const auto& [name, installed] : packages) {
    (*record.mutable_python_packages())[Printable(name)] = Printable(installed);
  }
}

fs::path PythonScripts(const HostOptions& options) { return options.prefix / "lib/assay/python"; }

absl::StatusOr<NamedPython> PythonEnvironments::Choose(const std::string& wanted) const {
  const std::vector<NamedPython>& offered = options_.pythons;
  const auto named = std::ranges::find(offered, wanted, &NamedPython::name);
  if (named != offered.end()) return *named;
  if (wanted.empty() && !offered.empty()) return offered.front();
  if (options_.takes_any_python) {
    const std::string path = wanted.empty() ? "python3" : wanted;
    const std::string program = ProgramOf(path);
    if (program.empty())
      return InvalidArgument("there is no {} on PATH; name one with --python", path);
    return NamedPython{program, program};
  }
  if (offered.empty()) {
    return FailedPrecondition(
        "this daemon offers no Python. Its operator can pass --python NAME=PATH to assayd");
  }
  std::vector<std::string_view> names;
  std::ranges::transform(offered, std::back_inserter(names), &NamedPython::name);
  return InvalidArgument("this daemon has no Python environment '{}'; it has {}", Printable(wanted),
                         fmt::join(names, ", "));
}

absl::StatusOr<std::shared_ptr<const PythonEnvironment>> PythonEnvironments::Describe(
    const NamedPython& python, const std::stop_token& stop) {
  {
    const std::lock_guard lock(mutex_);
    const auto known = known_.find(python.name);
    if (known != known_.end() && IsCurrent(*known->second)) return known->second;
  }
  ASSAY_ASSIGN_OR_RETURN(PythonEnvironment environment, Ask(python, stop));
  const std::lock_guard lock(mutex_);
  return known_[python.name] = std::make_shared<const PythonEnvironment>(std::move(environment));
}

// Outside the sandbox, which cannot be made before this is known. Nothing uploaded takes part.
absl::StatusOr<PythonEnvironment> PythonEnvironments::Ask(const NamedPython& python,
                                                          const std::stop_token& stop) const {
  const std::string label = fmt::format("'{}'", Printable(python.name));
  const auto broken = [&](std::string_view why) {
    // Whoever named it has to mend it.
    return absl::Status(options_.takes_any_python ? absl::StatusCode::kInvalidArgument
                                                  : absl::StatusCode::kFailedPrecondition,
                        fmt::format("the Python environment {} does not run: {}", label, why));
  };
  const auto process = spawner_.Start(
      {.command = {.argv = {ProgramOf(python.path), PythonScripts(options_) / "describe.py"}}});
  if (!process.ok()) return broken(Message(process.status()));
  absl::StatusOr<Completion> done = Complete(**process, Seconds(120), 1 << 20, stop);
  if (absl::IsCancelled(done.status())) return done.status();
  if (!done.ok()) return broken("it " + Message(done.status()));
  absl::StripAsciiWhitespace(&done->output);
  const std::string last_line = done->output.substr(done->output.rfind('\n') + 1);
  if (!done->exit.ok())
    return broken(last_line.empty() ? "it " + done->exit.Text() : Printable(last_line));
  try {
    return FromDescription(nlohmann::json::parse(last_line), label);
  } catch (const nlohmann::json::exception&) {
    return broken("it is not Python");
  }
}

}  // namespace assay::host
