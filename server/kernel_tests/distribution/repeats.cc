// Tests for values that come again: in runs, at any distance and in any call, or one by one.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/text.h"
#include "server/kernel_tests/distribution/findings.h"
#include "server/kernel_tests/distribution/parameters.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

// A few runs of values, the probes, are searched for in all outputs. A run's key is the `side`
// coins of kKeyBits values. Each of a probe's first kKeyBits positions gives a key, so the search
// needs to look only at every kKeyBits-th position.
constexpr int64_t kKeyBits = 32;
constexpr int64_t kProbeLength = 256;
constexpr int64_t kProbesPerCall = 5;
// The search stops after this many matches: if nearly all keys match, a few show the fault.
constexpr int kMostMatches = 512;

struct ProbeKey {
  uint32_t bits;
  int64_t probe;
  int64_t skipped;
};

struct RunMatch {
  int64_t probe = 0;
  int64_t copy = 0;
  int64_t length = 0;
  Agreement agreement = {};
  double surprise = 0;
};

std::vector<ProbeKey> MakeProbeKeys(const Tally& tally) {
  std::vector<int64_t> probes;
  const int64_t room = std::max<int64_t>(0, tally.length - kProbeLength);
  for (const int64_t call : {int64_t{0}, std::min<int64_t>(1, tally.calls - 1), tally.calls - 1}) {
    for (int64_t i = 0; i < kProbesPerCall; ++i) {
      const int64_t probe = call * tally.stride + room * i / (kProbesPerCall - 1);
      if (probes.empty() || probe > probes.back()) probes.push_back(probe);
    }
  }
  std::vector<ProbeKey> keys;
  for (const int64_t probe : probes) {
    for (int64_t skipped = 0; skipped < kKeyBits; ++skipped) {
      keys.push_back(
          {static_cast<uint32_t>(BitsAt(tally.side.heads, probe + skipped)), probe, skipped});
    }
  }
  return keys;
}

RunMatch CompareRuns(const Tally& tally, int64_t probe, int64_t copy) {
  const int64_t left = tally.length - std::max(probe % tally.stride, copy % tally.stride);
  RunMatch match = {probe, copy, std::min(kProbeLength, left)};
  for (const BitPlane* plane : {&tally.side, &tally.size}) {
    match.agreement.Add({*plane, probe}, {*plane, copy}, match.length);
  }
  match.surprise = match.agreement.tested().Surprise();
  return match;
}

RunMatch FindRepeatedRun(const Tally& tally, const std::vector<ProbeKey>& keys) {
  // A quick filter, in which each 16-bit half of each key sets a mark. Bytes are quicker to look up
  // than bits.
  std::vector<uint8_t> marks(1 << 16);
  for (const ProbeKey& key : keys) {
    marks[key.bits & 0xffff] |= 1;
    marks[key.bits >> 16] |= 2;
  }
  const auto* sides = reinterpret_cast<const std::byte*>(tally.side.heads.data());
  RunMatch best;
  int matches = 0;
  for (int64_t call = 0; call < tally.calls; ++call) {
    for (int64_t at = 0; at + kKeyBits <= tally.length; at += kKeyBits) {
      const int64_t position = call * tally.stride + at;
      uint32_t bits = 0;
      std::memcpy(&bits, sides + (position >> 3), sizeof bits);
      if ((marks[bits & 0xffff] & 1) == 0 || (marks[bits >> 16] & 2) == 0) [[likely]]
        continue;
      for (const ProbeKey& key : keys) {
        if (key.bits != bits || key.skipped > at || key.probe == position - key.skipped) continue;
        const RunMatch match = CompareRuns(tally, key.probe, position - key.skipped);
        if (match.surprise > best.surprise) best = match;
        if (++matches == kMostMatches) return best;
      }
    }
  }
  return best;
}

double CommonestChance(const Draws& draws) {
  std::array<double, 2> means = {};
  std::array<double, 2> stds = {};
  if (Scale(draws.law).is_normal()) ReadParameters(draws, 0, 1, means.data(), stds.data());
  const Placer placer(draws.law, RealOf(draws.type.dtype));
  return std::max(placer.CommonestChance(means[0], stds[0]),
                  placer.CommonestChance(means[1], stds[0]));
}

// How many of the values equal an earlier one.
int64_t CountTies(const std::vector<double>& values) {
  const int bits = std::bit_width(2 * values.size());
  // A hash table. A slot holds a value's index plus 1, or 0 if it is empty.
  std::vector<uint16_t> slots(size_t{1} << bits);
  int64_t ties = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto pattern = std::bit_cast<uint64_t>(values[i]);
    size_t slot = (pattern ^ pattern >> 29) * 0x9e3779b97f4a7c15 >> (64 - bits);
    while (slots[slot] != 0 && std::bit_cast<uint64_t>(values[slots[slot] - 1]) != pattern) {
      slot = (slot + 1) & (slots.size() - 1);
    }
    if (slots[slot] != 0) ++ties;
    slots[slot] = i + 1;
  }
  return ties;
}

}  // namespace

void TestRepeatedRuns(const Draws& draws, const Tally& tally, Findings& findings) {
  if (tally.length < 2 * kKeyBits) return;
  const std::vector<ProbeKey> keys = MakeProbeKeys(tally);
  const RunMatch match = FindRepeatedRun(tally, keys);
  const int64_t parts = Parts(draws.type.dtype);
  const auto place = [&](int64_t position) {
    return fmt::format("element {} of call {}", Grouped(position % tally.stride / parts),
                       position / tally.stride);
  };
  const int64_t shift = std::abs(match.probe % tally.stride - match.copy % tally.stride) / parts;
  const double candidates = 1.0 * keys.size() / kKeyBits * tally.calls * tally.length;
  findings.push_back(
      {"repeated_run", match.agreement.share(), 0.5, AmongTests(match.surprise, candidates),
       fmt::format("the random stream repeats with a shift of {}: the draws from {} on come again "
                   "from {} on",
                   Counted(shift, "element"), place(std::min(match.probe, match.copy)),
                   place(std::max(match.probe, match.copy))),
       true});
}

void TestTies(const Draws& draws, Findings& findings) {
  if (!HasOneDistribution(draws)) return;
  const double commonest = CommonestChance(draws);
  const int64_t per_call = draws.type.elements() * Parts(draws.type.dtype);
  // The sample stays below 1 / commonest values. In a larger one, nearly all values may tie even
  // for a correct kernel.
  const auto count = static_cast<int64_t>(
      std::min({16384.0, 0.5 / commonest, 1.0 * per_call * draws.calls.size()}));
  if (count < 2) return;
  std::vector<double> values(count);
  for (int64_t done = 0; done < count; done += per_call) {
    ToReals(RealOf(draws.type.dtype), draws.calls[done / per_call],
            std::min(per_call, count - done), &values[done]);
  }
  const int64_t ties = CountTies(values);
  // Value i ties with a chance of at most i * commonest, whatever came before it.
  const double chance = commonest * (count - 1) / 2;
  findings.push_back(
      {"ties", static_cast<double>(ties), chance * count, ChernoffSurprise(ties, count, chance),
       fmt::format("too few distinct values: {} of the first {} equal an earlier one, where "
                   "at most about {:.0f} should",
                   Grouped(ties), Grouped(count), std::ceil(chance * count))});
}

}  // namespace assay::kernel_tests
