// What the daemon takes from clients and from runners.
#include <algorithm>
#include <cmath>

#include "client/suite/read/suite.h"
#include "server/host/pool/reply.h"
#include "server/host/pool/sanitizer_report.h"
#include "server/kernel_tests/plan/job_plan.h"
#include "server/ops/registry.h"
#include "server/program_tests/pytest/events.h"
#include "server/workload/spec_check.h"
#include "tests/fuzz/message_edits.h"
#include "tests/fuzz/targets.h"

namespace assay::fuzz {
namespace {

std::string UploadedDigest() { return std::string(64, 'a'); }

class OneUpload : public Files {
 public:
  absl::StatusOr<std::string> Path(std::string_view digest) override {
    if (digest == UploadedDigest()) return "/proc/self/exe";
    return FailedPrecondition("no such upload");
  }
  absl::StatusOr<std::string> Store(absl::FunctionRef<std::string_view()> /*next*/) override {
    Require(false, "planning stores nothing");
    return "";
  }
};

// With what a suite cannot have without files: kernels, a reference and a tensor file.
void MakeOwnOperator(v1::KernelTest& test) {
  test.clear_op();
  v1::KernelCode& code = *test.add_kernels();
  code.set_device("cpu");
  code.add_sources()->set_path("k.cc");
  code.mutable_sources(0)->set_digest(UploadedDigest());
  *test.mutable_reference() = code;
  test.add_outputs()->set_name("x");
  v1::FileTensor& file = *test.mutable_inputs()->mutable_tensors(0)->mutable_file();
  file.set_digest(UploadedDigest());
  file.set_dtype(v1::DTYPE_FLOAT32);
  test.clear_expected_outputs();
}

// One for each test of the sample suites, and one with its own operator.
const std::vector<v1::JobSpec>& SampleSpecs() {
  static const std::vector<v1::JobSpec> specs = [] {
    std::vector<v1::JobSpec> made;
    client::Uploads uploads;
    client::LocalFiles files(uploads);
    for (const std::string& text : SampleSuites()) {
      const v1::Suite whole = client::ReadSuite(text, "s.yaml", {}, files).value();
      for (const v1::Test& test : whole.tests()) {
        v1::JobSpec& spec = made.emplace_back();
        spec.mutable_options();
        spec.add_suites()->set_name("s");
        *spec.mutable_suites(0)->add_tests() = test;
      }
    }
    made.push_back(made.front());
    MakeOwnOperator(*made.back().mutable_suites(0)->mutable_tests(0)->mutable_kernel());
    return made;
  }();
  return specs;
}

std::vector<std::string> RequestWords() {
  std::vector<std::string> words = {"",
                                    "a",
                                    "b",
                                    "x",
                                    "y",
                                    "out",
                                    "index",
                                    "weight",
                                    "grad_out",
                                    "M",
                                    "N",
                                    "axis",
                                    "axes",
                                    "perm",
                                    "shape",
                                    "min",
                                    "max",
                                    "seed",
                                    "to",
                                    "scale",
                                    "causal",
                                    "approximate",
                                    "tanh",
                                    "int8",
                                    "cpu",
                                    "cuda",
                                    "cuda:1",
                                    "cuda:99999999999",
                                    "cpu+cuda",
                                    "values",
                                    "*",
                                    "*/[a",
                                    "../k.cc",
                                    "k.cu",
                                    UploadedDigest()};
  for (const ops::Operator& op : ops::AllOperators()) words.emplace_back(op.name);
  return words;
}

// The first byte picks a sample, and the rest edit it.
bool PlansAsJob(std::string_view input) {
  if (input.empty()) return false;
  static const std::vector<std::string> words = RequestWords();
  v1::JobSpec edited = SampleSpecs()[static_cast<uint8_t>(input[0]) % SampleSpecs().size()];
  ApplyEdits(input.substr(1), words, edited);
  v1::JobSpec spec;
  Require(spec.ParseFromString(edited.SerializeAsString()), "edits keep a message valid");

  const Limits limits = {.max_cases_per_job = 2000};
  OneUpload files;
  const auto plan = [&]() -> absl::StatusOr<kernel_tests::JobPlan> {
    ASSAY_RETURN_IF_ERROR(CheckSpec(spec));
    return kernel_tests::JobPlan::Make(limits, spec, files);
  }();
  if (!plan.ok()) {
    Require(absl::IsInvalidArgument(plan.status()) || absl::IsResourceExhausted(plan.status()) ||
                absl::IsFailedPrecondition(plan.status()),
            "a refusal has a documented code: " + plan.status().ToString());
    return false;
  }
  Require(plan->case_count() <= limits.max_cases_per_job, "a job keeps to its limit");
  for (int64_t i = 0; i < std::min<int64_t>(plan->batch_count(), 8); ++i) {
    const kernel_tests::KernelBatch batch = plan->batch(i);
    Require(plan->BatchOfCase(batch.first_case) == i, "a case leads back to its batch");
    Require(!batch.CaseName(batch.cases.front()).empty(), "a case has a name");
  }
  return true;
}

std::vector<std::string> RequestSeeds() {
  std::vector<std::string> seeds;
  seeds.reserve(SampleSpecs().size());
  for (size_t i = 0; i < SampleSpecs().size(); ++i) seeds.emplace_back(1, static_cast<char>(i));
  return seeds;
}

constexpr uint64_t kRequestId = 7;

std::string Framed(std::string_view edits) {
  static const std::vector<std::string> words = {"", "text", "\xff\x1b", std::string(5000, 'x')};
  wire::Reply reply;
  reply.set_id(kRequestId);
  reply.add_output_types()->add_shape(3);
  ApplyEdits(edits, words, reply);
  return wire::Frame(reply);
}

// The first byte gives the size of the pieces, and whether the rest are edits or raw bytes.
bool ReadsAsReply(std::string_view input) {
  if (input.empty()) return false;
  const auto control = static_cast<uint8_t>(input[0]);
  const std::string bytes =
      control % 2 == 0 ? Framed(input.substr(1)) : std::string(input.substr(1));
  host::ReadSanitizerReports(bytes);
  host::ReplyReader reader(kRequestId);
  Observation observation;
  for (size_t at = 0, piece = 1 + control / 2; at < bytes.size(); at += piece) {
    const absl::StatusOr<bool> settled =
        reader.Take(std::string_view(bytes).substr(at, piece), observation);
    if (!settled.ok()) return false;
    if (!*settled) continue;
    if (observation.ending != Observation::kReplied) return false;
    Require(observation.reply.id() == kRequestId, "a reply answers its request");
    Require(!observation.reply.has_crash(), "a crash is no answer");
    Require(std::isfinite(observation.reply.kernel_seconds()), "a reply's time is a number");
    return true;
  }
  return false;
}

std::vector<std::string> ReplySeeds() { return {"\x02", "\x03" + Framed("")}; }

bool ReadsAsPytestEvent(std::string_view input) {
  const auto event = program_tests::pytest::ParseEvent(input);
  if (!event) return false;
  if (const auto* finished = std::get_if<program_tests::pytest::Finished>(&*event)) {
    v1::CaseResult result;
    Record(finished->outcome, result);
    Require(v1::CaseResult().ParseFromString(result.SerializeAsString()), "a result can be sent");
    Require(std::isfinite(result.timings().launch_seconds()), "a test's time is a number");
  }
  return true;
}

std::vector<std::string> PytestEventSeeds() {
  return {R"({"collecting": "a.py"})", R"({"tests": [["a.py::t", "a.py"]]})",
          R"({"ready": {"why_no_forks": "", "most_failures": 1, "notes": ["n"]}})",
          R"({"outcome": {"kind": "failed", "check": "assertion", "message": "é", "seconds": 1e-3,
              "assertions": [{"file": "a.py", "line": 3, "message": "m"}], "warnings": ["w"]}})"};
}

}  // namespace

Target PytestEventTarget() { return {"pytest_event", ReadsAsPytestEvent, PytestEventSeeds}; }
Target RequestTarget() { return {"request", PlansAsJob, RequestSeeds}; }
Target ReplyTarget() { return {"reply", ReadsAsReply, ReplySeeds}; }

}  // namespace assay::fuzz
