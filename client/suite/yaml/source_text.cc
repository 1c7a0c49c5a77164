#include "client/suite/yaml/source_text.h"

#include <absl/strings/ascii.h>
#include <yaml-cpp/exceptions.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "client/suite/spelling_hints.h"

namespace assay::client {
namespace {

// yaml-cpp decodes the file, so the repairs here must work on its bytes. They concern only ASCII
// letters, each of which has a NUL beside it in UTF-16.
struct Letters {
  explicit Letters(std::string_view bytes) {
    const size_t nul = bytes.find('\0');
    width = nul == std::string_view::npos ? 1 : 2;
    place = width == 1 ? 0 : 1 - nul % 2;
    for (size_t at = 0; at + width <= bytes.size(); at += width) {
      const char letter = bytes[at + place];
      const bool plain = width == 1 || (bytes[at + 1 - place] == 0 && absl::ascii_isascii(letter));
      text += plain ? letter : '?';
    }
  }

  std::string ToBytes(std::string_view letters) const {
    std::string bytes(letters.size() * width, '\0');
    for (size_t i = 0; i < letters.size(); ++i) bytes[i * width + place] = letters[i];
    return bytes;
  }

  size_t width;
  size_t place;
  std::string text;
};

bool IsJson(std::string_view letters) {
  const size_t first =
      letters.find_first_not_of("?\xef\xbb\xbf \t\r\n");  // Also a byte order mark.
  return first != std::string_view::npos && letters[first] == '{';
}

// The number in the "\uXXXX" that `text` starts with, or 0.
uint32_t EscapedUnit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(&text[2], &text[2] + 4, unit, 16);
  return unit;
}

// JSON escapes an emoji as two surrogates, and YAML as one number. Empty if `json` does not start
// with such a pair.
std::string JoinSurrogates(std::string_view json) {
  const uint32_t high = EscapedUnit(json) - 0xd800;
  const uint32_t low = high < 0x400 ? EscapedUnit(json.substr(6)) - 0xdc00 : high;
  return low < 0x400 ? fmt::format("\\U{:08x}", 0x10000 + (high << 10) + low) : "";
}

std::string_view LikelyCause(std::string_view line, bool in_json) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  const size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
  if (has("\xc2\xa0")) return "the line has a no-break space (U+00A0)";
  if (line.starts_with("```")) return "remove the Markdown fence";
  if (line.substr(indent).starts_with("//")) return "a comment starts with '#'";
  if (in_json) return "";
  if (line.find('\t') < indent) return "indent with spaces, not tabs";
  if (has(":[") || has(":{")) return "a colon needs a space after it";
  return "";
}

}  // namespace

std::string RepairSource(std::string_view bytes) {
  Letters letters(bytes);
  // Before a final newline, yaml-cpp lets an unclosed quote swallow the rest of the file.
  absl::StripTrailingAsciiWhitespace(&letters.text);
  const bool is_json = IsJson(letters.text);
  std::string repaired;
  for (size_t at = 0, length = 0; at < letters.text.size(); at += length) {
    const std::string_view rest = std::string_view(letters.text).substr(at);
    if (rest[0] == '\r') {
      length = rest.starts_with("\r\n") ? 2 : 1;
      repaired += letters.ToBytes("\n");
    } else if (const std::string joined = is_json ? JoinSurrogates(rest) : ""; !joined.empty()) {
      length = 12;
      repaired += letters.ToBytes(joined);
    } else {
      length = rest.starts_with("\\\\") ? 2 : 1;
      repaired += bytes.substr(at * letters.width, length * letters.width);
    }
  }
  return repaired;
}

std::string ExplainSyntaxError(std::string_view bytes, int line, std::string_view message) {
  if (message == YAML::ErrorMsg::EOF_IN_SCALAR)
    return "the file ends inside a quote that is never closed";
  const Letters letters(bytes);
  std::string_view text = letters.text;
  const bool in_json = IsJson(text);
  std::string_view previous;
  for (; line > 0 && text.find('\n') != std::string_view::npos; --line) {
    previous = text.substr(0, text.find('\n'));
    text.remove_prefix(previous.size() + 1);
  }
  text = text.substr(0, text.find('\n'));
  // The parser often stumbles one line after the mistake.
  for (const std::string_view suspect : {text, previous}) {
    const std::string_view cause = LikelyCause(suspect, in_json);
    if (!cause.empty()) return fmt::format("{}, in {}", cause, Quoted(suspect));
  }
  return fmt::format("{}, in {}", Printable(message), Quoted(text));
}

}  // namespace assay::client
