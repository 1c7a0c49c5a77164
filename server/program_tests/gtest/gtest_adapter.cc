#include "server/program_tests/gtest/gtest_adapter.h"

#include <algorithm>

#include "base/no_room.h"
#include "base/text.h"
#include "server/program_tests/gtest/follow.h"
#include "server/program_tests/gtest/program_spec.h"

namespace assay::program_tests {
namespace {

class GtestProgram final : public Program {
 public:
  GtestProgram(const v1::GoogleTestProgram& spec, std::unique_ptr<StagedProgram> staged)
      : spec_(spec), staged_(std::move(staged)) {}

  std::vector<std::string> Notes(bool sanitize, DeviceId device) const override {
    const std::string& name = spec_.program().path();
    std::vector<std::string> notes;
    for (const std::string& argument : spec_.args()) {
      if (!IsOverruled(argument)) continue;
      notes.push_back(fmt::format("{} is not passed to {}: assay orders and reports its tests",
                                  Printable(argument), name));
    }
    if (sanitize && device.is_cpu()) {
      notes.push_back(name + " is prebuilt, so it is sanitized only if it was built to be");
    }
    return notes;
  }

  absl::StatusOr<std::vector<std::string>> List(const host::GpuAccess* gpu,
                                                const std::stop_token& stop) override {
    ASSAY_ASSIGN_OR_RETURN(std::vector<std::string> names, staged_->List({}, gpu, stop));
    takes_long_flags_ = !FitOneProcess(names) && staged_->TakesLongFlags(names[0], gpu, stop);
    constexpr size_t kFewTests = 1000;
    if (names.size() <= kFewTests) return names;
    // A wildcard must not pick what the user's own filter left out.
    ASSAY_ASSIGN_OR_RETURN(std::vector<std::string> all,
                           staged_->List({"--gtest_filter=*"}, gpu, stop));
    filter_ = TestFilter(std::move(all));
    return names;
  }

  std::string_view WhyDisabled(std::string_view test) const override {
    const auto runs_them = [](const std::string& argument) {
      return argument == "--gtest_also_run_disabled_tests" ||
             argument == "--gtest_also_run_disabled_tests=1" ||
             argument == "--gtest_also_run_disabled_tests=true";
    };
    const auto has = [&](const char* part) { return test.find(part) != std::string_view::npos; };
    const bool disabled = test.starts_with("DISABLED_") || has(".DISABLED_") || has("/DISABLED_");
    return disabled && std::ranges::none_of(spec_.args(), runs_them)
               ? "its name starts with DISABLED_"
               : "";
  }

  // It counts whole names, so that any part of them fits too.
  bool FitOneProcess(std::span<const std::string> tests) const override {
    size_t bytes = sizeof "--gtest_filter=";
    for (const std::string& test : tests) bytes += test.size() + 1;
    return takes_long_flags_ || bytes <= StagedProgram::kLongestFlag;
  }

  absl::Status Run(const ProcessOrder& order, const OutcomeSink& sink,
                   const std::stop_token& stop) const override {
    return FollowTests(*staged_, filter_, order, sink, stop);
  }

 private:
  const v1::GoogleTestProgram& spec_;
  const std::unique_ptr<StagedProgram> staged_;
  TestFilter filter_;
  bool takes_long_flags_ = false;
};

absl::Status Validate(const v1::Test& test, const JobContext& job, host::Host& /*host*/) {
  const absl::Status status = ValidateProgram(test.gtest(), job.files);
  return status.ok() ? status : Reworded(status, "gtest." + Message(status));
}

absl::StatusOr<std::unique_ptr<Program>> Stage(const v1::Test& test, const JobContext& job,
                                               host::Host& host, const std::stop_token& /*stop*/) {
  ASSAY_ASSIGN_OR_RETURN(auto staged, StagedProgram::Stage(host, test.gtest(), job.files));
  return std::make_unique<GtestProgram>(test.gtest(), std::move(staged));
}

}  // namespace

Adapter GoogleTestAdapter() { return {v1::Test::kGtest, "gtest", Validate, Stage}; }

}  // namespace assay::program_tests
