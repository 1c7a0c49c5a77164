#include "server/program_tests/pytest/file_share.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "proto/names.h"
#include "server/workload/selection.h"

namespace assay::program_tests::pytest {
namespace {

namespace fs = std::filesystem;

// The uploaded files in and below the project's `paths`.
std::vector<std::string> FilesToSearch(const v1::PytestProject& project) {
  std::set<fs::path> named;
  for (const std::string& path : project.paths()) {
    const fs::path whole =
        fs::path("/") / project.working_folder() / path.substr(0, path.find("::"));
    named.insert((whole / "").lexically_normal().parent_path());
  }
  std::vector<std::string> files;
  for (const v1::File& file : project.files()) {
    fs::path above = "/" / fs::path(file.path());
    while (!named.contains(above) && above.has_relative_path()) above = above.parent_path();
    if (named.empty() || named.contains(above)) files.push_back(file.path());
  }
  return files;
}

}  // namespace

FileShare::FileShare(const v1::JobSpec& spec, const v1::Test& test) {
  const v1::RunOptions& options = spec.options();
  if (!options.has_shard()) return;
  int projects = 0;
  for (const v1::Suite& suite : spec.suites()) {
    for (const v1::Test& other : suite.tests()) {
      if (&other == &test) first_part_ = projects;
      projects += other.has_pytest() ? 1 : 0;
    }
  }
  const auto& timed = test.pytest().file_seconds();
  std::map<std::string, double> alike;
  std::map<std::string, double> seconds;
  double total = 0;
  for (const std::string& file : FilesToSearch(test.pytest())) {
    if (IsNamedLikeATest(file)) alike[file] = 1;
    if (timed.contains(file)) total += seconds[file] = timed.at(file);
  }
  const double mean = seconds.empty() ? 1 : total / static_cast<double>(seconds.size());
  for (const auto& [file, one] : alike) seconds.emplace(file, mean);

  int users_parts = options.shard().count();
  for (const v1::Shard& share : options.host_shares()) users_parts /= share.count();
  AddSplit((options.shard().index() - 1) % users_parts, users_parts, alike);
  for (const v1::Shard& share : options.host_shares()) {
    AddSplit(share.index() - 1, share.count(), seconds);
  }
}

void FileShare::AddSplit(int own_part, int parts, const std::map<std::string, double>& seconds) {
  if (parts == 1) return;
  // Even a file that took no time has to be collected.
  constexpr double kLeastSeconds = 1e-3;
  std::vector<std::pair<double, std::string>> longest_first;
  for (const auto& [file, time] : seconds) {
    if (Has(file)) longest_first.emplace_back(-std::max(time, kLeastSeconds), file);
  }
  std::ranges::sort(longest_first);
  std::set<std::pair<double, int>> loads;
  for (int part = 0; part < std::min<int64_t>(parts, std::ssize(longest_first)); ++part) {
    loads.emplace(0, part);
  }
  Split split = {own_part, parts};
  for (const auto& [negated_time, file] : longest_first) {
    const auto [load, part] = loads.extract(loads.begin()).value();
    loads.emplace(load - negated_time, part);
    split.part_of[file] = (part + first_part_) % parts;
  }
  splits_.push_back(std::move(split));
}

bool FileShare::Has(const std::string& file) const {
  uint64_t depth = 0;
  return std::ranges::all_of(splits_, [&](const Split& split) {
    const uint64_t hash = Mix(depth++, file);
    const auto dealt = split.part_of.find(file);
    if (dealt != split.part_of.end()) return dealt->second == split.own_part;
    return std::cmp_equal(hash % split.parts, split.own_part);
  });
}

std::vector<std::string> FileShare::OthersFiles() const {
  std::vector<std::string> files;
  for (const Split& split : splits_) {
    for (const auto& [file, part] : split.part_of) {
      if (part != split.own_part) files.push_back(file);
    }
  }
  return files;
}

}  // namespace assay::program_tests::pytest
