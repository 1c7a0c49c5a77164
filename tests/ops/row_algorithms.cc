#include <algorithm>
#include <numbers>
#include <numeric>

#include "server/ops/rules/rules.h"
#include "tensor/convert.h"
#include "tests/ops/algorithms.h"

namespace assay::ops {
namespace {

using enum Algorithm::Verdict;

// One row of the last axis, with the call that it belongs to.
struct Row {
  Floats x;
  const Call& call;
  const std::vector<Floats>& inputs;

  float size() const { return static_cast<float>(x.size()); }
  float Narrow(float value) const { return RoundTo(call.dtype, value); }
  float epsilon() const { return AttrOf<double>(call, "epsilon"); }
  float Peak() const { return std::ranges::max(x); }

  Floats Map(const std::function<float(float)>& function) const {
    Floats results(x.size());
    std::ranges::transform(x, results.begin(), function);
    return results;
  }
};

float InOrder(const Floats& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0F); }

float InDType(const Row& row, const Floats& terms) {
  return std::accumulate(terms.begin(), terms.end(), 0.0F,
                         [&](float sum, float term) { return row.Narrow(sum + term); });
}

Algorithm ByRows(std::string op, std::string name, Algorithm::Verdict verdict,
                 const std::function<Floats(Row)>& compute) {
  const auto run = [compute](const Call& call,
                             const std::vector<Floats>& inputs) -> std::optional<Floats> {
    const TensorType& x = call.inputs[0];
    const int64_t last = x.rank() - 1;
    if (x.rank() == 0 || x.elements() == 0) return std::nullopt;
    if (call.attrs.contains("axis") && AxisOf(call) != last) return std::nullopt;
    if (call.attrs.contains("axes") && AttrOf<Ints>(call, "axes") != Ints{last})
      return std::nullopt;
    Floats out;
    for (auto row = inputs[0].begin(); row != inputs[0].end(); row += x.shape[last]) {
      std::ranges::copy(compute({{row, row + x.shape[last]}, call, inputs}),
                        std::back_inserter(out));
    }
    return out;
  };
  return {std::move(op), std::move(name), verdict, run};
}

std::vector<Algorithm> Sums() {
  const auto sorted = [](Row r) {
    if (std::isfinite(InOrder(r.x))) std::ranges::sort(r.x, std::greater());
    return Floats{InOrder(r.x)};
  };
  const auto losing_one = [](Row r) {
    if (r.x.size() > 65'535) r.x.back() = 0;
    return InOrder(r.x);
  };
  const auto scan = [](const Row& r, bool narrow) {
    float sum = 0;
    return r.Map([&](float x) { return sum = narrow ? r.Narrow(sum + x) : sum + x; });
  };
  return {
      ByRows("sum", "in_order", kSound, [](const Row& r) { return Floats{InOrder(r.x)}; }),
      ByRows("sum", "greatest_first", kSound, sorted),
      ByRows("sum", "narrow", kCarelessIn16Bits,
             [](const Row& r) { return Floats{InDType(r, r.x)}; }),
      ByRows("sum", "long_row_loses_last", kCareless,
             [=](const Row& r) { return Floats{losing_one(r)}; }),
      ByRows("mean", "scaled_terms", kSound,
             [](const Row& r) {
               return Floats{InOrder(r.Map([&](float x) { return x / r.size(); }))};
             }),
      ByRows("mean", "narrow", kCarelessIn16Bits,
             [](const Row& r) { return Floats{InDType(r, r.x) / r.size()}; }),
      ByRows("mean", "long_row_loses_last", kCareless,
             [=](const Row& r) { return Floats{losing_one(r) / r.size()}; }),
      ByRows("cumsum", "in_order", kSound, [=](const Row& r) { return scan(r, false); }),
      ByRows("cumsum", "narrow", kCarelessIn16Bits, [=](const Row& r) { return scan(r, true); })};
}

Floats Softmax(const Row& r, float shift, bool narrow = false) {
  const Floats exps = r.Map([&](float x) { return std::exp(x - shift); });
  const float total = narrow ? InDType(r, exps) : InOrder(exps);
  return r.Map([&](float x) { return std::exp(x - shift) / total; });
}

Floats OnlineBaseTwoSoftmax(Row r) {
  r.x = r.Map([](float x) { return x * std::numbers::log2e_v<float>; });
  float peak = std::numeric_limits<float>::lowest();
  float total = 0;
  for (const float x : r.x) {
    const float next = std::max(peak, x);
    total = total * std::exp2(peak - next) + std::exp2(x - next);
    peak = next;
  }
  return r.Map([&](float x) { return std::exp2(x - peak) * (1 / total); });
}

std::vector<Algorithm> Softmaxes() {
  const auto log_sum_exp = [](const Row& r) {
    const float peak = r.Peak();
    return peak + std::log(InOrder(r.Map([&](float x) { return std::exp(x - peak); })));
  };
  return {
      ByRows("softmax", "two_pass", kSound, [](const Row& r) { return Softmax(r, r.Peak()); }),
      ByRows("softmax", "online_base_two", kSound, OnlineBaseTwoSoftmax),
      ByRows("softmax", "by_log_sum_exp", kSound,
             [=](const Row& r) {
               return r.Map([l = log_sum_exp(r)](float x) { return std::exp(x - l); });
             }),
      ByRows("softmax", "peak_from_zero", kCareless,
             [](const Row& r) { return Softmax(r, std::max(r.Peak(), 0.0F)); }),
      ByRows("softmax", "peak_of_first_1024", kCareless,
             [](const Row& r) {
               return Softmax(r,
                              std::ranges::max(std::span(r.x).first(std::min(r.size(), 1024.0F))));
             }),
      ByRows("softmax", "narrow", kCarelessIn16Bits,
             [](const Row& r) { return Softmax(r, r.Peak(), true); }),
      ByRows("log_softmax", "by_log_sum_exp", kSound,
             [=](const Row& r) { return r.Map([l = log_sum_exp(r)](float x) { return x - l; }); }),
      ByRows("log_softmax", "log_of_softmax", kCareless, [](Row r) {
        r.x = Softmax(r, r.Peak());
        return r.Map([](float p) { return std::log(p); });
      })};
}

Floats Normalize(const Row& r, float mean, float deviation) {
  size_t i = 0;
  return r.Map([&](float x) {
    const float bias = r.inputs.size() > 2 ? r.inputs[2][i] : 0;
    return r.Narrow((x - mean) / deviation) * r.inputs[1][i++] + bias;
  });
}

Floats SquaresAbout(const Row& r, float mean) {
  return r.Map([&](float x) { return (x - mean) * (x - mean); });
}

Floats Welford(const Row& r) {
  float mean = 0;
  float squares = 0;
  float count = 0;
  for (const float x : r.x) {
    const float step = x - mean;
    mean += step / ++count;
    squares += step * (x - mean);
  }
  return Normalize(r, mean, std::sqrt(squares / count + r.epsilon()));
}

// `deviation(row, mean, variance)` gives the divisor.
std::vector<Algorithm> Norms(const std::string& op) {
  const auto norm = [&](std::string name, Algorithm::Verdict verdict,
                        float (*deviation)(const Row&, float, float)) {
    return ByRows(op, std::move(name), verdict, [=](const Row& r) {
      const float mean = op == "layer_norm" ? InOrder(r.x) / r.size() : 0;
      return Normalize(r, mean, deviation(r, mean, InOrder(SquaresAbout(r, mean)) / r.size()));
    });
  };
  std::vector<Algorithm> algorithms = {
      norm("two_pass", kSound,
           [](const Row& r, float, float variance) { return std::sqrt(variance + r.epsilon()); }),
      norm("epsilon_outside", kCareless,
           [](const Row& r, float, float variance) { return std::sqrt(variance) + r.epsilon(); }),
      norm("fixed_epsilon", kCareless,
           [](const Row&, float, float variance) { return std::sqrt(variance + 1e-5F); }),
      norm("unbiased", kCareless,
           [](const Row& r, float, float variance) {
             return std::sqrt(variance * r.size() / std::max(r.size() - 1, 1.0F) + r.epsilon());
           }),
      norm("narrow", kCarelessIn16Bits, [](const Row& r, float mean, float) {
        return std::sqrt(InDType(r, SquaresAbout(r, mean)) / r.size() + r.epsilon());
      })};
  if (op != "layer_norm") return algorithms;
  algorithms.push_back(ByRows(op, "welford", kSound, Welford));
  algorithms.push_back(norm("mean_of_squares", kCareless, [](const Row& r, float mean, float) {
    const float variance = InOrder(SquaresAbout(r, 0)) / r.size() - mean * mean;
    return std::sqrt(std::max(variance, 0.0F) + r.epsilon());
  }));
  return algorithms;
}

float Gelu(float x, bool by_tanh) {
  return 0.5F * x *
         (1 + (by_tanh ? std::tanh(0.7978845608F * (x + 0.044715F * x * x * x))
                       : std::erf(x * 0.7071067812F)));
}

std::vector<Algorithm> Functions() {
  const auto each = [](std::string op, std::string name, Algorithm::Verdict verdict,
                       float (*function)(float)) {
    return ByRows(std::move(op), std::move(name), verdict,
                  [=](const Row& r) { return r.Map(function); });
  };
  const auto gelu = [](std::string name, Algorithm::Verdict verdict, bool for_none, bool for_tanh) {
    return ByRows("gelu", std::move(name), verdict, [=](const Row& r) {
      const bool by_tanh = AttrOf<std::string>(r.call, "approximate") == "tanh";
      return r.Map([&](float x) { return Gelu(x, by_tanh ? for_tanh : for_none); });
    });
  };
  return {gelu("as_asked", kSound, false, true),
          gelu("always_erf", kCareless, false, false),
          gelu("always_tanh", kCareless, true, true),
          each("exp", "base_two", kSound,
               [](float x) { return std::exp2(x * std::numbers::log2e_v<float>); }),
          each("log", "library", kSound, [](float x) { return std::log(x); }),
          each("tanh", "library", kSound, [](float x) { return std::tanh(x); }),
          each("tanh", "by_exp", kCareless,
               [](float x) { return (std::exp(2 * x) - 1) / (std::exp(2 * x) + 1); }),
          each("silu", "quotient", kSound, [](float x) { return x / (1 + std::exp(-x)); }),
          each("sigmoid", "quotient", kSound, [](float x) { return 1 / (1 + std::exp(-x)); }),
          each("sigmoid", "overflowing", kCareless,
               [](float x) { return std::exp(x) / (1 + std::exp(x)); })};
}

}  // namespace

std::vector<Algorithm> RowAlgorithms() {
  std::vector<Algorithm> all;
  for (const auto& some :
       {Sums(), Softmaxes(), Norms("layer_norm"), Norms("rms_norm"), Functions()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace assay::ops
