#include "client/suite/code/source_tree.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "client/suite/code/includes.h"
#include "client/suite/files/paths.h"

namespace assay::client {
namespace {

namespace fs = std::filesystem;

// Each file or folder has two paths. On the host there are no links, so "a/.." is always the folder
// that holds "a". On this machine "a" may be a link that leads elsewhere.
struct TreePlace {
  fs::path in_tree;  // Absolute and normal.
  fs::path on_disk;
};

class HeaderSearch {
 public:
  HeaderSearch(const std::vector<TreePlace>& sources, const std::vector<TreePlace>& include_dirs,
               const std::vector<std::string>& defines)
      : include_dirs_(include_dirs), root_(sources.front().in_tree.parent_path()) {
    for (const TreePlace& source : sources) Enqueue(source);
    for (const TreePlace& folder : include_dirs) Cover(folder.in_tree);
    for (const std::string& define : defines) {
      const size_t equals = define.find('=');
      if (const auto header = ParseHeaderName(std::string_view(define).substr(equals + 1))) {
        macros_.emplace(define.substr(0, equals), *header);
      }
    }
  }

  absl::Status Run() {
    constexpr int64_t kMostFiles = 20'000;  // Links to folders can make a tree endless.
    constexpr int64_t kLongestSource = int64_t{1} << 30;
    while (!queue_.empty()) {
      const TreePlace file = std::move(queue_.front());
      queue_.pop_front();
      if (std::ssize(found_) > kMostFiles) {
        return ResourceExhausted("the kernel includes more than {}", Counted(kMostFiles, "header"));
      }
      ASSAY_ASSIGN_OR_RETURN(const std::string text, ReadFile(file.on_disk, kLongestSource));
      Includes includes = ScanIncludes(text);
      const TreePlace folder = {file.in_tree.parent_path(), RealPath(file.on_disk.parent_path())};
      for (const HeaderName& header : includes.headers) Resolve(header, folder);
      macros_.merge(includes.macros);
      for (const std::string& macro : includes.computed) computed_.emplace_back(macro, folder);
      if (queue_.empty()) ResolveComputed();
    }
    return absl::OkStatus();
  }

  const fs::path& root() const { return root_; }
  // From the path in the tree to the one on disk.
  const std::map<fs::path, fs::path>& found() const { return found_; }

 private:
  void Cover(const fs::path& folder) { root_ = Covering(root_, folder); }

  void Enqueue(const TreePlace& file) {
    Cover(file.in_tree.parent_path());
    if (found_.emplace(file.in_tree, file.on_disk).second) queue_.push_back(file);
  }

  bool TryFolder(const TreePlace& folder, const fs::path& name) {
    if (!IsFile(folder.on_disk / name)) return false;
    // "../src/x.h" from src/ needs the folder above src/ too.
    fs::path walked = folder.in_tree;
    for (const fs::path& part : name.parent_path()) Cover(walked = AbsoluteNormal(walked / part));
    Enqueue({walked / name.filename(), folder.on_disk / name});
    return true;
  }

  // A header that is not found is ignored: it is the system's, or under an #if that is false.
  void Resolve(const HeaderName& header, const TreePlace& folder) {
    if (header.path.starts_with('/')) return;
    if (header.quoted && TryFolder(folder, header.path)) return;
    // Every match is sent, because the first may go on to the next with `#include_next`.
    for (const TreePlace& include_dir : include_dirs_) TryFolder(include_dir, header.path);
  }

  void ResolveComputed() {
    for (const auto& [macro, folder] : computed_) {
      const auto [first, last] = macros_.equal_range(macro);
      for (auto defined = first; defined != last; ++defined) Resolve(defined->second, folder);
    }
  }

  const std::vector<TreePlace>& include_dirs_;
  fs::path root_;
  std::map<fs::path, fs::path> found_;
  std::deque<TreePlace> queue_;
  std::multimap<std::string, HeaderName> macros_;
  std::vector<std::pair<std::string, TreePlace>> computed_;
};

}  // namespace

absl::Status AddSourceTree(const fs::path& base, const KernelFlags& kernel, LocalFiles& files,
                           v1::KernelCode& code) {
  std::vector<TreePlace> sources;
  std::set<fs::path> source_paths;
  for (const std::string& name : kernel.files) {
    ASSAY_RETURN_IF_ERROR(files.Add(base / name).status());
    if (!source_paths.insert(AbsoluteNormal(base / name)).second) continue;
    sources.push_back({AbsoluteNormal(base / name), fs::path(".") / base / name});
  }
  std::vector<TreePlace> include_dirs;
  for (const std::string& name : kernel.include_dirs) {
    if (!IsFolder(base / name))
      return NotFound("{}: no such include folder", (base / name).string());
    include_dirs.push_back({AbsoluteNormal(base / name), base / name});
  }
  HeaderSearch search(sources, include_dirs, kernel.defines);
  ASSAY_RETURN_IF_ERROR(search.Run());

  const fs::path& root = search.root();
  for (const auto& [in_tree, on_disk] : sources) {
    ASSAY_ASSIGN_OR_RETURN(*code.add_sources(),
                           files.AddAs(on_disk, in_tree.lexically_relative(root)));
  }
  for (const auto& [in_tree, on_disk] : search.found()) {
    if (source_paths.contains(in_tree)) continue;
    ASSAY_ASSIGN_OR_RETURN(*code.add_headers(),
                           files.AddAs(on_disk, in_tree.lexically_relative(root)));
  }
  for (const TreePlace& folder : include_dirs) {
    code.add_include_dirs(Printable(folder.in_tree.lexically_relative(root).string()));
  }
  code.set_root(Printable(RootAsCalled(root, base / kernel.files.front())));
  return absl::OkStatus();
}

}  // namespace assay::client
