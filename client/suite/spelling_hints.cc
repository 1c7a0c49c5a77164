#include "client/suite/spelling_hints.h"

#include <fmt/ranges.h>

#include "base/text.h"

namespace assay::client {

std::string Quoted(std::string_view word) {
  constexpr size_t kLongestShown = 80;
  return fmt::format("'{}{}'", Printable(word.substr(0, kLongestShown)),
                     word.size() > kLongestShown ? "..." : "");
}

absl::Status UnknownWord(std::string_view what, std::string_view word,
                         std::span<const std::string_view> known) {
  constexpr size_t kMostListed = 12;
  std::string message = fmt::format("unknown {} {}{}", what, Quoted(word), DidYouMean(word, known));
  // A long list is worth its space only when there is no better hint.
  if (!known.empty() && (known.size() <= kMostListed || Nearest(word, known).empty())) {
    message += Printable(fmt::format(" (known: {})", fmt::join(known, ", ")));
  }
  return InvalidArgument("{}", message);
}

}  // namespace assay::client
