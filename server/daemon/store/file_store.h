// Uploaded and dumped files, by owner and digest.
#ifndef ASSAY_SERVER_DAEMON_STORE_FILE_STORE_H_
#define ASSAY_SERVER_DAEMON_STORE_FILE_STORE_H_

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/status.h"
#include "server/daemon/store/retention.h"
#include "server/daemon/store/state_dir.h"

namespace assay::daemon {

// Owners share nothing, so nobody learns what another has stored. The folder is the only record:
// a file's modification time is that of its last use. Safe to use from several threads.
class FileStore {
 public:
  struct Options {
    int64_t max_file_bytes = 0;
    int64_t max_file_bytes_per_owner = 0;
    bool durable = true;
  };
  struct Promise {
    std::string digest;
    int64_t size = 0;
  };
  // Gives the next chunk, or an empty one at the end.
  using Source = absl::FunctionRef<absl::StatusOr<std::string_view>()>;

  // `state` must outlive the store.
  static absl::StatusOr<std::unique_ptr<FileStore>> Open(const StateDir& state, Options options);

  // Stores a file, whole or not at all, and returns its digest. INVALID_ARGUMENT if it is not as
  // promised.
  absl::StatusOr<std::string> Add(std::string_view owner, const std::optional<Promise>& promise,
                                  Source next);
  // Whether the owner has the file. Asking counts as a use. A damaged file is removed, so that its
  // owner uploads it again.
  bool Touch(std::string_view owner, std::string_view digest);
  // Opens a file of `owner`, or of any owner if none is given. NOT_FOUND if there is no such file.
  absl::StatusOr<Fd> Read(std::optional<std::string_view> owner, std::string_view digest);

  // Gives the file's path, and keeps it from expiring until it is unpinned as often.
  absl::StatusOr<std::string> Pin(std::string_view owner, std::string_view digest);
  // The same without verifying it. False if there is no such file.
  bool PinUnseen(std::string_view owner, std::string_view digest);
  void Unpin(std::string_view owner, std::string_view digest);

  // Removes files, least recently used first, and says how many.
  int Expire(const Retention& retention, WallTime now);

 private:
  struct Entry {
    int64_t size = 0;
    WallTime last_use;
    int pins = 0;
    // The file's modification time when it was last known to match its digest.
    std::optional<std::filesystem::file_time_type> sound_at = {};
  };
  // One owner's files.
  struct Shelf {
    std::filesystem::path path;
    std::map<std::string, Entry, std::less<>> entries;
    // Files that are still arriving count too.
    int64_t bytes = 0;
  };

  FileStore(const StateDir& state, Options options);
  absl::Status Scan();
  absl::StatusOr<std::string> Receive(Shelf& shelf, const std::optional<Promise>& promise,
                                      Source next, int fd, int64_t& reserved);
  absl::Status Reserve(Shelf& shelf, int64_t size, int64_t& reserved);
  absl::Status Publish(Shelf& shelf, const std::filesystem::path& from, const std::string& digest,
                       int64_t size);

  // These need `mutex_`.
  Shelf& ShelfOf(std::string_view owner);
  static Entry* Use(Shelf& shelf, std::string_view digest);
  static int Evict(std::span<Shelf* const> shelves, const Retention& retention, WallTime now);

  const StateDir& state_;
  const Options options_;
  const std::filesystem::path root_;
  const std::filesystem::path incoming_;
  std::mutex mutex_;
  std::map<std::string, Shelf> shelves_;
  int64_t arrivals_ = 0;
};

}  // namespace assay::daemon

#endif  // ASSAY_SERVER_DAEMON_STORE_FILE_STORE_H_
