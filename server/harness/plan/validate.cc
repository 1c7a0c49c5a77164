#include "server/harness/plan/validate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/no_room.h"
#include "base/text.h"
#include "proto/names.h"
#include "server/harness/plan/field.h"

namespace assay::harness {
namespace {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

constexpr int kMostEntries = 128;

constexpr auto kCheckNames = std::to_array<std::string_view>(
    {"shape", "dtype", "values", "unwritten", "bounds", "inputs", "distribution", "gradient",
     "consistency", "determinism", "error", "state", "capture", "crash", "timeout", "sanitizer",
     "assertion"});

absl::Status CheckName(std::string_view name, std::set<std::string_view>& seen) {
  constexpr size_t kLongest = 256;
  if (name.empty()) return InvalidArgument("name: is required");
  if (name.size() > kLongest) return InvalidArgument("name: is longer than {} bytes", kLongest);
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) {
    return InvalidArgument("name: `{}` holds a \"/\" or a NUL", Printable(name));
  }
  if (!seen.insert(name).second) return InvalidArgument("name: `{}` is used twice", name);
  return absl::OkStatus();
}

template <typename T>
absl::Status CheckNames(const Repeated<T>& entries, std::string_view field) {
  if (entries.size() > kMostEntries) return InvalidArgument("{}: has over {}", field, kMostEntries);
  std::set<std::string_view> seen;
  for (int i = 0; i < entries.size(); ++i) {
    ASSAY_RETURN_IF_ERROR(InEntry(CheckName(entries[i].name(), seen), field, std::to_string(i)));
  }
  return absl::OkStatus();
}

template <typename Enum>
absl::Status CheckEnums(const google::protobuf::RepeatedField<int>& values,
                        std::string_view field) {
  for (const int value : values) {
    if (Name(static_cast<Enum>(value)).empty()) {
      return InvalidArgument("{}: {} is not one of its values", field, value);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDevices(const Repeated<std::string>& devices, std::string_view field) {
  if (devices.size() > kMostEntries) return InvalidArgument("{}: has over {}", field, kMostEntries);
  for (const std::string_view device : devices) {
    const bool numbered = device.starts_with("cuda:") && device.size() > 5 && device.size() <= 11 &&
                          device.find_first_not_of("0123456789", 5) == std::string_view::npos;
    if (device != "cpu" && device != "cuda" && !numbered) {
      return InvalidArgument("{}: `{}` is not cpu, cuda or cuda:N", field, device);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckTimeout(const google::protobuf::Duration& timeout, std::string_view field) {
  const bool positive = timeout.seconds() >= 0 && timeout.nanos() >= 0 &&
                        (timeout.seconds() > 0 || timeout.nanos() > 0);
  return positive ? absl::OkStatus() : InvalidArgument("{}: must be positive", field);
}

absl::Status CheckSelector(const v1::Selector& selector) {
  if (selector.reason().empty()) return InvalidArgument("reason: is required");
  if (!selector.check().empty() &&
      std::ranges::find(kCheckNames, selector.check()) == kCheckNames.end()) {
    return InvalidArgument("check: there is no check `{}`; the nearest is `{}`", selector.check(),
                           Nearest(selector.check(), kCheckNames));
  }
  ASSAY_RETURN_IF_ERROR(CheckDevices(selector.devices(), "devices"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Mode>(selector.modes(), "modes"));
  return CheckEnums<v1::DType>(selector.dtypes(), "dtypes");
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
  if (test.outputs().empty()) return InvalidArgument("op: give one, or `outputs` for your own");
  if (test.kernels().empty()) return InvalidArgument("kernels: a test's own operator needs one");
  if (test.grad() && !test.has_reference()) return InvalidArgument("grad: needs a `reference`");
  bool judged = false;
  for (const v1::Output& output : test.outputs()) {
    ASSAY_RETURN_IF_ERROR(InEntry(CheckTolerance(output.tolerance()), "outputs", output.name()));
    if (output.tolerance().preset() == v1::Tolerance::PRESET_IGNORE) continue;
    judged = true;
    const v1::Tensor* expected = FindNamed(test.expected_outputs(), output.name());
    if (!test.has_reference() && test.expected_errors().empty() &&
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
    if ((code.device() != "cpu" && code.device() != "cuda") ||
        !devices.insert(code.device()).second) {
      return InvalidArgument("kernels.device: there may be one for cpu and one for cuda");
    }
  }
  if (test.has_reference() && test.reference().device() != "cpu") {
    return InvalidArgument("reference.device: a reference is a CPU kernel");
  }
  return absl::OkStatus();
}

absl::Status CheckKernelTest(const v1::KernelTest& test) {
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
    return InvalidArgument("tolerance: only one of a test's `outputs` can be ignored");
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

absl::Status CheckTest(const v1::Test& test, std::set<std::string_view>& names) {
  ASSAY_RETURN_IF_ERROR(CheckName(test.name(), names));
  ASSAY_RETURN_IF_ERROR(CheckDevices(test.devices(), "devices"));
  if (test.has_timeout()) ASSAY_RETURN_IF_ERROR(CheckTimeout(test.timeout(), "timeout"));
  for (const auto* selectors : {&test.skip(), &test.xfail()}) {
    for (int i = 0; i < selectors->size(); ++i) {
      ASSAY_RETURN_IF_ERROR(InEntry(CheckSelector((*selectors)[i]),
                                    selectors == &test.skip() ? "skip" : "xfail",
                                    std::to_string(i)));
    }
  }
  if (test.has_kernel()) return CheckKernelTest(test.kernel());
  return test.has_gtest() ? absl::OkStatus() : InvalidArgument("kind: set `kernel` or `gtest`");
}

absl::Status CheckOptions(const v1::RunOptions& options) {
  ASSAY_RETURN_IF_ERROR(CheckDevices(options.devices(), "options.devices"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::DType>(options.dtypes(), "options.dtypes"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Mode>(options.modes(), "options.modes"));
  ASSAY_RETURN_IF_ERROR(CheckEnums<v1::Layout>(options.layouts(), "options.layouts"));
  if (options.has_timeout()) {
    ASSAY_RETURN_IF_ERROR(CheckTimeout(options.timeout(), "options.timeout"));
  }
  const v1::Shard& shard = options.shard();
  if (options.has_shard() && (shard.index() < 1 || shard.index() > shard.count())) {
    return InvalidArgument("options.shard: {}/{} needs 1 <= index <= count", shard.index(),
                           shard.count());
  }
  if (options.filters_size() > kMostEntries * 8) {
    return InvalidArgument("options.filters: has over {}; use only_cases", kMostEntries * 8);
  }
  if (options.repeat() < 0) return InvalidArgument("options.repeat: is negative");
  if (!v1::RunOptions::Dumps_IsValid(options.dumps())) {
    return InvalidArgument("options.dumps: is not one of its values");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateSpec(const v1::JobSpec& spec) {
  ASSAY_RETURN_IF_ERROR(CheckOptions(spec.options()));
  if (spec.suites().empty()) return InvalidArgument("suites: there are none");
  std::set<std::string_view> suite_names;
  for (int s = 0; s < spec.suites_size(); ++s) {
    const v1::Suite& suite = spec.suites(s);
    if (const absl::Status status = CheckName(suite.name(), suite_names); !status.ok()) {
      return InvalidArgument("suites[{}].{}", s, Message(status));
    }
    std::set<std::string_view> test_names;
    for (int t = 0; t < suite.tests_size(); ++t) {
      ASSAY_RETURN_IF_ERROR(InTest(CheckTest(suite.tests(t), test_names), spec, s, t));
    }
  }
  return absl::OkStatus();
}

absl::Status InTest(const absl::Status& status, const v1::JobSpec& spec, int suite, int test) {
  if (status.ok()) return status;
  // gRPC sends the message in a header, and drops the connection if that is too long.
  constexpr size_t kLongest = 1500;
  const std::string& origin = spec.suites(suite).tests(test).origin();
  const std::string message = origin + (origin.empty() ? "" : ": ") + Message(status);
  return Reworded(status, fmt::format("{} (in suites[{}].tests[{}])",
                                      Printable(message.substr(0, kLongest)), suite, test));
}

}  // namespace assay::harness
