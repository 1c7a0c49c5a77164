#include "server/daemon/store/file_store.h"

#include "base/no_room.h"
#include "base/sha256.h"
#include "server/daemon/store/job_files.h"
#include "tests/daemon/store/state_fixture.h"

namespace assay::daemon {
namespace {

std::string DigestOf(std::string_view data) { return Sha256().Update(data).Finish(); }

class FileStoreTest : public StateTest {
 protected:
  std::unique_ptr<FileStore> Reopen() { return FileStore::Open(*state_, {10, 16, false}).value(); }

  // Sends `data` a byte at a time.
  absl::Status Upload(std::string_view owner, std::string_view data,
                      const FileStore::Promise& promise) {
    const auto next = [&]() -> absl::StatusOr<std::string_view> {
      return std::exchange(data, data.substr(data.empty() ? 0 : 1)).substr(0, 1);
    };
    return store_->Add(owner, promise, next).status();
  }
  absl::Status Upload(std::string_view owner, std::string_view data) {
    return Upload(owner, data, {DigestOf(data), std::ssize(data)});
  }
  int Expire(Retention retention, int hours_from_now) {
    return store_->Expire(retention,
                          std::chrono::system_clock::now() + std::chrono::hours(hours_from_now));
  }

  std::unique_ptr<FileStore> store_ = Reopen();
};

TEST_F(FileStoreTest, KeepsFilesByOwnerAcrossRestarts) {
  ASSERT_OK(Upload("../ann", "data"));
  ASSERT_OK(Upload("../ann", ""));
  store_ = Reopen();
  ASSERT_OK_AND_ASSIGN(const std::string path, store_->Pin("../ann", DigestOf("data")));
  EXPECT_TRUE(path.starts_with((state_->path() / "files").string()));
  EXPECT_EQ(*ReadFile(path, 100), "data");
  EXPECT_TRUE(store_->Touch("../ann", DigestOf("")));
  EXPECT_FALSE(store_->Touch("bob", DigestOf("data")));
  EXPECT_THAT(store_->Read("bob", DigestOf("data")),
              IsError(absl::StatusCode::kNotFound, "no file"));
  EXPECT_OK(store_->Read(std::nullopt, DigestOf("data")));
}

TEST_F(FileStoreTest, ABadUploadLeavesNothingAndCostsNothing) {
  const FileStore::Promise promise = {DigestOf("12345678"), 8};
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(Upload("ann", "1234", promise), IsError(kInvalid, "only 4 bytes came"));
  EXPECT_THAT(Upload("ann", "123456789", promise), IsError(kInvalid, "more data came"));
  EXPECT_THAT(Upload("ann", "87654321", promise), IsError(kInvalid, "digest"));
  EXPECT_FALSE(store_->Touch("ann", promise.digest));
  EXPECT_TRUE(std::filesystem::is_empty(state_->path() / "incoming"));
  EXPECT_OK(Upload("ann", "12345678"));
  EXPECT_OK(Upload("ann", "abcdefgh"));
}

TEST_F(FileStoreTest, NamesTheLimitThatItRefusesAt) {
  constexpr auto kExhausted = absl::StatusCode::kResourceExhausted;
  EXPECT_THAT(Upload("ann", "eleven byte"), IsError(kExhausted, "max_file_bytes,"));
  ASSERT_OK(Upload("ann", "ten bytes!"));
  EXPECT_THAT(Upload("ann", "seven b"), IsError(kExhausted, "max_file_bytes_per_owner"));
  EXPECT_OK(Upload("bob", "seven b"));
}

TEST_F(FileStoreTest, AsksForARetryOnlyIfTheFileCouldEverFit) {
  store_ = FileStore::Open(*state_, {100, 8, false}).value();
  ASSERT_OK(Upload("ann", "held"));
  EXPECT_TRUE(IsNoRoom(Upload("ann", "12345678")));
  EXPECT_TRUE(IsTooLarge(Upload("ann", "123456789")));
}

TEST_F(FileStoreTest, MakesRoomFromAnOwnersIdleFiles) {
  ASSERT_OK(Upload("ann", "ten bytes!"));
  const std::string path = *store_->Pin("ann", DigestOf("ten bytes!"));
  std::filesystem::last_write_time(
      path, std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  store_ = Reopen();
  EXPECT_OK(Upload("ann", "seven b"));
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(FileStoreTest, NothingExpiresWhileAJobUsesIt) {
  ASSERT_OK(Upload("ann", "used"));
  ASSERT_OK(Upload("ann", "idle"));
  {
    JobFiles files(*store_, "ann");
    ASSERT_OK(files.Path(DigestOf("used")));
    std::string_view dump = "dump";
    EXPECT_EQ(*files.Store([&] { return std::exchange(dump, ""); }), DigestOf("dump"));
    EXPECT_EQ(Expire({3600, 1}, 2), 1);
    EXPECT_FALSE(store_->Touch("ann", DigestOf("idle")));
  }
  EXPECT_EQ(Expire({3600, 1}, 0), 0);
  EXPECT_EQ(Expire({3600, 1000}, 2), 2);
}

TEST_F(FileStoreTest, ExpiresTheLeastRecentlyUsedBySize) {
  for (const char* data : {"aaaa", "bbbb", "cccc"}) ASSERT_OK(Upload("ann", data));
  store_->Touch("ann", DigestOf("aaaa"));
  EXPECT_EQ(Expire({1'000'000, 8}, 1), 1);
  EXPECT_FALSE(store_->Touch("ann", DigestOf("bbbb")));
}

TEST_F(FileStoreTest, AFileDeletedByHandCanBeUploadedAgain) {
  ASSERT_OK(Upload("ann", "data"));
  std::filesystem::remove(*store_->Pin("ann", DigestOf("data")));
  EXPECT_FALSE(store_->Touch("ann", DigestOf("data")));
  ASSERT_OK(Upload("ann", "data"));
  EXPECT_OK(store_->Read("ann", DigestOf("data")));
}

}  // namespace
}  // namespace assay::daemon
