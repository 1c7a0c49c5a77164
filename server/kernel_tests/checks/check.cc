#include "server/kernel_tests/checks/check.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace assay::kernel_tests {
namespace {

// A result lists its checks by rising rank. Checks that explain no other failure keep the order in
// which they ran.
size_t RankOf(const v1::Check& check) {
  if (check.passed()) return kCheckTable.size() + 1;
  const CheckRow& row = RowOf(*CheckNamed(check.name()));
  return row.role == CheckRow::kExplains ? static_cast<size_t>(row.id) : kCheckTable.size();
}

}  // namespace

v1::Check FailedCheck(std::string message, std::string_view tensor) {
  v1::Check check;
  check.set_message(std::move(message));
  check.set_tensor(std::string(tensor));
  return check;
}

void Checks::Pass(CheckId id) {
  if (std::ranges::find(checks_, Name(id), &v1::Check::name) != checks_.end()) return;
  v1::Check& check = *checks_.Add();
  SetName(check, id);
  check.set_passed(true);
}

void Checks::Fail(CheckId id, std::string message, std::string_view tensor) {
  Add(id, FailedCheck(std::move(message), tensor));
}

void Checks::Add(CheckId id, v1::Check check) {
  SetName(check, id);
  if (!check.passed()) {
    ++failure_count_;
    check.set_message(Printable(check.message()));
  }
  const auto known = std::ranges::find(checks_, Name(id), &v1::Check::name);
  if (known == checks_.end()) return checks_.Add(std::move(check));

  const int64_t unjudged = std::max(known->unjudged_elements(), check.unjudged_elements());
  if (known->passed() &&
      (!check.passed() || check.worst_error_ratio() >= known->worst_error_ratio())) {
    *known = std::move(check);
  }
  known->set_unjudged_elements(unjudged);
}

void Checks::Retract(CheckId id) {
  if (!Failed(id)) return;
  checks_.erase(std::ranges::find(checks_, Name(id), &v1::Check::name));
  failure_count_ = static_cast<int>(std::ranges::count(checks_, false, &v1::Check::passed));
}

const v1::Check* Checks::FirstFailure() const {
  return ok() ? nullptr : &*std::ranges::min_element(checks_, {}, RankOf);
}

bool Checks::Failed(CheckId id) const {
  const auto check = std::ranges::find(checks_, Name(id), &v1::Check::name);
  return check != checks_.end() && !check->passed();
}

void Checks::Attribute(std::string_view whose) {
  for (v1::Check& check : checks_) {
    if (!check.passed()) check.set_message(fmt::format("{}: {}", whose, check.message()));
  }
}

void Checks::MoveTo(v1::CaseResult& result) && {
  result.set_verdict(v1::VERDICT_PASSED);
  if (const v1::Check* failure = FirstFailure()) {
    result.set_verdict(v1::VERDICT_FAILED);
    result.set_reason(failure->message().substr(0, failure->message().find('\n')));
    std::stable_sort(
        checks_.pointer_begin(), checks_.pointer_end(),
        [](const v1::Check* a, const v1::Check* b) { return RankOf(*a) < RankOf(*b); });
  }
  *result.mutable_checks() = std::move(checks_);
}

}  // namespace assay::kernel_tests
