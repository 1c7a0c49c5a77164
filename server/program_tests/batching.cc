#include "server/program_tests/batching.h"

#include <algorithm>
#include <map>

namespace assay::program_tests {
namespace {

using Parts = std::vector<std::vector<std::string>>;

// A framework may interleave the tests of files, to share a fixture.
Parts CutBetweenFiles(const Program& program, const std::vector<std::string>& tests,
                      size_t most_tests) {
  std::map<std::string_view, size_t> sizes;
  for (const std::string& test : tests) ++sizes[program.FileOf(test)];
  Parts parts;
  std::map<std::string_view, size_t> part_of;
  size_t in_last_part = 0;
  for (const std::string& test : tests) {
    const std::string_view file = program.FileOf(test);
    if (!part_of.contains(file)) {
      if (parts.empty() || in_last_part + sizes[file] > most_tests) {
        parts.emplace_back();
        in_last_part = 0;
      }
      in_last_part += sizes[file];
      part_of[file] = parts.size() - 1;
    }
    parts[part_of[file]].push_back(test);
  }
  return parts;
}

}  // namespace

Parts CutIntoProcesses(const Program& program, const std::vector<std::string>& tests,
                       size_t most_tests) {
  const ProgramTraits traits = program.Traits();
  if (traits.goes_by_file && most_tests > 1) {
    return CutBetweenFiles(program, tests, traits.needs_one_process ? tests.size() : most_tests);
  }
  Parts parts;
  for (std::span<const std::string> rest = tests; !rest.empty();) {
    size_t count = std::min(most_tests, rest.size());
    while (count > 1 && !program.FitOneProcess(rest.first(count))) count /= 2;
    parts.emplace_back(rest.begin(), rest.begin() + static_cast<ptrdiff_t>(count));
    rest = rest.subspan(count);
  }
  return parts;
}

}  // namespace assay::program_tests
