#include "report/format.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "proto/names.h"
#include "tensor/shape.h"

namespace assay {
namespace {

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

size_t Characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, ContinuesCharacter);
}

}  // namespace

std::string SecondsText(double seconds) {
  if (seconds >= 120) {
    const auto whole = static_cast<int64_t>(seconds);
    return fmt::format("{} min {} s", whole / 60, whole % 60);
  }
  int step = 0;
  for (; step < 3 && seconds > 0 && seconds < 0.9995; ++step) seconds *= 1000;
  return fmt::format("{:.3g} {}s", seconds, std::array{"", "m", "µ", "n"}[step]);
}

std::string TensorsText(const google::protobuf::RepeatedPtrField<v1::TensorInfo>& tensors) {
  std::vector<std::string> parts;
  for (const v1::TensorInfo& tensor : tensors) {
    const Shape shape(tensor.shape().begin(), tensor.shape().end());
    parts.push_back(fmt::format("{} {} {}", tensor.name(), Name(tensor.dtype()), ShapeText(shape)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string OneLine(std::string_view text, size_t most) {
  text = text.substr(0, text.find('\n'));
  if (text.size() <= most) return Printable(text);
  while (most > 0 && ContinuesCharacter(text[most])) --most;
  return Printable(text.substr(0, most)) + "...";
}

std::string LongCaseText(const v1::LongCase& running) {
  const std::string share =
      running.has_step_fraction() ? fmt::format(", {:.0f}%", 100 * running.step_fraction()) : "";
  return OneLine(fmt::format("{}{}, {:.0f} s into {}", running.step(), share, running.seconds(),
                             running.name()));
}

std::string Prefixed(std::string_view prefix, std::string_view lines) {
  std::string text;
  while (!lines.empty()) {
    const size_t end = std::min(lines.find('\n'), lines.size());
    if (end > 0 || !prefix.ends_with("  ")) text += prefix;
    text.append(lines.substr(0, end)) += '\n';
    lines.remove_prefix(std::min(end + 1, lines.size()));
  }
  return text;
}

double WorkSeconds(const v1::CaseResult& result) {
  const v1::Timings& timings = result.timings();
  return timings.stage_seconds() + timings.launch_seconds() + timings.judge_seconds();
}

std::string TestName(const v1::CaseResult& result) { return result.suite() + "/" + result.test(); }

std::string CaseLabel(const v1::CaseResult& result) {
  return result.server().empty() ? result.name() : result.name() + " on " + result.server();
}

const v1::Check& FailedCheck(const v1::CaseResult& result) {
  const auto failed = std::ranges::find(result.checks(), false, &v1::Check::passed);
  return failed == result.checks().end() ? v1::Check::default_instance() : *failed;
}

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = OneLine(cell, 400);
  rows_.push_back(std::move(cells));
}

std::string Table::Text() const {
  std::vector<size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Characters(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - Characters(row[i]), ' ');
      const bool right = i < alignment_.size() && alignment_[i] == '>';
      line += (right ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace assay
