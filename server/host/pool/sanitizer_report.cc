#include "server/host/pool/sanitizer_report.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/text.h"

namespace assay::host {
namespace {

constexpr size_t kLongestLine = 4096;
constexpr size_t kLongestMark = 64;

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

// What follows `prefix` where `mark` does. A prefix may come after a kernel's unfinished line.
std::string_view After(std::string_view line, std::string_view prefix, std::string_view mark = "") {
  const size_t at = line.find(std::string(prefix).append(mark));
  return at == std::string_view::npos ? "" : line.substr(at + prefix.size());
}

void KeepFirst(std::string_view text, std::string& kept) {
  if (kept.empty()) kept = text;
}

}  // namespace

void SanitizerWatch::operator()(std::string_view bytes) {
  for (const char byte : bytes) {
    if (byte != '\n') line_ += byte;
    if (byte != '\n' && line_.size() < kLongestLine) continue;
    ReadLine();
    // The start of a report may lie across the cut in a long line.
    line_.erase(0, byte == '\n' ? line_.size() : kLongestLine - kLongestMark);
  }
}

void SanitizerWatch::ReadLine() {
  std::string& finding = reports_.finding;
  KeepFirst(After(line_, ": ", "runtime error: "), finding);
  KeepFirst(After(line_, "ERROR: ", "AddressSanitizer"), finding);
  // The summary names the source line, which the first line of its report does not.
  const std::string_view summary = After(line_, "SUMMARY: ", "AddressSanitizer");
  if (!summary.empty() && !finding.starts_with("runtime error: ")) finding = summary;
  // A line that ends as it starts is a program's own banner.
  const std::string_view text = After(line_, "========= ");
  if (!text.empty() && !text.ends_with("===")) ReadComputeSanitizerLine(text);
}

void SanitizerWatch::ReadComputeSanitizerLine(std::string_view text) {
  const std::string heading = std::exchange(heading_, "");
  if (StartsWithAny(text, {"Internal Sanitizer", "Internal error", "Error: Device not supported",
                           "Error: Failed to initialize", "Warning: Detected overflow"})) {
    reports_.checked.Update(
        Unavailable("compute-sanitizer could not check it: {}", Printable(text)));
  } else if (StartsWithAny(text, {"Warning: ", "WARNING: "})) {
    KeepFirst(text, reports_.warning);
  } else if (StartsWithAny(text, {"Invalid ", "Potential invalid", "Malloc/Free", "Out-of-range",
                                  "Misaligned", "Stack overflow", "Tensor Memory", "Uninitialized ",
                                  "Barrier error", "Warpgroup MMA", "Error: Race reported",
                                  "ERROR: Race reported", "Deadlock detected"})) {
    KeepFirst(text, reports_.finding);
  } else if (StartsWithAny(text, {"    at ", "    and ", "    by thread"})) {
    // A kind of report that a later version adds shows itself by naming a place in GPU code.
    KeepFirst(heading, reports_.finding);
  } else if (!text.starts_with(' ')) {
    heading_ = text;
  }
}

SanitizerReports SanitizerWatch::Take() {
  ReadLine();
  line_.clear();
  heading_.clear();
  return std::exchange(reports_, {});
}

SanitizerReports ReadSanitizerReports(std::string_view output) {
  SanitizerWatch watch;
  watch(output);
  return watch.Take();
}

}  // namespace assay::host
