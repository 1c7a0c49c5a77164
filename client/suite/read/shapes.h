// Shapes, and the `dims` that they may name.
#ifndef ASSAY_CLIENT_SUITE_READ_SHAPES_H_
#define ASSAY_CLIENT_SUITE_READ_SHAPES_H_

#include "assay/v1/suite.pb.h"
#include "client/suite/yaml/document.h"

namespace assay::client {

using Dims = google::protobuf::RepeatedPtrField<v1::Dim>;

absl::Status ReadDims(const Node& node, Dims& dims);
// Whether it is text other than a number.
bool IsFormula(const Node& node);
absl::Status ReadFormula(const Node& node, const Dims& dims, std::string& formula);

absl::Status ReadShape(const Node& node, const Dims& dims, v1::Shape& shape);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_READ_SHAPES_H_
