#include "server/kernel_tests/plan/validate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/no_room.h"
#include "base/text.h"
#include "proto/names.h"
#include "server/workload/field.h"
#include "server/workload/spec_check.h"

namespace assay::kernel_tests {
namespace {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

template <typename T>
absl::Status CheckNames(const Repeated<T>& entries, std::string_view field) {
  if (entries.size() > kMostEntries) return InvalidArgument("{}: has over {}", field, kMostEntries);
  std::set<std::string_view> seen;
  for (int i = 0; i < entries.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(InEntry(CheckName(entries[i].name(), seen), field, std::to_string(i)));
  }
  return absl::OkStatus();
}

absl::Status CheckTolerance(const v1::Tolerance& tolerance) {
  for (const double part : {tolerance.fixed().rtol(), tolerance.fixed().atol()}) {
    if (!std::isfinite(part) || part < 0) {
      return InvalidArgument("tolerance: rtol and atol must be finite and not negative");
    }
  }
  const int chosen = tolerance.has_compute() ? int{tolerance.compute()} : int{tolerance.preset()};
  const bool known = tolerance.has_compute() ? v1::Tolerance::Compute_IsValid(chosen)
                                             : v1::Tolerance::Preset_IsValid(chosen);
  if ((tolerance.has_compute() || tolerance.has_preset()) && (chosen == 0 || !known)) {
    return InvalidArgument("tolerance: {} is not one of its values", chosen);
  }
  return absl::OkStatus();
}

absl::Status CheckDim(const v1::Dim& dim) {
  if (dim.has_sweep() != dim.sizes().empty())
    return InvalidArgument("sizes: give them, or a sweep");
  if (dim.sweep().min() < 0 || dim.sweep().min() > dim.sweep().max()) {
    return InvalidArgument("sweep: needs 0 <= min <= max");
  }
  std::set<int64_t> seen;
  for (const int64_t size : dim.sizes()) {
    if (size < 0) return InvalidArgument("sizes: {} is negative", size);
    if (!seen.insert(size).second) return InvalidArgument("sizes: {} is there twice", size);
  }
  return absl::OkStatus();
}

absl::Status CheckOwnOperator(const v1::KernelTest& test) {
  const bool is_python = !test.kernels().empty() && std::ranges::all_of(test.kernels(), IsPython);
  const bool needs_none = IsPython(test.reference()) ||
                          (is_python && (test.has_verify() || !test.expected_errors().empty()));
  if (test.outputs().empty() && !needs_none) {
    return is_python ? InvalidArgument("op: give one, or a `reference` or `verify` for your own")
                     : InvalidArgument("op: give one, or `outputs` for your own");
  }
  if (test.outputs().empty() && !test.has_inputs() && !test.has_make_inputs()) {
    return InvalidArgument("inputs: a test's own operator needs them, or `make_inputs`");
  }
  if (test.consistent() && test.has_verify() && !test.has_reference()) {
    return InvalidArgument("consistent: needs a `reference` for its bounds");
  }
  if (test.kernels().empty()) return InvalidArgument("kernels: a test's own operator needs one");
  if (test.grad() && !test.has_reference()) return InvalidArgument("grad: needs a `reference`");
  if (!test.in_place().empty()) {
    return InvalidArgument(
        "in_place: needs `op`; in your own operator, name the output like the input");
  }
  bool judged = test.outputs().empty() || test.has_verify();
  for (const v1::Output& output : test.outputs()) {
    ASSAY_RETURN_IF_ERROR(InEntry(CheckTolerance(output.tolerance()), "outputs", output.name()));
    if (output.tolerance().preset() == v1::Tolerance::PRESET_IGNORE) continue;
    judged = true;
    const v1::Tensor* expected = FindNamed(test.expected_outputs(), output.name());
    if (!test.has_reference() && !test.has_verify() && test.expected_errors().empty() &&
        (expected == nullptr || expected->source_case() == v1::Tensor::SOURCE_NOT_SET)) {
      return InvalidArgument("outputs.{}: nothing judges it: give a `reference` or expected values",
                             output.name());
    }
  }
  return judged ? absl::OkStatus() : InvalidArgument("outputs: every one of them is ignored");
}

absl::Status CheckKernelCodes(const v1::KernelTest& test) {
  std::set<std::string_view> devices;
  for (const v1::KernelCode& code : test.kernels()) {
    if (test.grad() && code.framework() == "numpy")
      return InvalidArgument("grad: NumPy has no autograd");
    if (IsPython(code) && code.device().empty() && test.kernels_size() == 1) continue;
    if (!IsKindOfDevice(code.device()) || !devices.insert(code.device()).second) {
      return InvalidArgument("kernels.device: there may be one for cpu and one for cuda");
    }
  }
  const auto is_for_cpu = [](const v1::KernelCode& code) {
    return code.device().empty() ? IsPython(code)
                                 : DeviceId::Parse(code.device()) == DeviceId::Cpu();
  };
  if (test.has_reference() && !is_for_cpu(test.reference())) {
    return InvalidArgument("reference.device: a reference is a CPU kernel");
  }
  if (test.has_make_inputs() && !(IsPython(test.make_inputs()) && is_for_cpu(test.make_inputs()))) {
    return InvalidArgument("make_inputs: must be a Python function, and runs on the CPU");
  }
  if (test.has_verify() && !(IsPython(test.verify()) && is_for_cpu(test.verify()))) {
    return InvalidArgument("verify: must be a Python function, and runs on the CPU");
  }
  if (test.has_make_inputs() && (test.has_inputs() || !test.shapes().empty())) {
    return InvalidArgument("make_inputs: give it or `inputs`, not both");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateKernelTest(const v1::KernelTest& test) {
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::DType>(test.dtypes(), "dtypes"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Mode>(test.modes(), "modes"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Layout>(test.layouts(), "layouts"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::ErrorKind>(test.expected_errors(), "expected_errors"));
  ASSAY_RETURN_IF_ERROR(CheckNames(test.inputs().tensors(), "inputs"));
  ASSAY_RETURN_IF_ERROR(CheckNames(test.outputs(), "outputs"));
  ASSAY_RETURN_IF_ERROR(CheckNames(test.expected_outputs(), "expected_outputs"));
  ASSAY_RETURN_IF_ERROR(CheckNames(test.dims(), "dims"));
  ASSAY_RETURN_IF_ERROR(CheckTolerance(test.tolerance()));
  ASSAY_RETURN_IF_ERROR(CheckKernelCodes(test));
  for (const v1::Dim& dim : test.dims()) {
    ASSAY_RETURN_IF_ERROR(InEntry(CheckDim(dim), "dims", dim.name()));
  }
  if (test.tolerance().preset() == v1::Tolerance::PRESET_IGNORE) {
    return InvalidArgument(
        "tolerance: `ignore` is for an entry of `outputs`, not for a whole test");
  }
  if (!test.expected_errors().empty() && (!test.expected_outputs().empty() || test.grad())) {
    return InvalidArgument("expected_errors: a refused call has no outputs and no gradient");
  }
  if (test.op().empty()) return CheckOwnOperator(test);
  if (!test.outputs().empty()) {
    return InvalidArgument("outputs: are for a test's own operator, and this one names `op`");
  }
  return absl::OkStatus();
}

}  // namespace assay::kernel_tests
