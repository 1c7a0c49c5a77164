#include "server/program_tests/gtest/filter.h"

#include <algorithm>

namespace assay::program_tests {
namespace {

template <typename Names>
int64_t CountWithPrefix(const Names& sorted, std::string_view prefix) {
  const auto start = [&](std::string_view name) { return name.substr(0, prefix.size()); };
  return std::ssize(std::ranges::equal_range(sorted, prefix, {}, start));
}

// A filter cannot quote these characters, so they become wildcards. Any other test that then
// matches is ignored.
std::string AsPattern(std::string_view text) {
  std::string pattern(text);
  std::ranges::replace_if(pattern, [](char c) { return c == ':' || c == '-' || c == '*'; }, '?');
  return pattern;
}

}  // namespace

TestFilter::TestFilter(std::vector<std::string> listed) : listed_(std::move(listed)) {
  std::ranges::sort(listed_);
}

std::string TestFilter::For(std::span<const std::string> tests) const {
  std::vector<std::string_view> wanted(tests.begin(), tests.end());
  std::ranges::sort(wanted);
  std::string filter;
  for (size_t next = 0; next < wanted.size();) {
    const std::string_view name = wanted[next];
    const auto picks_others = [&](size_t length) {
      return CountWithPrefix(wanted, name.substr(0, length)) !=
             CountWithPrefix(listed_, name.substr(0, length));
    };
    size_t length = 1;
    while (length <= name.size() && picks_others(length)) ++length;
    const int64_t covered =
        length > name.size() ? 1 : CountWithPrefix(wanted, name.substr(0, length));
    if (next > 0) filter += ':';
    filter += covered > 1 ? AsPattern(name.substr(0, length)) + "*" : AsPattern(name);
    next += covered;
  }
  return filter;
}

}  // namespace assay::program_tests
