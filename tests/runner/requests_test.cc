// A real runner on the CPU, with kernels that return.
#include "tests/runner/runner_process.h"

namespace assay::runner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RequestsTest : public testing::Test {
 protected:
  RunnerProcess runner = CpuRunner();
};

TEST_F(RequestsTest, RunsInPlaceAndExitsWhenTheDaemonHangsUp) {
  const wire::Reply reply = runner.Run(EagerRequest("relu"));
  EXPECT_THAT(reply, IsClean());
  EXPECT_GT(reply.kernel_seconds(), 0);
  EXPECT_EQ(runner.Read(kOutput), (Floats{0, 2, 0, 4}));
  EXPECT_EQ(runner.Wait(), 0);
}

TEST_F(RequestsTest, GraphModeReplaysOnTheLoadedData) {
  wire::Request request = GraphRequest("relu");
  SetCopy(request.mutable_launches(0)->add_stores(), kOutput, kSpareSlot + 64);
  EXPECT_THAT(runner.Run(request), IsClean());
  EXPECT_EQ(runner.Read(kSpareSlot + 64), (Floats{0, 2, 0, 4}));
  EXPECT_EQ(runner.Read(kOutput), (Floats{5, 0, 7, 0}));
}

TEST_F(RequestsTest, RepeatsAdvanceTheRngAndTheStores) {
  wire::Request request = EagerRequest("copy_rng");
  wire::Launch& launch = *request.mutable_launches(0);
  launch.set_rng_seed(7);
  launch.set_rng_offset(1);
  launch.set_repeats(2);
  SetCopy(launch.add_stores(), kOutput, kSpareSlot);
  EXPECT_THAT(runner.Run(request), IsClean());
  EXPECT_THAT(runner.Read<uint64_t>(kSpareSlot, 7),
              ElementsAre(7, 1, 7, 1 + (1ULL << 40), 7, 1 + (2ULL << 40), 0));
}

TEST_F(RequestsTest, TheCallIsAsTheHeaderPromises) {
  wire::Request request = WithArgument(EagerRequest("describe"), 3);
  request.mutable_inputs(0)->mutable_type()->set_shape(0, 0);
  wire::Attr* text = request.add_attrs();
  text->set_name("to");
  text->set_kind(ASSAY_ATTR_STRING);
  text->set_s("half");
  wire::Attr* list = request.add_attrs();
  list->set_name("axes");
  list->set_kind(ASSAY_ATTR_INTS);
  list->add_ints(1);
  list->add_ints(5);
  EXPECT_THAT(runner.Run(request), IsClean());
  EXPECT_EQ(runner.output(),
            "device=1 stream=0 workspace=0,0 data=0 shape=0 n=3,3,null,0 to=0,0,half,0 "
            "axes=0,0,null,5");
}

TEST_F(RequestsTest, EachLaunchGetsAFreshCall) {
  EXPECT_THAT(runner.Run(WithArgument(GraphRequest("vandalize_call"), 0)), IsClean());
  EXPECT_EQ(runner.Read(kOutput), (Floats{5, 0, 7, 0}));
}

TEST_F(RequestsTest, ARefusalEndsTheRequest) {
  const wire::Reply reply = runner.Run(GraphRequest("refuse"));
  EXPECT_THAT(reply, Reports("status"));
  EXPECT_EQ(reply.status(), ASSAY_INDEX_ERROR);
  EXPECT_EQ(reply.message(), std::string(1024, 'x'));
  EXPECT_EQ(runner.Read(kInput), (Floats{-1, 2, -3, 4}));
}

TEST_F(RequestsTest, OnlyAMatchingShapeIsLaunched) {
  wire::Reply reply = runner.Run(WithArgument(EagerRequest("shaped"), 5));
  EXPECT_THAT(reply, IsClean());
  EXPECT_THAT(reply.output_types(0).shape(), ElementsAre(5));
  EXPECT_EQ(runner.Read(kOutput), (Floats{0, 0, 0, 0}));

  reply = runner.Run(WithArgument(EagerRequest("shaped"), 4));
  EXPECT_EQ(reply.output_types(0).bits(), 32);
  EXPECT_EQ(runner.Read(kOutput), (Floats{0, 2, 0, 4}));
}

TEST_F(RequestsTest, ShapeMayRefuseButNotTalkNonsense) {
  EXPECT_EQ(runner.Run(WithArgument(EagerRequest("shaped"), 0)).message(), "no such shape");
  EXPECT_THAT(runner.Run(WithArgument(EagerRequest("shaped"), -1)).load_error(),
              HasSubstr("rank 99"));
}

TEST_F(RequestsTest, TheWorkspaceIsAlignedAndPoisonedBeforeEachLaunch) {
  EXPECT_THAT(runner.Run(WithArgument(GraphRequest("scratch"), 99)), IsClean());
  EXPECT_EQ(runner.output(), "100,0,ff 100,0,7f ");
}

TEST_F(RequestsTest, TheWorkspaceHasBandsOnBothSides) {
  for (const int byte : {100, 127, -1, -4096}) {
    EXPECT_THAT(runner.Run(WithArgument(EagerRequest("scratch"), byte)).workspace_overrun(),
                HasSubstr(fmt::format("at byte {} of", byte)));
  }
  EXPECT_THAT(runner.Run(WithArgument(EagerRequest("scratch"), 0)), IsClean());
}

TEST_F(RequestsTest, TheWorkspaceIsCapped) {
  EXPECT_THAT(runner.Run(EagerRequest("greedy")).load_error(), HasSubstr("limit of 1.0 MiB"));
}

TEST_F(RequestsTest, ALeakFailsItsOwnRequestAndNotTheNext) {
  const wire::Reply reply = runner.Run(EagerRequest("round_upward"));
  EXPECT_THAT(reply, Reports("leaked_state"));
  EXPECT_THAT(reply.leaked_state(), HasSubstr("the rounding mode (upward, was to nearest)"));
  EXPECT_THAT(runner.Run(EagerRequest("rounds_to_nearest")), IsClean());
  EXPECT_THAT(runner.Run(EagerRequest("round_upward_briefly")), IsClean());
  EXPECT_THAT(runner.Run(EagerRequest("advance_rng")), Reports("leaked_state"));
}

TEST_F(RequestsTest, OutputIsFlushedBeforeTheReply) {
  runner.Run(EagerRequest("print_buffered"));
  EXPECT_EQ(runner.output(), "from C, from C++");
}

TEST_F(RequestsTest, AForkedChildNeitherLaunchesNorAnswers) {
  EXPECT_THAT(runner.Run(GraphRequest("fork_and_return")), IsClean());
  EXPECT_EQ(runner.output(), "returned returned returned returned ");
  EXPECT_THAT(runner.Run(EagerRequest("fork_and_crash")), IsClean());
  EXPECT_THAT(runner.Run(EagerRequest("relu")), IsClean());
}

TEST_F(RequestsTest, EverySampleStartsFromTheLoadsAndTheLastIsStored) {
  wire::Request request = GraphRequest("accumulate");
  SetCopy(request.mutable_launches(1)->add_stores(), kOutput, kSpareSlot + 64);
  request.mutable_timing()->set_warm_ups(2);
  request.mutable_timing()->set_samples(3);
  request.mutable_timing()->set_measure_copy_bandwidth(true);
  const wire::Reply reply = runner.Run(request);
  EXPECT_EQ(reply.sample_seconds_size(), 3);
  EXPECT_THAT(reply.sample_seconds(), testing::Each(testing::Gt(0)));
  EXPECT_GT(reply.copy_bytes_per_second(), 0);
  EXPECT_EQ(runner.Read(kSpareSlot + 64)[0], 5);

  // With no load, the input counts the calls.
  request.mutable_launches(1)->clear_loads();
  runner.Run(request);
  EXPECT_EQ(runner.Read(kSpareSlot + 64)[0], 6 + 2 + 2 + 3 - 1);
}

TEST_F(RequestsTest, ARequestWithNoLaunchesOnlyLooksUpTheEntry) {
  wire::Request request;
  request.set_entry("throw_error");
  EXPECT_THAT(runner.Run(request), IsClean());
  request.set_entry("absent");
  EXPECT_THAT(runner.Run(request).load_error(), HasSubstr("does not export `absent`"));
  request.set_entry("abort");  // libc's.
  EXPECT_THAT(runner.Run(request), Reports("load_error"));
}

TEST_F(RequestsTest, ABadRequestIsTheServicesFault) {
  wire::Request request = GraphRequest("relu");
  request.mutable_launches(1)->mutable_loads(0)->set_to(kInput + 1);
  EXPECT_THAT(runner.Run(request), Reports("runner_error", "retire"));
}

TEST(LoadingTest, ALeakOnLoadFailsEveryRequest) {
  RunnerProcess runner = CpuRunner("leaks_on_load");
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(runner.Run(EagerRequest("assay_kernel")).leaked_state(),
                testing::AllOf(HasSubstr("loading the library"), HasSubstr("downward")));
  }
}

TEST(LoadingTest, AMissingSymbolIsNamed) {
  EXPECT_EQ(CpuRunner("unresolved").Run(EagerRequest("assay_kernel")).load_error(),
            "the library does not load: undefined symbol: never_defined");
}

TEST(HelloTest, ListsGpusOrSaysWhyNot) {
  RunnerProcess runner({ASSAY_RUNNER, "--list-gpus"});
  EXPECT_NE(runner.hello().gpus().empty(), runner.hello().error().empty());
  EXPECT_FALSE(runner.Receive<wire::Reply>());
  EXPECT_EQ(runner.Wait(), 0);
}

}  // namespace
}  // namespace assay::runner
