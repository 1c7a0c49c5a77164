#include "client/report/diff.h"

#include <fmt/ranges.h>

#include <map>
#include <set>
#include <vector>

#include "base/text.h"
#include "proto/names.h"
#include "proto/verdicts.h"
#include "report/environment.h"
#include "report/format.h"

namespace assay::client {
namespace {

using Cases = std::map<std::string_view, const v1::CaseResult*>;

// If several hosts ran a case, it counts as failed if it failed on any of them.
Cases CasesByName(const v1::Report& report) {
  Cases cases;
  for (const v1::CaseResult& result : report.results()) {
    const v1::CaseResult*& kept = cases[result.name()];
    if (kept == nullptr || CountsAsFailed(result.verdict())) kept = &result;
  }
  return cases;
}

std::string FieldsText(const v1::Report& a, const v1::Report& b) {
  std::vector<std::string> labels;
  std::map<std::string, std::array<std::set<std::string>, 2>> values;
  for (const int side : {0, 1}) {
    for (const v1::Job& job : (side == 0 ? a : b).jobs()) {
      auto rows = EnvironmentRows(job.environment(), Packages::kAll);
      rows.emplace_back("seed", std::to_string(job.seed()));
      for (const auto& [label, value] : rows) {
        if (!values.contains(label)) labels.push_back(label);
        values[label][side].insert(value.empty() ? "none" : value);
      }
    }
  }
  Table table;
  for (const std::string& label : labels) {
    const auto& [in_a, in_b] = values[label];
    if (in_a == in_b) continue;
    // Only one side may have a package.
    const auto text = [](const std::set<std::string>& side) {
      return side.empty() ? "none" : fmt::to_string(fmt::join(side, "; "));
    };
    table.Add({label, "A: " + text(in_a)});
    table.Add({"", "B: " + text(in_b)});
  }
  if (table.empty()) return "The environments are the same.\n";
  return "The environments differ:\n" + Prefixed("  ", table.Text());
}

std::string ListText(const std::string& title, const std::vector<std::string>& lines,
                     bool verbose) {
  constexpr int64_t kMostLines = 10;
  const int64_t shown = verbose ? std::ssize(lines) : std::min(std::ssize(lines), kMostLines);
  std::string text = fmt::format("{}: {}\n", title, Counted(std::ssize(lines), "case"));
  for (int64_t i = 0; i < shown; ++i) text += "  " + OneLine(lines[i], 300) + "\n";
  if (shown < std::ssize(lines)) {
    text +=
        fmt::format("  and {} more; --verbose lists them\n", Grouped(std::ssize(lines) - shown));
  }
  return text + "\n";
}

}  // namespace

std::string DiffText(const v1::Report& a, const v1::Report& b, bool verbose) {
  const Cases before = CasesByName(a);
  Cases after = CasesByName(b);
  std::map<std::string, std::vector<std::string>> lists;
  int64_t common = 0;
  int64_t changed = 0;
  int64_t other_bits = 0;
  for (const auto& [name, old] : before) {
    const auto node = after.extract(name);
    if (node.empty()) {
      lists["Only in A"].emplace_back(name);
      continue;
    }
    ++common;
    const v1::CaseResult& now = *node.mapped();
    if (now.verdict() == old->verdict()) {
      other_bits += now.verdict() == v1::VERDICT_PASSED && now.output_hash() != old->output_hash();
      continue;
    }
    ++changed;
    const std::string& reason = now.reason().empty() ? old->reason() : now.reason();
    lists[fmt::format("{} in A, {} in B", Name(old->verdict()), Name(now.verdict()))].push_back(
        fmt::format("{}{}{}", name, reason.empty() ? "" : ": ", reason));
  }
  for (const auto& [name, result] : after) lists["Only in B"].emplace_back(name);

  std::string text;
  for (const auto& [title, lines] : lists) text += ListText(title, lines, verbose);
  text += FieldsText(a, b) + "\n";
  if (other_bits > 0) {
    text += Counted(other_bits, "case") + " passed in both with outputs that differ in some bit.\n";
  }
  return text + fmt::format("{} of {} changed\n", changed, Counted(common, "verdict"));
}

}  // namespace assay::client
