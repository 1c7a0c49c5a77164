// The keys of a tensor that describe generated values.
#ifndef ASSAY_CLIENT_SUITE_READ_GENERATORS_H_
#define ASSAY_CLIENT_SUITE_READ_GENERATORS_H_

#include <array>
#include <string_view>

#include "assay/v1/tensor.pb.h"
#include "client/suite/read/shapes.h"
#include "client/suite/yaml/document.h"

namespace assay::client {

// A tensor may have one of these.
inline constexpr std::array<std::string_view, 6> kGeneratorKinds = {
    "uniform", "normal", "integers", "constant", "distinct", "magnitudes"};
inline constexpr std::array<std::string_view, 3> kGeneratorOptions = {"ramp", "sprinkle", "seed"};

// Reads the value of one of those keys.
absl::Status ReadGeneratorKey(std::string_view key, const Node& value, const Dims& dims,
                              v1::Generator& generator);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_GENERATORS_H_
