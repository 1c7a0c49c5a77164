// Tests of whether one value says anything about another.
#include <set>

#include "base/text.h"
#include "server/kernel_tests/distribution/findings.h"

namespace assay::kernel_tests {
namespace {

constexpr uint64_t kRealParts = 0x5555555555555555;

struct Aspect {
  BitPlane Tally::* first;
  BitPlane Tally::* second;
  std::string_view agreement;
};
constexpr Aspect kSides = {&Tally::side, &Tally::side, "lie on the same side of the median"};
constexpr Aspect kSizes = {&Tally::size, &Tally::size,
                           "are both inside or both outside the quartiles"};
constexpr Aspect kSideThenSize = {
    &Tally::side, &Tally::size, "have a high value before an outer one, or a low before an inner"};
constexpr Aspect kSizeThenSide = {
    &Tally::size, &Tally::side, "have an outer value before a high one, or an inner before a low"};

// The worst of several comparisons that make one finding.
class AgreementSearch {
 public:
  void Offer(const Agreement& agreement, std::string_view how, int64_t lag = 0) {
    if (!search_.Offer(agreement.tested())) return;
    worst_ = agreement;
    how_ = how;
    lag_ = lag;
  }

  int64_t lag() const { return lag_; }
  bool always_agree() const { return worst_.differ == 0; }

  Finding Conclude(std::string_view name, std::string_view fault) const {
    return {name, worst_.share(), 0.5, search_.Surprise(),
            fmt::format("{}: {:.3g}% of {} {}, where 50% should", fault, 100 * worst_.share(),
                        Counted(worst_.known, "pair"), how_)};
  }

 private:
  WorstCount search_;
  Agreement worst_;
  std::string_view how_;
  int64_t lag_ = 0;
};

// Compares each of the first `pairs` calls with the one `step` after it.
Finding TestCalls(const Tally& tally, std::string_view name, std::string_view member, int64_t pairs,
                  int64_t step) {
  AgreementSearch search;
  bool same = true;
  for (const Aspect& aspect : {kSides, kSizes}) {
    Agreement agreement;
    for (int64_t call = 0; call < pairs; ++call) {
      agreement.Add({tally.*aspect.first, call * tally.stride},
                    {tally.*aspect.second, (call + step) * tally.stride}, tally.length);
    }
    search.Offer(agreement, aspect.agreement);
    same &= agreement.differ == 0;
  }
  Finding finding = search.Conclude(
      name, fmt::format("a new rng {} gives {}", member,
                        same ? "the same values again" : "values that depend on the old ones"));
  finding.is_cause = same;
  return finding;
}

void OfferLag(const Tally& tally, const Aspect& aspect, int64_t lag, uint64_t chosen,
              AgreementSearch& search) {
  Agreement agreement;
  for (int64_t call = 0; call < tally.calls; ++call) {
    agreement.Add({tally.*aspect.first, call * tally.stride},
                  {tally.*aspect.second, call * tally.stride + lag}, tally.length - lag, chosen);
  }
  search.Offer(agreement, aspect.agreement, lag);
}

Finding TestNeighbours(const TensorType& type, const Tally& tally) {
  // The lags are the usual vector and warp widths, and the stride of every axis. TestRepeatedRuns
  // finds longer periods.
  std::set<int64_t> lags = {1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1024};
  for (const int64_t stride : ContiguousStrides(type.shape)) lags.insert(stride);
  const int64_t parts = Parts(type.dtype);
  AgreementSearch search;
  for (const int64_t lag : lags) {
    if (lag * parts >= tally.length) break;
    for (const Aspect& aspect : {kSides, kSizes})
      OfferLag(tally, aspect, lag * parts, ~uint64_t{0}, search);
  }
  // An imaginary part and the next real one are neighbours too.
  if (parts == 2) {
    for (const Aspect& aspect : {kSides, kSizes}) OfferLag(tally, aspect, 1, ~kRealParts, search);
  }
  for (const Aspect& aspect : {kSideThenSize, kSizeThenSide})
    OfferLag(tally, aspect, parts, ~uint64_t{0}, search);
  const int64_t apart = (search.lag() + parts - 1) / parts;
  Finding finding = search.Conclude(
      "neighbours", fmt::format("elements {} apart are not independent", Grouped(apart)));
  finding.is_cause = search.always_agree();
  return finding;
}

Finding TestParts(const Tally& tally) {
  AgreementSearch search;
  for (const Aspect& aspect : {kSides, kSizes, kSideThenSize, kSizeThenSide})
    OfferLag(tally, aspect, 1, kRealParts, search);
  Finding finding = search.Conclude("parts", "real and imaginary parts are not independent");
  finding.is_cause = search.always_agree();
  return finding;
}

// Once standardized, a value says nothing about its own parameters.
Finding TestParameter(const Tally& tally, const BitPlane& coins, const BitPlane& parameter,
                      std::string_view name, std::string_view fault, std::string_view how) {
  Agreement agreement;
  for (int64_t call = 0; call < tally.calls; ++call) {
    agreement.Add({coins, call * tally.stride}, {parameter, 0}, tally.length);
  }
  AgreementSearch search;
  search.Offer(agreement, how);
  return search.Conclude(name, fault);
}

}  // namespace

void TestIndependence(const Draws& draws, const Tally& tally, Findings& findings) {
  if (tally.calls > 1) {
    findings.push_back(
        TestCalls(tally, "new_offset", "offset", std::max<int64_t>(1, tally.calls - 2), 1));
  }
  if (tally.calls > 2) findings.push_back(TestCalls(tally, "new_seed", "seed", 1, tally.calls - 1));
  if (IsComplex(draws.type.dtype)) findings.push_back(TestParts(tally));
  if (draws.type.elements() > 1) findings.push_back(TestNeighbours(draws.type, tally));
  if (tally.high_mean.heads.empty()) return;
  if (draws.inputs[0].type().elements() > 1) {
    findings.push_back(TestParameter(
        tally, tally.side, tally.high_mean, "follows_mean",
        "the values do not follow each element's own mean",
        "of a value and its mean have the value above a high mean or below a low one"));
    findings.back().is_cause = true;
  }
  if (draws.inputs[1].type().elements() > 1) {
    findings.push_back(TestParameter(
        tally, tally.size, tally.high_std, "follows_std",
        "the values do not follow each element's own std",
        "of a value and its std have an outer value with a high std or an inner with a low one"));
  }
}

}  // namespace assay::kernel_tests
