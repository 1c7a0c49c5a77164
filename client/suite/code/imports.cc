#include "client/suite/code/imports.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace assay::client {
namespace {

bool IsNameByte(char byte) {
  return absl::ascii_isalnum(byte) || byte == '_' || !absl::ascii_isascii(byte);
}

// Names and single marks, of which a line's end is one. Comments and strings are left out.
class PythonTokens {
 public:
  explicit PythonTokens(std::string_view text) : rest_(text) {
    if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
    Next();
  }

  // Empty at the end.
  std::string_view token() const { return token_; }
  bool AtName() const { return !token_.empty() && IsNameByte(token_[0]) && token_ != "import"; }

  bool Skip(std::string_view wanted) {
    if (token_ != wanted) return false;
    Next();
    return true;
  }

  void Next() {
    SkipBlanks();
    size_t length = std::ranges::find_if_not(rest_, IsNameByte) - rest_.begin();
    if (length == 0)
      length = rest_.starts_with('"') || rest_.starts_with('\'') ? StringLength() : 1;
    token_ = rest_.starts_with('\r') ? "\n" : rest_.substr(0, length);
    Drop(length);
  }

 private:
  void Drop(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  void SkipBlanks() {
    while (true) {
      Drop(rest_.find_first_not_of(" \t\f"));
      if (!rest_.starts_with('\\')) break;
      Drop(rest_.starts_with("\\\r\n") ? 3 : 2);
    }
    if (rest_.starts_with('#')) Drop(rest_.find_first_of("\r\n"));
  }

  // One in single quotes ends with its line at the latest, so that a misreading stays there.
  size_t StringLength() const {
    const bool is_long = rest_.starts_with(std::string(3, rest_[0]));
    const std::string_view quotes = rest_.substr(0, is_long ? 3 : 1);
    for (size_t at = quotes.size(); at < rest_.size(); at += rest_[at] == '\\' ? 2 : 1) {
      if (rest_.substr(at).starts_with(quotes)) return at + quotes.size();
      if (!is_long && (rest_[at] == '\n' || rest_[at] == '\r')) return at;
    }
    return rest_.size();
  }

  std::string_view rest_;
  std::string_view token_;
};

void ReadDottedName(PythonTokens& tokens, Import& import) {
  constexpr size_t kMostParts = 64;
  while (tokens.AtName() && import.parts.size() < kMostParts) {
    import.parts.emplace_back(tokens.token());
    tokens.Next();
    if (!tokens.Skip(".")) return;
  }
}

// What follows `import`.
void ReadImported(PythonTokens& tokens, const Import& from, std::vector<Import>& imports) {
  const bool in_parentheses = tokens.Skip("(");
  const auto skip_line_ends = [&] {
    while (in_parentheses && tokens.Skip("\n")) {
    }
  };
  do {
    skip_line_ends();
    if (!tokens.AtName() && tokens.token() != "*") return;
    ReadDottedName(tokens, imports.emplace_back(from));
    if (tokens.Skip("as")) tokens.Next();
    skip_line_ends();
  } while (tokens.Skip(","));
}

}  // namespace

std::vector<Import> ScanImports(std::string_view text) {
  std::vector<Import> imports;
  PythonTokens tokens(text);
  while (!tokens.token().empty()) {
    Import from;
    if (tokens.Skip("from")) {
      while (tokens.Skip(".")) ++from.level;
      ReadDottedName(tokens, from);
    }
    if (tokens.Skip("import")) {
      ReadImported(tokens, from, imports);
    } else {
      tokens.Next();
    }
  }
  return imports;
}

}  // namespace assay::client
