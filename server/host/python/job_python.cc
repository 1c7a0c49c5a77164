#include "server/host/python/job_python.h"

#include <functional>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "nlohmann/json.hpp"
#include "server/host/compile/kernel_code.h"
#include "server/host/python/stack.h"

namespace assay::host {
namespace {

// As `Source` in runner/python/assay_runner/loading.py.
std::string SettingsOf(const v1::KernelCode& code, const std::filesystem::path& root) {
  std::vector<std::string> folders;
  for (const std::string& folder : code.include_dirs())
    folders.push_back(folder == "." ? root : root / folder);
  if (folders.empty()) folders.push_back(root);
  const nlohmann::json settings = {{"root", root.string()},
                                   {"file", (root / code.sources(0).path()).string()},
                                   {"folders", folders}};
  return settings.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Gives paths as the user knows them, and takes the runner's own frames out of a crash's traceback.
void Reword(const std::string& root, const std::string& users_root, Observation& observation) {
  wire::Reply& reply = observation.reply;
  for (std::string* text : {&observation.output, reply.mutable_message(),
                            reply.mutable_load_error(), reply.mutable_capture_error()}) {
    absl::StrReplaceAll({{root, users_root}}, text);
  }
  if (reply.has_crash()) observation.output = WithoutPlumbing(observation.output);
}

}  // namespace

JobPython::~JobPython() {
  for (const auto& [code, tree] : trees_) pool_.Forget(tree.setup.key);
}

absl::StatusOr<RunnerSetup> JobPython::Add(const v1::KernelCode& code, bool is_judge) {
  v1::KernelCode module = code;
  module.clear_entry();
  module.clear_device();
  std::pair key(module.SerializeAsString(), is_judge);
  auto found = trees_.find(key);
  if (found == trees_.end()) {
    ASSAY_ASSIGN_OR_RETURN(module, WithSharedHeaders(std::move(module), job_.spec));
    ASSAY_ASSIGN_OR_RETURN(Tree tree, Plant(module));
    found = trees_.emplace(std::move(key), std::move(tree)).first;
  }
  return found->second.setup;
}

absl::StatusOr<JobPython::Tree> JobPython::Plant(const v1::KernelCode& code) const {
  ASSAY_ASSIGN_OR_RETURN(auto folder, ScratchFolder::Create(servers_.SourcesOf(job_.owner)));
  const std::filesystem::path root = folder->path();
  for (const auto* files : {&code.sources(), &code.headers()}) {
    for (const v1::File& file : *files) {
      ASSAY_ASSIGN_OR_RETURN(const std::string stored, job_.files.Path(file.digest()));
      ASSAY_RETURN_IF_ERROR(PlaceFile(stored, root / file.path(), /*may_link=*/false));
    }
  }
  const auto fork = [&servers = servers_, settings = SettingsOf(code, root),
                     kind = ForkServers::Kind{job_.owner, environment_, code.framework()}](
                        const GpuAccess* gpu, std::vector<int> fds, const std::stop_token& stop) {
    return servers.Fork(kind, gpu, settings, std::move(fds), stop);
  };
  return Tree{std::move(folder),
              {.key = root,
               .start = fork,
               .reword = std::bind_front(Reword, root.string() + "/", UsersPath(code, "")),
               // Importing may compile an extension.
               .load_time = Seconds(limits_.max_compile_seconds),
               // Frameworks keep caches of their own.
               .most_kept_bytes = std::max<int64_t>(limits_.max_process_memory_bytes / 8, 1)}};
}

std::string JobPython::WhyNoCuda(const v1::KernelCode& code) const {
  if (environment_->with_cuda.contains(code.framework())) return "";
  return fmt::format("the Python environment {} has no {} with CUDA", environment_->label,
                     code.framework());
}

}  // namespace assay::host
