// The outcomes of one run's checks.
#ifndef ASSAY_SERVER_KERNEL_TESTS_CHECKS_CHECK_H_
#define ASSAY_SERVER_KERNEL_TESTS_CHECKS_CHECK_H_

#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/result.pb.h"
#include "proto/names.h"

namespace assay::kernel_tests {

v1::Check FailedCheck(std::string message, std::string_view tensor = {});

class Checks {
 public:
  void Pass(CheckId id);
  void Fail(CheckId id, std::string message, std::string_view tensor = {});
  // A check may run on several tensors. It keeps its first failure.
  void Add(CheckId id, v1::Check check);

  // Takes back a failure that another check turns out to explain.
  void Retract(CheckId id);

  // Returns the failure that best explains the others, or null. For example, a stray write explains
  // wrong values.
  const v1::Check* FirstFailure() const;
  bool ok() const { return failure_count_ == 0; }
  // A check that fails several times counts several times.
  int failure_count() const { return failure_count_; }
  bool Failed(CheckId id) const;

  // Puts "`whose`: " before each failure's message.
  void Attribute(std::string_view whose);

  // Sets the result's checks, verdict and reason.
  void MoveTo(v1::CaseResult& result) &&;

 private:
  google::protobuf::RepeatedPtrField<v1::Check> checks_;
  int failure_count_ = 0;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_CHECKS_CHECK_H_
