#include "server/daemon/access/authenticator.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "base/fd.h"
#include "base/sha256.h"
#include "base/text.h"

namespace assay::daemon {
namespace {

bool IsPlainWord(const std::string& word) { return std::ranges::all_of(word, absl::ascii_isgraph); }

}  // namespace

absl::StatusOr<std::unique_ptr<Authenticator>> Authenticator::Make(AccessOptions options) {
  std::unique_ptr<Authenticator> authenticator(new Authenticator(std::move(options)));
  ASSAY_RETURN_IF_ERROR(authenticator->Reload().status());
  return authenticator;
}

absl::StatusOr<Caller> Authenticator::Identify(std::optional<std::string_view> authorization,
                                               std::string_view certified_name) const {
  if (!options_.Authenticates()) return Caller{.owner = "local", .admin = true};
  Caller caller;
  if (authorization && options_.UsesTokens()) {
    ASSAY_ASSIGN_OR_RETURN(caller, FindToken(*authorization));
  } else if (!certified_name.empty() && !options_.client_ca.empty()) {
    caller.owner = Printable(certified_name);
  } else {
    return Unauthenticated(
        "this daemon needs {}{}{}", options_.UsesTokens() ? "a bearer token" : "",
        options_.UsesTokens() && !options_.client_ca.empty() ? " or " : "",
        options_.client_ca.empty() ? "" : "a client certificate with a common name");
  }
  caller.admin |= std::ranges::count(options_.admins, caller.owner) > 0;
  return caller;
}

absl::StatusOr<Caller> Authenticator::FindToken(std::string_view authorization) const {
  const std::vector<std::string> words =
      absl::StrSplit(std::string(authorization), ' ', absl::SkipEmpty());
  if (words.size() != 2 || absl::AsciiStrToLower(words[0]) != "bearer") {
    return Unauthenticated("the authorization metadata must be 'Bearer TOKEN'");
  }
  // Every stored digest is compared, so the time taken does not reveal how near a guess is.
  const std::string digest = Sha256().Update(words[1]).Finish();
  const std::lock_guard lock(mutex_);
  const Token* match = nullptr;
  for (const Token& token : tokens_) {
    if (CRYPTO_memcmp(token.digest.data(), digest.data(), digest.size()) == 0) match = &token;
  }
  if (match == nullptr) return Unauthenticated("this daemon does not know that token");
  return match->caller;
}

absl::StatusOr<bool> Authenticator::Reload() {
  if (!options_.UsesTokens()) return false;
  std::string text;
  if (!options_.token_file.empty()) {
    ASSAY_ASSIGN_OR_RETURN(text, ReadFile(options_.token_file, 16 << 20));
  }
  std::string digest = Sha256().Update(text).Finish();
  if (digest == file_digest_) return false;
  std::vector<Token> tokens;
  ASSAY_RETURN_IF_ERROR(Parse("ASSAYD_TOKENS", options_.tokens, tokens));
  ASSAY_RETURN_IF_ERROR(Parse(options_.token_file, text, tokens));
  file_digest_ = std::move(digest);
  const std::lock_guard lock(mutex_);
  tokens_ = std::move(tokens);
  return true;
}

absl::Status Authenticator::Parse(const std::string& source, const std::string& text,
                                  std::vector<Token>& tokens) {
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line[0] == '#') continue;
    for (const absl::string_view entry : absl::StrSplit(line, ',', absl::SkipWhitespace())) {
      const std::vector<std::string> words =
          absl::StrSplit(entry, absl::ByAnyChar(" \t"), absl::SkipEmpty());
      const bool admin = words.size() == 3 && words[2] == "admin";
      if ((words.size() != 2 && !admin) || !std::ranges::all_of(words, IsPlainWord)) {
        return InvalidArgument("{}:{}: expected 'OWNER TOKEN' or 'OWNER TOKEN admin', in ASCII",
                               source, number);
      }
      std::string digest = Sha256().Update(words[1]).Finish();
      if (std::ranges::count(tokens, digest, &Token::digest) > 0) {
        return InvalidArgument("{}:{}: this token is given twice", source, number);
      }
      tokens.push_back({std::move(digest), {words[0], admin}});
    }
  }
  return absl::OkStatus();
}

}  // namespace assay::daemon
