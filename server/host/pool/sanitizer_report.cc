#include "server/host/pool/sanitizer_report.h"

#include <initializer_list>

#include "base/text.h"

namespace assay::host {
namespace {

// The rest of the line from the first of `marks` that follows `prefix`.
std::string_view LineFrom(std::string_view output, std::string_view prefix,
                          std::initializer_list<std::string_view> marks) {
  constexpr size_t kLongestLine = 4096;
  for (size_t at = output.find(prefix); at != std::string_view::npos;
       at = output.find(prefix, at + 1)) {
    const std::string_view rest = output.substr(at + prefix.size(), kLongestLine);
    for (const std::string_view mark : marks) {
      if (rest.starts_with(mark)) return rest.substr(0, rest.find('\n'));
    }
  }
  return "";
}

constexpr std::string_view kComputeSanitizer = "========= ";

}  // namespace

std::string_view SanitizerFinding(std::string_view output) {
  for (const std::string_view line :
       {LineFrom(output, ": ", {"runtime error: "}),
        LineFrom(output, "SUMMARY: ", {"AddressSanitizer"}),
        LineFrom(output, "ERROR: ", {"AddressSanitizer"}),
        LineFrom(output, kComputeSanitizer,
                 {"Invalid ", "Malloc/Free", "Out-of-range", "Misaligned", "Tensor Memory",
                  "Uninitialized ", "Barrier error", "Error: Race reported", "ERROR: Race reported",
                  "Deadlock detected"})}) {
    if (!line.empty()) return line;
  }
  return "";
}

absl::Status CheckSanitizerWorked(std::string_view output) {
  const std::string_view line =
      LineFrom(output, kComputeSanitizer,
               {"Internal Sanitizer", "Error: Device not supported", "Error: Failed to initialize",
                "Warning: Detected overflow"});
  if (line.empty()) return absl::OkStatus();
  return Unavailable("compute-sanitizer could not check it: {}", Printable(line));
}

}  // namespace assay::host
