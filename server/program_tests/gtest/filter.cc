#include "server/program_tests/gtest/filter.h"

#include <algorithm>

namespace assay::program_tests {
namespace {

// Names of one length and with one prefix lie together in this order.
std::pair<size_t, std::string_view> OrderOf(std::string_view name) { return {name.size(), name}; }

// How many names are as long as `like`, and start with its first `length` letters.
template <typename Names>
int64_t CountAlike(const Names& sorted, std::string_view like, size_t length) {
  const auto key = [&](std::string_view name) {
    return std::pair(name.size(), name.substr(0, length));
  };
  return std::ssize(std::ranges::equal_range(sorted, key(like), {}, key));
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
  std::ranges::sort(listed_, {}, OrderOf);
}

std::string TestFilter::For(std::span<const std::string> tests) const {
  std::vector<std::string_view> wanted(tests.begin(), tests.end());
  std::ranges::sort(wanted, {}, OrderOf);
  std::string filter;
  for (size_t next = 0; next < wanted.size();) {
    const std::string_view name = wanted[next];
    size_t length = listed_.empty() ? name.size() : 0;
    while (length < name.size() &&
           CountAlike(wanted, name, length) != CountAlike(listed_, name, length))
      ++length;
    // Newer versions look a whole name up in a set.
    if (CountAlike(wanted, name, length) == 1) length = name.size();
    if (next > 0) filter += ':';
    filter += AsPattern(name.substr(0, length)) + std::string(name.size() - length, '?');
    next += CountAlike(wanted, name, length);
  }
  return filter;
}

}  // namespace assay::program_tests
