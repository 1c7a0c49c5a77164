#include "server/host/pool/sanitizer_report.h"

#include <gtest/gtest.h>

namespace assay::host {
namespace {

std::string Finding(std::string_view output) { return ReadSanitizerReports(output).finding; }

TEST(SanitizerReportTest, FindsEachSanitizersSummary) {
  EXPECT_EQ(Finding("k.cc:3:9: runtime error: shift exponent 40\n  #0"),
            "runtime error: shift exponent 40");
  EXPECT_EQ(Finding("==1==ERROR: AddressSanitizer: at 0x1\nSUMMARY: AddressSanitizer: k.cc:3\n"),
            "AddressSanitizer: k.cc:3");
  for (const std::string heading :
       {"Invalid __global__ read", "Error: Race reported between Write",
        "Potential invalid __shared__ read", "Warpgroup MMA sequence error detected"}) {
    EXPECT_EQ(Finding("========= COMPUTE-SANITIZER\n========= " + heading), heading);
  }
}

TEST(SanitizerReportTest, KnowsANewKindOfReportByItsForm) {
  EXPECT_EQ(Finding("========= Novel fault\n=========     at k()+0x10\n"), "Novel fault");
}

TEST(SanitizerReportTest, BannersAndCleanSummariesAreNoFindings) {
  EXPECT_EQ(Finding("========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0"), "");
  EXPECT_EQ(Finding("========= RACECHECK SUMMARY: 0 hazards displayed (0 errors)"), "");
  EXPECT_EQ(Finding("========= my own banner =========\n    at last\n"), "");
}

TEST(SanitizerReportTest, ABannerMayUseAReportsWords) {
  EXPECT_EQ(Finding("============ Uninitialized cache ============\n"), "");
}

TEST(SanitizerReportTest, AReportMayLieAnywhereInALongLine) {
  for (int before = 4000; before < 4200; ++before) {
    const std::string line =
        std::string(before, '.') + "========= Error: Race reported in " + std::string(9000, 'k');
    EXPECT_TRUE(Finding(line).starts_with("Error: Race reported")) << before;
  }
}

TEST(SanitizerReportTest, ARaceWithinAWarpIsAWarning) {
  const SanitizerReports reports =
      ReadSanitizerReports("========= Warning: Race reported\n=========     and Read\n");
  EXPECT_EQ(reports.finding, "");
  EXPECT_EQ(reports.warning, "Warning: Race reported");
}

TEST(SanitizerReportTest, AReportMayComeInPiecesAfterAnEndlessLine) {
  SanitizerWatch watch;
  watch(std::string(100'000, 'x') + "=====");
  watch("==== Barrier er");
  watch("ror\n");
  EXPECT_EQ(watch.Take().finding, "Barrier error");
  EXPECT_EQ(watch.Take().finding, "");
}

}  // namespace
}  // namespace assay::host
