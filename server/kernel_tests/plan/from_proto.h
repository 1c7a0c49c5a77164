// Converts between the API's messages and the operators' plain types, which do not use Protobuf.
#ifndef ASSAY_SERVER_KERNEL_TESTS_PLAN_FROM_PROTO_H_
#define ASSAY_SERVER_KERNEL_TESTS_PLAN_FROM_PROTO_H_

#include <string>

#include "assay/v1/suite.pb.h"
#include "base/status.h"
#include "server/ops/operator.h"

namespace assay::kernel_tests {

absl::StatusOr<ops::Fill> FillFromProto(const v1::Generator& generator);
v1::Generator FillToProto(const ops::Fill& fill);

// Nothing unless it is one value.
std::optional<ops::Attr> AttrFromProto(const v1::Attr& attr);
v1::Attr AttrToProto(const ops::Attr& attr);

// These print a value in the syntax of a suite, so that a suite reads back the same value.
std::string RealText(double value);
std::string ScalarText(const v1::Scalar& scalar);
// A boolean is held as an integer, so it prints as `true` or `false` only if `op` declares it so.
std::string AttrText(const ops::Operator* op, std::string_view name, const ops::Attr& attr);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_PLAN_FROM_PROTO_H_
