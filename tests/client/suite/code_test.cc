#include "tests/client/suite/fixture.h"

namespace assay::client {
namespace {

using testing::ElementsAre;

std::vector<std::string> PathsOf(const google::protobuf::RepeatedPtrField<v1::File>& files) {
  std::vector<std::string> paths;
  for (const v1::File& file : files) paths.push_back(file.path());
  return paths;
}

class CodeTest : public InFolder {
 protected:
  // Links an empty program or library, so that its ELF file is a real linker's.
  static void Link(const std::string& arguments,
                   std::string_view source = "int main() { return 0; }") {
    Write("m.c", source);
    const std::string command = "cc m.c -Wl,--no-as-needed " + arguments;
    // NOLINTNEXTLINE(bugprone-command-processor): the arguments are written for a shell.
    ASSERT_EQ(std::system(command.c_str()), 0) << command;
  }
};

TEST_F(CodeTest, SendsTheHeadersThatAKernelIncludes) {
  Write("p/src/k.cu",
        "\xef\xbb\xbf#include \"near.h\"\r\n"
        "  #  include <lib/far.cuh>\n"
        "#include <vector>\n"
        "#include \"absent.h\"\n"
        "/*\n#include \"unused.h\"\n*/ // #include \"unused.h\"\n"
        "#include <unused.h>\n"
        "#include CONFIG\n");
  Write("p/src/near.h", "#include \"../common/up.h\"\n#include \"near.h\"");
  Write("p/common/up.h", "#if __has_include(\"probed.h\")\n#endif");
  Write("p/inc/lib/far.cuh", "#include \"beside.h\"");
  for (const char* path :
       {"p/inc/lib/beside.h", "p/src/unused.h", "p/src/config.h", "p/common/probed.h"}) {
    Write(path, path);
  }
  ASSERT_OK_AND_ASSIGN(
      const v1::Test test,
      LoadTest("kernel: {source: p/src/k.cu, include_dirs: p/inc/, entry: e, "
               "defines: {CONFIG: '\"config.h\"', FAST: }, flags: -O3 -g, libraries: cublas}"));
  const v1::KernelCode& code = test.kernel().kernels(0);
  EXPECT_EQ(code.device(), "cuda");
  EXPECT_EQ(code.root(), "p");
  EXPECT_EQ(code.entry(), "e");
  EXPECT_THAT(PathsOf(code.sources()), ElementsAre("src/k.cu"));
  EXPECT_THAT(PathsOf(code.headers()),
              ElementsAre("common/probed.h", "common/up.h", "inc/lib/beside.h", "inc/lib/far.cuh",
                          "src/config.h", "src/near.h"));
  EXPECT_THAT(code.include_dirs(), ElementsAre("inc"));
  EXPECT_THAT(code.defines(), ElementsAre("CONFIG=\"config.h\"", "FAST"));
  EXPECT_THAT(code.flags(), ElementsAre("-O3", "-g"));
  EXPECT_THAT(code.libraries(), ElementsAre("cublas"));
  EXPECT_EQ(uploads.paths.size(), 7);
}

TEST_F(CodeTest, RootCoversEveryFolderThatAnIncludePassesThrough) {
  Write("src/k.cc", "#include \"../src/k.h\"");
  Write("src/k.h", "");
  ASSERT_OK_AND_ASSIGN(const v1::Test test, LoadTest("kernel: src/k.cc"));
  EXPECT_THAT(PathsOf(test.kernel().kernels(0).headers()), ElementsAre("src/k.h"));
  EXPECT_EQ(test.kernel().kernels(0).root(), "");
}

TEST_F(CodeTest, TakesAKernelForEachDevice) {
  Write("k.c", "");
  Write("k.cu", "");
  ASSERT_OK_AND_ASSIGN(const v1::Test test,
                       LoadTest("kernel: {cpu: k.c, gpu: [k.c, k.cu]}, reference: k.c"));
  EXPECT_EQ(test.kernel().kernels(0).device(), "cpu");
  EXPECT_EQ(test.kernel().kernels(1).device(), "cuda");
  EXPECT_THAT(PathsOf(test.kernel().kernels(1).sources()), ElementsAre("k.c", "k.cu"));
  EXPECT_EQ(test.kernel().reference().device(), "cpu");

  EXPECT_THAT(LoadTest("reference: k.cu"), IsRefusal("a CPU kernel is needed"));
  EXPECT_THAT(LoadTest("kernel: {cuda: k.cu, gpu: k.cu}"), IsRefusal("a cuda kernel already"));
  EXPECT_THAT(LoadTest("kernel: {cpu: k.c, entry: e}"), IsRefusal("belongs inside"));
  EXPECT_THAT(LoadTest("kernel: k.rs"), IsRefusal("is not a .c, .cc"));
  EXPECT_THAT(LoadTest("kernel: absent.cc"), IsRefusal("2:9: absent.cc: No such file"));
  EXPECT_THAT(LoadTest("kernel: {source: k.c, include_dirs: x}"),
              IsRefusal("no such include folder"));
  EXPECT_THAT(LoadTest("kernel: {library: k.c}"), IsRefusal("not a Linux program or library"));
}

TEST_F(CodeTest, TellsTheDeviceOfAPrebuiltLibrary) {
  Link("-shared -o plain.so -Wl,-soname,libcudart.so.12");
  Link("-shared -o dynamic.so.1 plain.so");
  Link("-shared -o static.so", "char code __attribute__((section(\".nv_fatbin\"))) = 1;");
  for (const auto& [kernel, device] : {std::pair{"plain.so", "cpu"},
                                       {"dynamic.so.1", "cuda"},
                                       {"static.so", "cuda"},
                                       {"{library: plain.so, device: cuda}", "cuda"}}) {
    ASSERT_OK_AND_ASSIGN(const v1::Test test, LoadTest(std::string("kernel: ") + kernel));
    EXPECT_EQ(test.kernel().kernels(0).device(), device) << kernel;
    EXPECT_TRUE(test.kernel().kernels(0).has_prebuilt());
  }
  EXPECT_THAT(LoadTest("kernel: [plain.so, m.c]"), IsRefusal("takes no other files"));
}

TEST_F(CodeTest, SendsTheLibrariesOfAProgramsOwnBuildTree) {
  for (const char* folder : {"bin", "lib", "lib/deep", "other"})
    std::filesystem::create_directory(folder);
  Link("-shared -o lib/deep/libdeep.so");
  Link("-shared -o lib/libcudart.so");
  Link("-shared -o other/libother.so");
  Link("-shared -o lib/libnear.so -Llib/deep -ldeep '-Wl,-rpath,$ORIGIN/deep'");
  Link(
      "-o bin/tests -Llib -Lother -lnear -lother -lcudart -lm "
      "'-Wl,-rpath,/usr/lib:${ORIGIN}/../lib'");
  ASSERT_OK_AND_ASSIGN(v1::Suite suite, ProgramSuite("bin/tests", {}, uploads));
  EXPECT_EQ(suite.tests(0).name(), "tests");
  EXPECT_THAT(PathsOf(suite.tests(0).gtest().libraries()), ElementsAre("libnear.so", "libdeep.so"));

  setenv("LD_LIBRARY_PATH", "other", 1);
  const absl::StatusOr<v1::Suite> with_path = ProgramSuite("bin/tests", {}, uploads);
  unsetenv("LD_LIBRARY_PATH");
  ASSERT_OK(with_path);
  EXPECT_THAT(PathsOf(with_path->tests(0).gtest().libraries()), testing::Contains("libother.so"));

  Link("-o bin/by_path other/libother.so");
  EXPECT_THAT(ProgramSuite("bin/by_path", {}, uploads), IsRefusal("-soname"));
}

TEST_F(CodeTest, PlacesAProgramsDataFiles) {
  Write("suites/run.sh", "#!/bin/sh");
  Write("suites/data/sub/a.txt", "a");
  Write("outside/b.txt", "b");
  Write("suites/s.yaml", R"(defaults: {modes: eager}
tests:
- name: t
  gtest: {program: run.sh, args: [--n, 1], env: {A: 1}, files: [data/, data/sub/a.txt, ../outside]})");
  ASSERT_OK_AND_ASSIGN(const std::vector<v1::Suite> suites, LoadSuites({"suites"}, uploads));
  const v1::GoogleTestProgram& program = suites[0].tests(0).gtest();
  EXPECT_THAT(PathsOf(program.files()), ElementsAre("data/sub/a.txt", "outside/b.txt"));
  EXPECT_THAT(program.args(), ElementsAre("--n", "1"));
  EXPECT_EQ(program.env().at("A"), "1");
}

}  // namespace
}  // namespace assay::client
