#include "server/kernel_tests/checks/comparator.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/status.h"
#include "base/text.h"
#include "server/kernel_tests/checks/check.h"
#include "server/ops/error/total.h"
#include "tensor/convert.h"
#include "tensor/simd/compare.h"

namespace assay::kernel_tests {
namespace {

constexpr int64_t kPiece = 1024;
// Room for a piece of any dtype, or for the doubles that it widens to.
using PieceBuffer = std::array<double, 2 * kPiece>;

// Calls `visit(piece, elements of the run before it)`.
template <typename Visit>
void ForEachPiece(ops::Run run, Visit visit) {
  for (int64_t done = 0; done < run.count; done += kPiece) {
    visit(ops::Run{run.begin + done * run.stride, std::min(kPiece, run.count - done), run.stride},
          done);
  }
}

Number NumberOf(DType dtype, const double* parts) {
  if (IsComplex(dtype)) return std::complex(parts[0], parts[1]);
  return parts[0];
}

double Distance(int64_t a, int64_t b) {
  return static_cast<double>(static_cast<uint64_t>(std::max(a, b)) - std::min(a, b));
}

}  // namespace

Comparator::Output::Output(ops::Input tensor, const v1::Tolerance& tolerance)
    : got(std::move(tensor)),
      fixed(FixedToleranceOf(tolerance, got.type().dtype)),
      ignored(tolerance.preset() == v1::Tolerance::PRESET_IGNORE),
      log(got.type()) {}

void Comparator::Sample::Add(double got, double value, double bound) {
  if (!std::isfinite(value) || !std::isfinite(bound)) return;
  magnitudes += std::abs(value);
  bounds += bound;
  errors += std::isfinite(got) ? std::abs(got - value) : INFINITY;
}

void Comparator::AddOutput(ops::Input got, const v1::Tolerance& tolerance) {
  outputs_.emplace_back(std::move(got), tolerance);
}

void Comparator::Exact(int output, ops::Run run, const void* elements) {
  Output& out = outputs_[output];
  if (out.ignored || run.count == 0) return;
  out.compared += run.count;
  const int64_t size = SizeOf(out.got.type().dtype);
  const auto* expected = static_cast<const std::byte*>(elements);
  if (run.stride == 1 && (!out.fixed || out.rejects_zeros) &&
      std::memcmp(out.got.held() + run.begin * size, expected, run.count * size) == 0) {
    return;
  }
  ForEachPiece(
      run, [&](ops::Run piece, int64_t done) { ExactPiece(out, piece, expected + done * size); });
}

void Comparator::Near(int output, ops::Run run, ops::Bounded expected) {
  Output& out = outputs_[output];
  if (out.ignored) return;
  out.compared += run.count;
  const int64_t parts = Parts(out.got.type().dtype);
  ForEachPiece(run, [&](ops::Run piece, int64_t done) {
    (out.fixed ? FixedPiece : NearPiece)(out, piece, expected.After(done, parts));
  });
}

void Comparator::ExactPiece(Output& output, ops::Run run, const std::byte* expected) {
  const DType dtype = output.got.type().dtype;
  PieceBuffer wide;
  if (output.fixed && IsInexact(dtype)) {
    ToReals(dtype, expected, run.count, wide.data());
    return FixedPiece(output, run, {wide.data(), nullptr});
  }
  for (int64_t i = 0; output.fixed && !output.rejects_zeros && i < run.count; ++i) {
    const double magnitude = Distance(std::get<int64_t>(NumberAt(dtype, expected, i)), 0);
    if (magnitude > 0) output.expects_nonzero = true;
    if (magnitude > output.fixed->atol + output.fixed->rtol * magnitude)
      output.rejects_zeros = true;
  }
  const int64_t size = SizeOf(dtype);
  const auto* got = reinterpret_cast<const std::byte*>(wide.data());
  output.got.Read(run, wide.data());
  if (std::memcmp(got, expected, run.count * size) == 0) return;

  const FixedTolerance tolerance = output.fixed.value_or(FixedTolerance{0, 0});
  const std::lock_guard lock(output.mutex);
  for (int64_t i = 0; i < run.count; ++i) {
    if (std::memcmp(got + i * size, expected + i * size, size) == 0) continue;
    Mismatch mismatch{run.begin + i * run.stride, 0, NumberAt(dtype, got, i),
                      NumberAt(dtype, expected, i)};
    if (IsInexact(dtype)) {
      std::array<double, 4> parts = {};
      ToReals(dtype, got + i * size, 1, parts.data());
      ToReals(dtype, expected + i * size, 1, &parts[2]);
      if (Measure(dtype, parts.data(), &parts[2], 0, /*rounding=*/false).ratio == 0) continue;
      const double error = std::hypot(parts[0] - parts[2], parts[1] - parts[3]);
      mismatch.severity = std::isnan(error) ? INFINITY : error;
    } else {
      const int64_t wanted = std::get<int64_t>(mismatch.expected);
      mismatch.severity = Distance(std::get<int64_t>(mismatch.got), wanted);
      mismatch.allowed = tolerance.atol + tolerance.rtol * Distance(wanted, 0);
      if (mismatch.severity <= mismatch.allowed) continue;
    }
    output.log.Add(mismatch);
  }
}

// `bounds` may be null. They only say which elements are unspecified.
void Comparator::FixedPiece(Output& output, ops::Run run, ops::Bounded expected) {
  const auto [values, bounds, chances, poles] = expected;
  const DType dtype = output.got.type().dtype;
  PieceBuffer rounded;
  PieceBuffer scratch;
  FromReals(dtype, values, run.count, scratch.data());
  ToReals(dtype, scratch.data(), run.count, rounded.data());
  for (int64_t i = 0; i < run.count; ++i) {
    const double magnitude =
        IsComplex(dtype) ? std::hypot(rounded[2 * i], rounded[2 * i + 1]) : std::abs(rounded[i]);
    scratch[i] =
        output.fixed->atol + (std::isfinite(magnitude) ? output.fixed->rtol * magnitude : 0);
    if (bounds != nullptr && std::isinf(bounds[i])) scratch[i] = INFINITY;
  }
  NearPiece(output, run, {rounded.data(), scratch.data(), nullptr, poles});
}

void Comparator::NearPiece(Output& output, ops::Run run, ops::Bounded expected) {
  const auto [values, bounds, chances, poles] = expected;
  const DType dtype = output.got.type().dtype;
  const int64_t parts = Parts(dtype);
  const bool rounding = !output.fixed;
  if (!output.rejects_zeros) TryZeros(output, run.count, values, bounds);
  PieceBuffer got;
  output.got.ReadReals(run, got.data());

  const Rounding last = rounding ? RoundingOf(dtype) : Rounding{};
  const double quick = parts == 1 ? simd::WorstErrorRatio(got.data(), values, bounds, run.count,
                                                          last.relative, last.absolute)
                                  : INFINITY;
  const bool by_chance = parts == 1 && chances != nullptr && quick > 0;
  const double shares = by_chance
                            ? simd::SumOfSquaredShares(got.data(), values, bounds, chances,
                                                       run.count, last.relative, last.absolute)
                            : 0;
  const double unjudged = ops::SumOver(
      run.count, [x = expected.bounds](int64_t i) { return x[i] == INFINITY ? 1.0 : 0.0; });

  const std::lock_guard lock(output.mutex);
  output.squared_shares += shares;
  output.unjudged += static_cast<int64_t>(unjudged);
  constexpr int64_t kSampled = 8;
  for (int64_t i = 0; i < (quick <= 1 ? std::min(kSampled, run.count) : run.count); ++i) {
    output.sample.Add(got[i * parts], values[i * parts], bounds[i]);
  }
  if (quick <= 1) {
    output.worst_ratio = std::max(output.worst_ratio, quick);
    return;
  }
  for (int64_t i = 0; i < run.count; ++i) {
    if (expected.HasPole(i) && !std::isfinite(got[i * parts] + got[(i + 1) * parts - 1])) continue;
    const auto [ratio, allowed] =
        Measure(dtype, &got[i * parts], values + i * parts, bounds[i], rounding);
    output.worst_ratio = std::max(output.worst_ratio, ratio);
    if (ratio <= 1) continue;
    output.log.Add({run.begin + i * run.stride, ratio, NumberOf(dtype, &got[i * parts]),
                    NumberOf(dtype, values + i * parts), allowed});
  }
}

void Comparator::TryZeros(Output& output, int64_t count, const double* values,
                          const double* bounds) {
  const DType dtype = output.got.type().dtype;
  constexpr std::array<double, 2> kZero = {};
  for (int64_t i = 0; i < count; ++i) {
    const double* value = values + i * Parts(dtype);
    if (std::isinf(bounds[i])) continue;
    if (Measure(dtype, kZero.data(), value, bounds[i], !output.fixed).ratio > 1) {
      output.rejects_zeros = true;
      return;
    }
    if (std::abs(*value) >= FormatOf(dtype).least_subnormal) output.expects_nonzero = true;
  }
}

bool Comparator::Complete() const {
  return std::ranges::all_of(outputs_, [](const Output& output) {
    return output.ignored || output.compared == output.got.type().elements();
  });
}

bool Comparator::ZerosWouldPass(int output) const {
  return outputs_[output].expects_nonzero && !outputs_[output].rejects_zeros;
}

v1::Check Comparator::Report(int output, std::string_view name) const {
  const Output& out = outputs_[output];
  const TensorType& type = out.got.type();
  v1::Check check;
  check.set_passed(true);
  if (out.log.count() > 0) {
    const Mismatch& worst = out.log.worst();
    const auto* real = std::get_if<double>(&worst.expected);
    const bool is_near = worst.allowed > 1e-300 && (real == nullptr || std::isfinite(*real));
    check = FailedCheck(
        fmt::format("{} of {} wrong: {} is {}, not {}{}", Grouped(out.log.count()),
                    Counted(type.elements(), "element"),
                    ElementName(name, worst.position, type.shape),
                    NumberText(worst.got, type.dtype), NumberText(worst.expected, type.dtype),
                    is_near ? fmt::format(" ± {:.2g}", worst.allowed) : ""),
        name);
    *check.mutable_mismatches() = out.log.Report();
  }
  check.set_worst_error_ratio(out.worst_ratio);
  check.set_unjudged_elements(out.unjudged);
  return check;
}

v1::Check Comparator::ReportOverall(int output, std::string_view name,
                                    const ops::Luck& luck) const {
  const Output& out = outputs_[output];
  const auto elements = static_cast<double>(std::max<int64_t>(out.got.type().elements(), 1));
  const double ratio = std::sqrt(out.squared_shares / elements) / luck.MostOverall(out.groups);
  v1::Check check;
  check.set_passed(true);
  if (ratio > 1) {
    check = FailedCheck(
        fmt::format("taken together, the errors in {} are {:.2g} times what rounding can explain",
                    name, ratio),
        name);
  }
  check.set_worst_error_ratio(ratio);
  return check;
}

}  // namespace assay::kernel_tests
