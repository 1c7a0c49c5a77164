#include "server/daemon/jobs/job_manager.h"

#include "proto/verdicts.h"
#include "tests/daemon/jobs/scripted_executor.h"
#include "tests/daemon/store/state_fixture.h"

namespace assay::daemon {
namespace {

using testing::HasSubstr;

// Reads until the job ends, or until it has `enough` results.
struct Transcript final : Watcher {
  bool IsGone() override { return results.size() >= enough; }
  bool Send(WatchEvent event) override {
    size_t bytes = 0;
    for (const std::string& serialized : event.results) {
      EXPECT_TRUE(results.emplace_back().ParseFromString(serialized));
      bytes += serialized.size();
    }
    EXPECT_LT(bytes, 3 << 20);
    EXPECT_FALSE(IsFinal(job.state())) << "a message came after the final state";
    if (event.job) job = *event.job;
    return true;
  }

  // A letter for each case: its verdict, or the cause of its skip.
  std::string Verdicts() const {
    std::string letters(job.case_count(), '?');
    for (const v1::CaseResult& result : results) {
      char& letter = letters.at(result.index());
      EXPECT_EQ(letter, '?') << result.name() << " has two verdicts";
      letter = result.skip_cause() == v1::SKIP_CAUSE_CANCELLED   ? 'c'
               : result.skip_cause() == v1::SKIP_CAUSE_FAIL_FAST ? 's'
                                                                 : "?PFK?E"[result.verdict()];
    }
    return letters;
  }

  size_t enough = -1;
  std::vector<v1::CaseResult> results;
  v1::Job job;
};

class JobManagerTest : public StateTest {
 protected:
  JobManagerTest() { Start(); }

  void Start(int workers = 1, bool resume = true) {
    jobs_.reset();
    jobs_.emplace(JobManager::Parts{*state_, *store_, *files_, executor_, *metrics_, indexer_},
                  JobOptions{.workers = workers});
    EXPECT_OK(jobs_->Recover(resume));
  }

  std::string Submit(const v1::JobSpec& spec = {}, const std::string& request_id = "") {
    return jobs_->Submit(caller_, spec, request_id).value().id();
  }

  Transcript Watch(const std::string& id, size_t enough = -1) {
    Transcript transcript;
    transcript.enough = enough;
    const absl::Status status = jobs_->Watch(caller_, id, 0, transcript);
    EXPECT_TRUE(status.ok() || transcript.IsGone()) << status;
    return transcript;
  }

  // Leaves a job with six results, and no daemon.
  std::string SubmitAndStopMidway() {
    script_.hangs_at = 6;
    std::string id = Submit();
    Watch(id, 6);
    jobs_.reset();
    script_.hangs_at = -1;
    return id;
  }

  const Caller caller_ = {"ann"};
  Script script_;
  ScriptedExecutor executor_{script_};
  std::unique_ptr<JobStore> store_ = JobStore::Open(DatabasePath(), false).value();
  Indexer indexer_{*store_, /*eager=*/true};
  std::unique_ptr<FileStore> files_ = FileStore::Open(*state_, {}).value();
  std::shared_ptr<Metrics> metrics_ = MakeMetrics({});
  std::optional<JobManager> jobs_;
};

TEST_F(JobManagerTest, ResumesInTheMiddleOfABatchAndRunsNothingTwice) {
  const std::string id = SubmitAndStopMidway();
  Start();
  const Transcript transcript = Watch(id);
  EXPECT_EQ(transcript.job.state(), v1::JOB_STATE_FINISHED);
  EXPECT_EQ(transcript.Verdicts(), "PPPPPPPPPPPP");
  EXPECT_EQ(script_.cases_run, 12);
}

TEST_F(JobManagerTest, AbortsAResumedJobWhoseCasesHaveChanged) {
  const std::vector<std::function<void()>> changes = {
      [&] { script_.name_prefix = "renamed"; }, [&] { script_.cases = 16; },
      [&] { script_.prepare_error = InvalidArgument("no longer valid"); }};
  for (const auto& change : changes) {
    const std::string id = SubmitAndStopMidway();
    change();
    Start();
    const Transcript transcript = Watch(id);
    EXPECT_EQ(transcript.job.state(), v1::JOB_STATE_ABORTED);
    EXPECT_THAT(transcript.job.message(), HasSubstr("cannot be resumed"));
    EXPECT_THAT(transcript.Verdicts(), testing::MatchesRegex("P{6}\\?+"));
  }
}

TEST_F(JobManagerTest, AnOperatorCanAbortWhatWasLeft) {
  const std::string id = SubmitAndStopMidway();
  Start(1, false);
  EXPECT_EQ(Watch(id).job.state(), v1::JOB_STATE_ABORTED);
  EXPECT_EQ(script_.cases_run, 6);
}

TEST_F(JobManagerTest, ACancellationOutlivesTheDaemon) {
  const std::string id = SubmitAndStopMidway();
  ASSERT_OK(store_->MarkCancelled(id));
  Start();
  const Transcript transcript = Watch(id);
  EXPECT_EQ(transcript.job.state(), v1::JOB_STATE_CANCELLED);
  EXPECT_EQ(transcript.Verdicts(), "PPPPPPcccccc");
}

TEST_F(JobManagerTest, CancelsAQueuedJobWhileEveryWorkerHangs) {
  script_.hangs_at = 2;
  const std::string running = Submit();
  Watch(running, 2);
  const std::string queued = Submit();
  EXPECT_EQ(jobs_->Get(caller_, queued)->queue_position(), 1);
  for (const std::string& id : {queued, running}) {
    ASSERT_OK(jobs_->Cancel(caller_, id));
    EXPECT_EQ(Watch(id).Verdicts(), id == queued ? "cccccccccccc" : "PPcccccccccc");
  }
}

TEST_F(JobManagerTest, CancelsJobsThatCompileOrWaitToCompile) {
  script_.compiles_forever = true;
  const std::string first = Submit();
  for (const std::string& id : {Submit(), first}) {
    ASSERT_OK(jobs_->Cancel(caller_, id));
    EXPECT_EQ(Watch(id).Verdicts(), "cccccccccccc");
  }
}

TEST_F(JobManagerTest, FailFastSkipsTheRest) {
  script_.emit = [](v1::CaseResult result, ResultSink& sink) {
    if (result.index() == 5) result.set_verdict(v1::VERDICT_FLAKY);
    sink.Emit(std::move(result));
  };
  v1::JobSpec spec;
  spec.mutable_options()->set_fail_fast(true);
  const Transcript transcript = Watch(Submit(spec));
  EXPECT_EQ(transcript.job.state(), v1::JOB_STATE_FINISHED);
  EXPECT_EQ(transcript.Verdicts(), "PPPPPKssssss");
}

TEST_F(JobManagerTest, GivesOneVerdictEvenIfAWorkloadDropsOrDoublesSome) {
  script_.emit = [](const v1::CaseResult& result, ResultSink& sink) {
    for (int i = 0; i < result.index() % 3; ++i) sink.Emit(result);
  };
  EXPECT_EQ(Watch(Submit()).Verdicts(), "EPPEPPEPPEPP");
}

TEST_F(JobManagerTest, TellsTheCallersFaultFromItsOwn) {
  script_.prepare_error = InvalidArgument("k.cc:1: error: \xff");
  const v1::Job rejected = Watch(Submit()).job;
  EXPECT_EQ(rejected.state(), v1::JOB_STATE_REJECTED);
  EXPECT_EQ(rejected.message(), "k.cc:1: error: \\xff");
  script_.prepare_error = Internal("no compiler");
  EXPECT_EQ(Watch(Submit()).job.state(), v1::JOB_STATE_ABORTED);
}

TEST_F(JobManagerTest, LargeResultsStayWithinAMessage) {
  script_.emit = [](v1::CaseResult result, ResultSink& sink) {
    result.set_output(std::string(result.index() == 0 ? 5'000'000 : 1'000'000, 'x'));
    sink.Emit(std::move(result));
  };
  const Transcript transcript = Watch(Submit());
  EXPECT_EQ(transcript.Verdicts(), "PPPPPPPPPPPP");
  EXPECT_THAT(transcript.results[0].warnings(0), HasSubstr("too large"));
  EXPECT_EQ(transcript.results[1].output().size(), 1'000'000);
}

TEST_F(JobManagerTest, RacingRetriesAndCancellationsLeaveOneVerdictACase) {
  script_.cases = 400;
  Start(4);
  std::vector<std::jthread> clients(24);
  for (int i = 0; i < 24; ++i) {
    clients[i] = std::jthread([&, request = i / 3] {
      const std::string id = Submit({}, std::to_string(request));
      if (request % 2 == 0) jobs_->Cancel(caller_, id).IgnoreError();
      const Transcript transcript = Watch(id);
      EXPECT_EQ(transcript.results.size(), 400);
      EXPECT_THAT(transcript.Verdicts(), testing::MatchesRegex(request % 2 == 0 ? "[Pc]+" : "P+"));
    });
  }
  clients.clear();
  EXPECT_EQ(jobs_->List(caller_, {}, {})->jobs.size(), 8);
  EXPECT_TRUE(jobs_->IsIdle());
}

TEST_F(JobManagerTest, AJobIsPlannedOnce) {
  EXPECT_EQ(Watch(Submit()).job.state(), v1::JOB_STATE_FINISHED);
  EXPECT_EQ(script_.times_planned, 1);
}

}  // namespace
}  // namespace assay::daemon
