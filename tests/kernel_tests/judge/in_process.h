// Judges a `relu` kernel that is a function of the test, with no runner process.
#ifndef ASSAY_TESTS_KERNEL_TESTS_JUDGE_IN_PROCESS_H_
#define ASSAY_TESTS_KERNEL_TESTS_JUDGE_IN_PROCESS_H_

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <span>

#include "server/kernel_tests/kernel_workload.h"

namespace assay::kernel_tests {

// One launch, in float32. `out` has the right answer already, for the test's kernel to spoil.
struct ReluCall {
  std::span<float> x;
  std::span<float> out;
  // From 1, over the whole job.
  int number;
  Observation seen = {};
  absl::Status service_fault = {};
};
using ReluKernel = std::function<void(ReluCall&)>;

class InProcessRunner final : public Runner {
 public:
  InProcessRunner(const ReluKernel& kernel, int& calls) : kernel_(kernel), calls_(calls) {}

  Arena& arena() override { return *arena_; }
  DeviceId device() const override { return DeviceId::Cpu(); }
  void Retire() override {}

  absl::StatusOr<Observation> Run(wire::Request& request, Seconds /*timeout*/,
                                  const std::stop_token& /*stop*/) override {
    ReluCall call = {Floats(request.inputs(0)), Floats(request.outputs(0)), ++calls_};
    std::ranges::transform(call.x, call.out.begin(), [](float x) { return std::max(x, 0.0F); });
    kernel_(call);
    ASSAY_RETURN_IF_ERROR(call.service_fault);
    return call.seen;
  }

 private:
  std::span<float> Floats(const wire::Tensor& tensor) const {
    size_t count = 1;
    for (const int64_t extent : tensor.type().shape()) count *= extent;
    return {reinterpret_cast<float*>(arena_->data() + tensor.offset()), count};
  }

  const ReluKernel& kernel_;
  int& calls_;
  std::unique_ptr<Arena> arena_ = Arena::Create().value();
};

class InProcessRunners final : public Runners {
 public:
  explicit InProcessRunners(ReluKernel kernel) : kernel_(std::move(kernel)) {}

  bool IsSlowToPrepare() const override { return false; }
  absl::Status Prepare(Preparation& /*preparation*/) override { return absl::OkStatus(); }
  std::string WhyMissing(DeviceId /*device*/, const v1::KernelCode* /*code*/) const override {
    return "";
  }
  const DetectorSet& detectors() const override { return detectors_; }
  absl::StatusOr<std::unique_ptr<Runner>> Lease(const LeaseRequest& /*request*/,
                                                const std::stop_token& /*stop*/) override {
    return std::make_unique<InProcessRunner>(kernel_, calls_);
  }

 private:
  ReluKernel kernel_;
  DetectorSet detectors_;
  int calls_ = 0;
};

struct NoFiles final : Files {
  absl::StatusOr<std::string> Path(std::string_view /*digest*/) override {
    return FailedPrecondition("no files");
  }
  absl::StatusOr<std::string> Store(absl::FunctionRef<std::string_view()> /*next*/) override {
    return FailedPrecondition("no files");
  }
};

struct LastResult final : ResultSink {
  bool Wants(int64_t /*case_index*/) const override { return true; }
  void Emit(v1::CaseResult emitted) override { result = std::move(emitted); }

  v1::CaseResult result;
};

// `x` is the fields of the input, and `test` more fields of the test, in protobuf's text format.
inline v1::CaseResult Judge(ReluKernel kernel, const std::string& x = "shape {extents {size: 64}}",
                            const std::string& test = "") {
  v1::JobSpec spec;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      R"(suites {name: "s" tests {name: "t" devices: "cpu" )" + test +
          R"( kernel {op: "relu" dtypes: DTYPE_FLOAT32 modes: MODE_EAGER
                      inputs {tensors {name: "x" )" +
          x + "}}}}}",
      &spec));
  NoFiles files;
  const std::unique_ptr<Workload> workload =
      PlanKernelTests({"ann", spec, files, {}},
                      std::make_unique<InProcessRunners>(std::move(kernel)))
          .value();
  EXPECT_EQ(workload->case_count(), 1);
  LastResult sink;
  workload->Run(0, sink, {});
  return sink.result;
}

}  // namespace assay::kernel_tests

#endif  // ASSAY_TESTS_KERNEL_TESTS_JUDGE_IN_PROCESS_H_
