// The outcomes of one run's checks.
#ifndef ASSAY_SERVER_HARNESS_CHECKS_CHECK_H_
#define ASSAY_SERVER_HARNESS_CHECKS_CHECK_H_

#include <string>
#include <string_view>
#include <vector>

#include "assay/v1/result.pb.h"

namespace assay::harness {

v1::Check FailedCheck(std::string message, std::string_view tensor = {});

class Checks {
 public:
  void Pass(std::string_view name);
  void Fail(std::string_view name, std::string message, std::string_view tensor = {});
  // A check may run on several tensors. It keeps its first failure.
  void Add(std::string_view name, v1::Check check);

  // Takes back a failure that another check turns out to explain.
  void Retract(std::string_view name);

  // The most telling failure, or null. A stray write explains wrong values, not the other way.
  const v1::Check* FirstFailure() const;
  bool ok() const { return failure_count_ == 0; }
  // Counts a check each time that it fails.
  int failure_count() const { return failure_count_; }
  bool Failed(std::string_view name) const;

  // Puts "`whose`: " before each failure's message.
  void Attribute(std::string_view whose);

  // Sets the result's checks, verdict and reason.
  void MoveTo(v1::CaseResult& result) &&;

 private:
  google::protobuf::RepeatedPtrField<v1::Check> checks_;
  int failure_count_ = 0;
};

}  // namespace assay::harness

#endif  // ASSAY_SERVER_HARNESS_CHECKS_CHECK_H_
