#include "server/daemon/store/job_store.h"

#include "server/daemon/store/schema.h"
#include "tests/daemon/store/state_fixture.h"

namespace assay::daemon {
namespace {

using absl::StatusCode;
using std::chrono::hours;
using testing::ElementsAre;

using MigrationTest = StateTest;

constexpr char kCreateNotes[] = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')";
constexpr char kAddLength[] = "ALTER TABLE notes ADD size; UPDATE notes SET size = length(text)";

TEST_F(MigrationTest, RunsOnlyTheNewScriptsAndKeepsTheData) {
  ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(DatabasePath(), false));
  ASSERT_OK(Migrate(*database, std::array{kCreateNotes}));
  for (int i = 0; i < 2; ++i) ASSERT_OK(Migrate(*database, std::array{kCreateNotes, kAddLength}));
  EXPECT_EQ(*database->QueryInteger("SELECT sum(size) FROM notes"), 4);
  EXPECT_EQ(*database->QueryInteger("PRAGMA user_version"), 2);
}

TEST_F(MigrationTest, AFailedUpgradeChangesNothing) {
  ASSERT_OK_AND_ASSIGN(const auto database, Database::Open(DatabasePath(), false));
  ASSERT_OK(Migrate(*database, std::array{kCreateNotes}));
  EXPECT_THAT(Migrate(*database, std::array{kCreateNotes, "DELETE FROM notes", "NONSENSE"}),
              IsError(StatusCode::kInternal, "cannot upgrade"));
  EXPECT_EQ(*database->QueryInteger("SELECT count(*) FROM notes"), 1);
  EXPECT_EQ(*database->QueryInteger("PRAGMA user_version"), 1);
}

TEST_F(MigrationTest, EveryEarlierVersionOpens) {
  for (size_t version = 0; version <= Migrations().size(); ++version) {
    const std::string path = DatabasePath() + std::to_string(version);
    ASSERT_OK(Migrate(**Database::Open(path, false), Migrations().first(version)));
    ASSERT_OK_AND_ASSIGN(const auto store, JobStore::Open(path, false));
    EXPECT_OK(store->Unfinished());
  }
}

TEST_F(MigrationTest, RefusesANewerDatabase) {
  ASSERT_OK((*Database::Open(DatabasePath(), false))->Script("PRAGMA user_version = 1000"));
  EXPECT_THAT(JobStore::Open(DatabasePath(), false),
              IsError(StatusCode::kFailedPrecondition, "version 1000"));
}

class JobStoreTest : public StateTest {
 protected:
  v1::Job Insert(const std::string& id, const std::string& owner = "ann") {
    v1::Job job;
    job.set_id(id);
    job.set_owner(owner);
    EXPECT_OK(store_->Insert(job, {"", "digest", "", {"f1", "f2"}}));
    return job;
  }

  void Commit(v1::Job& job, const std::vector<std::vector<std::string>>& chunks) {
    JobUpdate update;
    for (const auto& results : chunks) {
      ResultChunk& chunk = update.chunks.emplace_back();
      for (const std::string& result : results) chunk.Append(result);
      job.mutable_counts()->set_passed(job.counts().passed() + chunk.count);
    }
    update.job = job;
    ASSERT_OK(store_->Apply({&update, 1}));
  }

  // A job of a megabyte that ended this long after the epoch.
  void InsertEnded(const std::string& id, hours end) {
    v1::Job job = Insert(id);
    job.set_state(v1::JOB_STATE_FINISHED);
    job.mutable_end_time()->set_seconds(std::chrono::seconds(end).count());
    Commit(job, {{std::string(1'000'000, 'x')}});
  }

  std::string Ids(std::optional<std::string_view> owner = {}, int page_size = 2) {
    std::string ids;
    int64_t start = 0;
    do {
      const JobPage page = store_->List(owner, {}, {start, page_size}, [](v1::Job&) {}).value();
      for (const v1::Job& job : page.jobs) ids += job.id();
      start = page.next;
    } while (start != 0);
    return ids;
  }

  std::unique_ptr<JobStore> store_ = JobStore::Open(DatabasePath(), false).value();
};

TEST_F(JobStoreTest, ReadsResultsFromAnyPositionAfterReopening) {
  v1::Job job = Insert("a");
  Commit(job, {{"0", "1"}, {"2"}});
  Commit(job, {{"3", "", "5"}});
  store_ = JobStore::Open(DatabasePath(), false).value();
  EXPECT_THAT(*store_->ReadResults("a", 0, 6), ElementsAre("0", "1", "2", "3", "", "5"));
  EXPECT_THAT(*store_->ReadResults("a", 1, 4), ElementsAre("1", "2", "3"));
  EXPECT_THAT(*store_->ReadResults("a", 5, 6), ElementsAre("5"));
  EXPECT_THAT(store_->ReadResults("b", 0, 1), IsError(StatusCode::kNotFound, "no job 'b'"));
}

TEST_F(JobStoreTest, AFailedTransactionStoresNoneOfItsUpdates) {
  std::array<JobUpdate, 2> updates = {{{Insert("a"), {{}}}, {{}, {{}}}}};
  updates[0].job.set_case_count(7);
  updates[1].job.set_id("unknown");
  EXPECT_FALSE(store_->Apply(updates).ok());
  EXPECT_EQ(store_->Get("a")->case_count(), 0);
}

TEST_F(JobStoreTest, RemembersWhatAResumedJobNeeds) {
  Insert("a");
  InsertEnded("b", hours(1));
  ASSERT_OK(store_->MarkCancelled("a"));
  ASSERT_OK_AND_ASSIGN(const auto unfinished, store_->Unfinished());
  ASSERT_EQ(unfinished.size(), 1);
  EXPECT_TRUE(unfinished[0].cancelled);
  EXPECT_THAT(unfinished[0].files, ElementsAre("f1", "f2"));
}

TEST_F(JobStoreTest, ListsNewestFirstAndTakesOwnersAsText) {
  for (const char* id : {"a", "b", "c"}) Insert(id);
  Insert("d", "' OR 1 --");
  EXPECT_EQ(Ids(), "dcba");
  EXPECT_EQ(Ids("ann"), "cba");
  EXPECT_EQ(Ids("' OR 1 --"), "d");
}

TEST_F(JobStoreTest, ExpiresByAgeButNeverWhatIsLiveOrInUse) {
  Insert("l");
  InsertEnded("o", hours(1));
  InsertEnded("u", hours(1));
  InsertEnded("n", hours(100));
  const auto in_use = [](const std::string& id) { return id == "u"; };
  EXPECT_EQ(*store_->Expire({10 * 3600, 1 << 30}, WallTime(hours(101)), in_use), 1);
  EXPECT_EQ(Ids(), "nul");
  EXPECT_THAT(store_->GetSpec("o"), IsError(StatusCode::kNotFound, "expired"));
}

TEST_F(JobStoreTest, ExpiresTheOldestBySizeAndShrinksTheFile) {
  for (int i = 1; i <= 9; ++i) InsertEnded(std::to_string(i), hours(i));
  const auto unused = [](const std::string&) { return false; };
  EXPECT_EQ(*store_->Expire({1'000'000, 2'500'000}, WallTime(hours(9)), unused), 7);
  EXPECT_LT(std::filesystem::file_size(DatabasePath()), 2'500'000);
  // The last has only just ended.
  EXPECT_EQ(*store_->Expire({1'000'000, 1}, WallTime(hours(9)), unused), 1);
  EXPECT_EQ(Ids(), "9");
}

TEST(ResultChunkTest, NoticesDamage) {
  ResultChunk chunk;
  chunk.Append("first");
  chunk.Append("second");
  chunk.bytes.pop_back();
  EXPECT_THAT(SplitChunk(chunk.bytes, chunk.count), IsError(StatusCode::kDataLoss, "damaged"));
}

}  // namespace
}  // namespace assay::daemon
