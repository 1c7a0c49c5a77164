#include "base/text.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <numeric>
#include <vector>

namespace assay {
namespace {

// The length of the printable character that `bytes` starts with, or 0.
size_t PrintableLength(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return (lead >= ' ' && lead != 0x7f) || lead == '\n' || lead == '\t' ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > bytes.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  // Two bytes could start at 0x80, but the characters below 0xa0 are controls.
  constexpr std::array<uint32_t, 3> kLeast = {0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool legal = !surrogate && code != 0xfffe && code != 0xffff && code <= 0x10ffff;
  return legal && code >= kLeast[length - 2] ? length : 0;
}

// Swapping two neighbours is one edit.
size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector edits(from.size() + 1, std::vector<size_t>(to.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    edits[i][0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      edits[i][j] = std::min({replaced, edits[i - 1][j] + 1, edits[i][j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

std::string DigitsOf(std::string word) {
  std::erase_if(word, [](unsigned char letter) { return std::isdigit(letter) == 0; });
  return word;
}

}  // namespace

std::string Printable(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = PrintableLength(bytes);
    if (length == 0) text += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string ShellQuote(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) {
    // A report indents a second line, and a terminal acts on a pasted tab.
    if (letter == '\n' || letter == '\t') {
      quoted += letter == '\n' ? R"('$'\n'')" : R"('$'\t'')";
      continue;
    }
    quoted += letter;
    if (letter == '\'') quoted += "\\''";
  }
  return quoted + "'";
}

std::string BytesText(int64_t bytes) {
  if (bytes < 1024) return Counted(bytes, "byte");
  const int power = (static_cast<int>(std::bit_width(static_cast<uint64_t>(bytes))) - 1) / 10;
  const double scaled = static_cast<double>(bytes) / static_cast<double>(int64_t{1} << 10 * power);
  return fmt::format("{:.1f} {}iB", scaled, "KMGTPE"[power - 1]);
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

std::string Grouped(int64_t number) {
  std::string digits = std::to_string(number);
  const ptrdiff_t first = number < 0 ? 1 : 0;
  for (ptrdiff_t at = std::ssize(digits) - 3; at > first; at -= 3)
    digits.insert(digits.begin() + at, ',');
  return digits;
}

std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr size_t kLongestCompared = 64;
  const std::string typed = absl::AsciiStrToLower(std::string(word.substr(0, kLongestCompared)));
  const std::string digits = DigitsOf(typed);
  std::string_view nearest;
  size_t fewest = SIZE_MAX;
  for (const std::string_view candidate : candidates) {
    // "float8" is another type than "float16", and no slip of the hand.
    const std::string its_digits = DigitsOf(std::string(candidate));
    if (!digits.empty() && !its_digits.empty() &&
        EditDistance(digits, its_digits) > (digits.size() > 1 ? 1 : 0))
      continue;
    const size_t edits = EditDistance(typed, candidate);
    const bool abbreviates = typed.size() >= 3 && candidate.starts_with(typed);
    if ((abbreviates || edits <= std::max<size_t>(typed.size() / 3, 1)) && edits < fewest) {
      nearest = candidate;
      fewest = edits;
    }
  }
  return nearest;
}

std::string DidYouMean(std::string_view word, std::span<const std::string_view> candidates,
                       std::string_view otherwise) {
  const std::string_view nearest = Nearest(word, candidates);
  if (!nearest.empty()) return fmt::format("; did you mean '{}'?", Printable(nearest));
  return otherwise.empty() ? "" : fmt::format("; {}", otherwise);
}

}  // namespace assay
