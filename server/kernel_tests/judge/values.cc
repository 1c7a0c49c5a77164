#include "server/kernel_tests/judge/values.h"

#include "base/text.h"
#include "server/kernel_tests/checks/comparator.h"

namespace assay::kernel_tests {
namespace {

class Comparison {
 public:
  Comparison(const Trial& trial, std::span<const ops::Input> outputs)
      : trial_(trial), problem_(trial.problem()) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      comparator_.AddOutput(outputs[i], *problem_.outputs[i].tolerance);
    }
  }

  Comparator& comparator() { return comparator_; }

  // One for each output that is judged.
  absl::StatusOr<std::vector<v1::Check>> Reports() const {
    if (!comparator_.Complete()) return Internal("the reference left elements out: a bug in assay");
    std::vector<v1::Check> reports;
    for (int i = 0; i < std::ssize(problem_.outputs); ++i) {
      if (!comparator_.Ignored(i))
        reports.push_back(comparator_.Report(i, problem_.outputs[i].name));
    }
    return reports;
  }

  // For a comparison with the likely bounds.
  v1::Check Accuracy(int output) const {
    const std::string& name = problem_.outputs[output].name;
    v1::Check each = comparator_.Report(output, name);
    each.clear_unjudged_elements();
    if (!each.passed()) {
      each.set_message(each.message() + "; rounding is not likely to do that");
      return each;
    }
    v1::Check overall = comparator_.ReportOverall(output, name, ops::Luck(problem_.call));
    return overall.worst_error_ratio() > each.worst_error_ratio() ? overall : each;
  }

  absl::Status AddAs(CheckId check, Evidence& evidence) const {
    ASSAY_ASSIGN_OR_RETURN(std::vector<v1::Check> reports, Reports());
    int64_t unjudged = 0;
    for (v1::Check& report : reports) {
      report.set_unjudged_elements(unjudged += report.unjudged_elements());
      evidence.checks.Add(check, std::move(report));
    }
    return absl::OkStatus();
  }

  void AddRemarks(Evidence& evidence) const {
    for (int i = 0; i < std::ssize(problem_.outputs); ++i) {
      if (comparator_.Ignored(i)) continue;
      evidence.relative_error = std::max(evidence.relative_error, comparator_.RelativeError(i));
      // A sweep is judged as a whole: some of its hard inputs are blind by design.
      const v1::Tolerance& tolerance = *problem_.outputs[i].tolerance;
      if (IsSwept(trial_.plan().context) && (tolerance.kind_case() == 0 || tolerance.has_compute()))
        continue;
      if (std::string doubt = DoubtAbout(i); !doubt.empty()) evidence.Warn(std::move(doubt));
    }
  }

 private:
  std::string DoubtAbout(int output) const {
    constexpr double kWide = 0.1;
    const std::string& name = problem_.outputs[output].name;
    const int64_t elements = problem_.call.outputs[output].elements();
    if (const int64_t unjudged = comparator_.Unjudged(output); 2 * unjudged > elements) {
      return fmt::format(
          "{} of {} of `{}` went unjudged, since any value is allowed for these inputs",
          Grouped(unjudged), Counted(elements, "element"), name);
    }
    if (comparator_.ZerosWouldPass(output)) {
      return fmt::format("the tolerance is so wide that an all-zero `{}` would pass", name);
    }
    const double width = comparator_.RelativeBound(output);
    if (width < kWide) return "";
    return fmt::format(
        "the tolerance is too wide to mean much: {:.0f}% of a typical element of `{}`", 100 * width,
        name);
  }

  const Trial& trial_;
  const Problem& problem_;
  Comparator comparator_;
};

}  // namespace

absl::Status CheckValues(const Trial& trial, const Oracle& oracle,
                         std::span<const ops::Input> outputs, Evidence& evidence) {
  const CheckId check = trial.problem().is_gradient() ? CheckId::kGradient : CheckId::kValues;
  Comparison tightest(trial, outputs);
  oracle.Emit(tightest.comparator(), outputs);
  tightest.AddRemarks(evidence);
  if (!oracle.is_likely()) return tightest.AddAs(check, evidence);

  // What is within the likely bounds is within the worst case, which is then never computed.
  ASSAY_ASSIGN_OR_RETURN(const std::vector<v1::Check> reports, tightest.Reports());
  if (std::ranges::all_of(reports, &v1::Check::passed)) {
    ASSAY_RETURN_IF_ERROR(tightest.AddAs(check, evidence));
  } else {
    Comparison worst_case(trial, outputs);
    oracle.EmitWorstCase(worst_case.comparator());
    ASSAY_RETURN_IF_ERROR(worst_case.AddAs(check, evidence));
  }
  // Past the worst case, there is nothing more to say.
  for (int i = 0; i < std::ssize(outputs) && !evidence.checks.Failed(check); ++i) {
    evidence.checks.Add(CheckId::kAccuracy, tightest.Accuracy(i));
  }
  return absl::OkStatus();
}

absl::Status CheckConsistency(const Trial& trial, const Oracle& oracle,
                              std::span<const ops::Input> outputs, const GivenValues& peer,
                              Evidence& evidence) {
  Comparison comparison(trial, outputs);
  Substitute substitute(trial.problem().call.outputs, peer, Substitute::kPeer,
                        comparison.comparator());
  oracle.EmitWorstCase(substitute);
  comparison.AddRemarks(evidence);
  return comparison.AddAs(CheckId::kConsistency, evidence);
}

}  // namespace assay::kernel_tests
