// Standard output and error, with colour and a status line where they are a terminal.
#ifndef ASSAY_CLIENT_REPORT_TERMINAL_H_
#define ASSAY_CLIENT_REPORT_TERMINAL_H_

#include <string>
#include <string_view>

#include "report/run_results.h"

namespace assay::client {

// All of these are safe to call from several threads.

// Numbered as in ANSI escapes.
enum class Style : uint8_t { kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kYellow = 33 };
// `text` itself, unless standard output shows colour.
std::string Styled(Style style, std::string_view text);

// To standard output. The caller has made the text printable.
void Print(std::string_view text);
// "assay: MESSAGE", to standard error.
void PrintNotice(std::string_view message);

// Draws a bar on a terminal. Elsewhere it prints a plain line when the place in the queue changes,
// and every 10 s.
void ShowProgress(const Progress& progress);
// Takes the bar away, and flushes standard output.
void EndProgress();

// An error if some of what was printed has been lost.
absl::Status FinishOutput();

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_TERMINAL_H_
