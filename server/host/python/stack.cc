#include "server/host/python/stack.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"

namespace assay::host {
namespace {

constexpr std::string_view kFrameStart = "  File \"";

bool IsPlumbing(std::string_view line) {
  constexpr std::array kParts = {"/lib/assay/python/", "/_pytest/", "/pluggy/", "<frozen importlib",
                                 "\"<string>\""};
  const auto is_in_line = [&](const char* part) { return line.find(part) != std::string::npos; };
  return line.starts_with("Extension modules: ") ||
         (line.starts_with(kFrameStart) && std::ranges::any_of(kParts, is_in_line));
}

}  // namespace

int PythonStackSignal() { return SIGRTMIN + 1; }

std::string WithoutPlumbing(std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  std::erase_if(lines, IsPlumbing);
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string InnermostFrame(std::string_view text, std::string_view root) {
  const std::string start = fmt::format("{}{}", kFrameStart, root);
  // Other threads come before the one that got the signal.
  const size_t current = text.find("Current thread ");
  const size_t at = text.find(start, current == std::string::npos ? 0 : current);
  if (at == std::string::npos) return "";
  const std::string_view rest = text.substr(at + start.size());
  return absl::StrReplaceAll(std::string(rest.substr(0, rest.find('\n'))),
                             {{"\", line ", ":"}, {" in ", ", in "}});
}

}  // namespace assay::host
