// Text for people, from bytes and numbers.
#ifndef ASSAY_BASE_TEXT_H_
#define ASSAY_BASE_TEXT_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace assay {

// Valid UTF-8 that is safe in a terminal and legal in XML: invalid bytes, and control characters
// other than newline and tab, become `\xNN`.
std::string Printable(std::string_view bytes);

// One word of a POSIX shell command, in quotes only if it needs them.
std::string ShellQuote(std::string_view word);

// Such as "1.5 GiB".
std::string BytesText(int64_t bytes);

// Such as "1 element" or "65,537 elements", for a noun whose plural adds an "s".
std::string Counted(int64_t count, std::string_view noun);

// Such as "65,537".
std::string Grouped(int64_t number);

// The candidate that `word` most likely misspells or abbreviates; empty if none is close.
std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates);

// The end of a message about an unknown word: "; did you mean 'x'?", or else the advice
// `otherwise`.
std::string DidYouMean(std::string_view word, std::span<const std::string_view> candidates,
                       std::string_view otherwise = "");

}  // namespace assay

#endif  // ASSAY_BASE_TEXT_H_
