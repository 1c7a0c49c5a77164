#include "server/host/compile/flags.h"

#include "server/host/compile/gpu_targets.h"
#include "tests/support/status_matchers.h"

namespace assay::host {
namespace {

using testing::ElementsAre;

absl::StatusOr<CompilerFlags> Sorted(const char* device, const std::vector<std::string>& flags) {
  v1::KernelCode code;
  code.set_device(device);
  code.mutable_flags()->Add(flags.begin(), flags.end());
  return SortFlags(code);
}

TEST(FlagsTest, TakesWhatKernelLibrariesUse) {
  EXPECT_OK(Sorted("cpu", {"-O3", "-march=native", "-mavx2", "-mno-avx512f", "-ffast-math", "-Wall",
                           "-fopenmp", "-std=c++17", "-fno-strict-aliasing", "-DNAME=\"a b\""}));
  EXPECT_OK(Sorted("cuda", {"--use_fast_math", "--expt-relaxed-constexpr", "-lineinfo",
                            "-U__CUDA_NO_HALF_OPERATORS__", "--threads", "4", "-Xptxas -v",
                            "--ptxas-options=--verbose,--register-usage-level=10", "-Xcudafe",
                            "--diag_suppress=177", "-maxrregcount=64", "-rdc=true"}));
}

TEST(FlagsTest, RefusesWhatNamesAFileOrAProgram) {
  for (const char* flag :
       {"-fplugin=x.so", "-B.",          "-specs=x",         "-wrapper",
        "@file",         "-o",           "-include",         "-Wl,-T,x",
        "-Wp,-MD,x",     "-Wa,x",        "-ccbin=sh",        "-Xcompiler=-O2,-B.",
        "-Xlinker=x",    "-Xptxas=-o=x", "--options-file=x", "--run",
        "-mllvm",        "-march=a b",   "-arch=$x",         "-O3 -B.",
        "x.cc"}) {
    EXPECT_THAT(Sorted("cuda", {flag}), IsError(absl::StatusCode::kInvalidArgument, "not allowed"))
        << flag;
  }
}

TEST(FlagsTest, GivesEachToolItsOwn) {
  ASSERT_OK_AND_ASSIGN(const CompilerFlags flags,
                       Sorted("cuda", {"-gencode", "arch=compute_90a,code=sm_90a", "-std=c++17",
                                       "-Xcompiler", "-fopenmp,-ffast-math"}));
  EXPECT_THAT(flags.architectures, ElementsAre("-gencode=arch=compute_90a,code=sm_90a"));
  EXPECT_THAT(flags.c, ElementsAre("-fopenmp", "-ffast-math"));
  EXPECT_THAT(flags.cxx, ElementsAre("-std=c++17", "-fopenmp", "-ffast-math"));
  EXPECT_THAT(flags.nvcc, testing::Contains("-Xcompiler=-ffast-math"));
  EXPECT_THAT(flags.link, ElementsAre("-fopenmp"));
}

TEST(GpuTargetsTest, EachCardGetsItsOwnInstructions) {
  const GpuTargets targets = ChooseGpuTargets({80, 90, 100}, {75, 80, 90, 100, 120});
  EXPECT_THAT(targets.flags, ElementsAre("-gencode=arch=compute_80,code=sm_80",
                                         "-gencode=arch=compute_90a,code=sm_90a",
                                         "-gencode=arch=compute_100a,code=sm_100a"));
  EXPECT_EQ(targets.ptx_note + targets.refusal, "");
}

TEST(GpuTargetsTest, ACardThatNvccDoesNotKnowGetsPtxOrIsRefused) {
  const GpuTargets newer = ChooseGpuTargets({120}, {75, 80, 90});
  EXPECT_THAT(newer.flags, ElementsAre("-gencode=arch=compute_90,code=compute_90"));
  EXPECT_THAT(newer.ptx_note, testing::HasSubstr("sm_120"));
  EXPECT_THAT(ChooseGpuTargets({70}, {75, 80, 90}).refusal, testing::HasSubstr("sm_70"));
}

TEST(FlagsTest, KeepsPunctuationInDefinesOffTheCommandLine) {
  ASSERT_OK_AND_ASSIGN(const CompilerFlags flags, Sorted("cuda", {"-DN=4", "-DTILE=Shape<1, 2>"}));
  EXPECT_THAT(flags.nvcc, ElementsAre("-DN=4"));
  EXPECT_THAT(flags.defines_header, testing::HasSubstr("#define TILE Shape<1, 2>\n"));
  EXPECT_FALSE(Sorted("cpu", {"-DA=1\n#include <x>"}).ok());
}

}  // namespace
}  // namespace assay::host
