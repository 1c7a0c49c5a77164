// Descriptions of generated values. They mirror the API's `Generator`, which documents them, so
// that any input of a sweep can be written in a suite.
#ifndef ASSAY_SERVER_OPS_FILL_H_
#define ASSAY_SERVER_OPS_FILL_H_

#include <complex>
#include <cstdint>
#include <variant>
#include <vector>

namespace assay::ops {

// Any kind suits any dtype. Each part of a complex element is drawn like a real one.
struct Fill {
  // Standard normal, or small integers.
  struct Default {
    bool operator==(const Default&) const = default;
  };
  // In [low, high) after rounding to the dtype, as long as it has a value there.
  struct Uniform {
    double low;
    double high;
    bool operator==(const Uniform&) const = default;
  };
  struct Normal {
    double mean;
    double std;
    bool operator==(const Normal&) const = default;
  };
  // `last` is included.
  struct Integers {
    int64_t low;
    int64_t last;
    bool operator==(const Integers&) const = default;
  };
  struct Constant {
    std::variant<int64_t, std::complex<double>> value;
    bool operator==(const Constant&) const = default;
  };
  // No ties along the last axis, which must be no longer than the dtype has values.
  struct Distinct {
    bool operator==(const Distinct&) const = default;
  };
  // Either sign, with magnitudes spread evenly over the exponents of [low, high].
  struct Magnitudes {
    double low;
    double high;
    bool operator==(const Magnitudes&) const = default;
  };

  struct Sprinkle {
    enum Where : uint8_t { kAnywhere, kOncePerRow, kRowStart, kRowEnd };
    std::vector<double> values = {};
    Where where = kAnywhere;
    double fraction = 0;
    bool operator==(const Sprinkle&) const = default;
  };

  std::variant<Default, Uniform, Normal, Integers, Constant, Distinct, Magnitudes> kind = Default{};
  double ramp = 0;
  Sprinkle sprinkle = {};

  // False if either sprinkles a NaN.
  bool operator==(const Fill&) const = default;
};

}  // namespace assay::ops

#endif  // ASSAY_SERVER_OPS_FILL_H_
