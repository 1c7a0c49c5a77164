#include "server/daemon/store/file_store.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "base/no_room.h"
#include "base/sha256.h"
#include "base/text.h"

namespace assay::daemon {
namespace {

namespace fs = std::filesystem;

absl::Status StoringError(int error = errno) {
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    return NoRoom("the daemon's disk is full");
  }
  return Internal("{}", Message(SystemError("the daemon cannot store the file", error)));
}

fs::file_time_type ModifiedAt(const fs::path& path) {
  std::error_code ignored;
  return fs::last_write_time(path, ignored);
}

absl::Status SyncFolder(const fs::path& path) {
  ASSAY_ASSIGN_OR_RETURN(const Fd folder, Open(path, O_RDONLY | O_DIRECTORY));
  return fsync(folder.get()) == 0 ? absl::OkStatus() : StoringError();
}

}  // namespace

FileStore::FileStore(const StateDir& state, Options options)
    : state_(state),
      options_(options),
      root_(state.path() / "files"),
      incoming_(state.path() / "incoming") {}

absl::StatusOr<std::unique_ptr<FileStore>> FileStore::Open(const StateDir& state, Options options) {
  std::unique_ptr<FileStore> store(new FileStore(state, options));
  std::error_code ignored;
  fs::remove_all(store->incoming_, ignored);
  ASSAY_RETURN_IF_ERROR(MakePrivateFolder(store->incoming_));
  ASSAY_RETURN_IF_ERROR(MakePrivateFolder(store->root_));
  ASSAY_RETURN_IF_ERROR(store->Scan());
  return store;
}

absl::Status FileStore::Scan() {
  std::error_code error;
  for (fs::recursive_directory_iterator file(root_, error), end; !error && file != end;
       file.increment(error)) {
    const fs::path& path = file->path();
    struct stat info = {};
    if (file.depth() != 1 || !IsDigest(path.filename().string())) continue;
    if (stat(path.c_str(), &info) != 0) continue;
    Shelf& shelf = shelves_[path.parent_path().filename()];
    shelf.path = path.parent_path();
    shelf.entries[path.filename()] = {info.st_size, WallTime(std::chrono::seconds(info.st_mtime))};
    shelf.bytes += info.st_size;
  }
  return error ? SystemError(root_.string(), error.value()) : absl::OkStatus();
}

absl::StatusOr<std::string> FileStore::Add(std::string_view owner,
                                           const std::optional<Promise>& promise, Source next) {
  std::unique_lock lock(mutex_);
  Shelf& shelf = ShelfOf(owner);
  const fs::path path = incoming_ / std::to_string(++arrivals_);
  lock.unlock();

  // A cleaner of temporary files may have removed them.
  for (const fs::path& folder : {incoming_, root_}) {
    if (!MakePrivateFolder(folder).ok()) return StoringError();
  }
  const Fd fd(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444));
  if (!fd) return StoringError();
  int64_t reserved = 0;
  const absl::Cleanup release = [&] {
    unlink(path.c_str());
    const std::lock_guard relock(mutex_);
    shelf.bytes -= reserved;
  };
  ASSAY_ASSIGN_OR_RETURN(std::string digest, Receive(shelf, promise, next, fd.get(), reserved));
  if (options_.durable && fsync(fd.get()) != 0) return StoringError();
  ASSAY_RETURN_IF_ERROR(Publish(shelf, path, digest, reserved));
  if (options_.durable) {
    ASSAY_RETURN_IF_ERROR(SyncFolder(shelf.path));
    ASSAY_RETURN_IF_ERROR(SyncFolder(root_));
  }
  return digest;
}

absl::StatusOr<std::string> FileStore::Receive(Shelf& shelf, const std::optional<Promise>& promise,
                                               Source next, int fd, int64_t& reserved) {
  if (promise) ASSAY_RETURN_IF_ERROR(Reserve(shelf, promise->size, reserved));
  Sha256 hash;
  int64_t size = 0;
  while (true) {
    ASSAY_ASSIGN_OR_RETURN(const std::string_view chunk, next());
    if (chunk.empty()) break;
    size += std::ssize(chunk);
    if (!promise) ASSAY_RETURN_IF_ERROR(Reserve(shelf, size, reserved));
    if (size > reserved) return InvalidArgument("size: it is {}, but more data came", reserved);
    // Other uploads may have taken the room that this one started with.
    ASSAY_RETURN_IF_ERROR(state_.CheckRoom(std::ssize(chunk)));
    if (!WriteAll(fd, chunk).ok()) return StoringError();
    hash.Update(chunk);
  }
  if (size < reserved) {
    return InvalidArgument("size: it is {}, but only {} came", reserved, Counted(size, "byte"));
  }
  std::string digest = hash.Finish();
  if (promise && digest != promise->digest) {
    return InvalidArgument("digest: it is {}, but that of the data is {}", promise->digest, digest);
  }
  return digest;
}

// Raises `reserved` to `size`.
absl::Status FileStore::Reserve(Shelf& shelf, int64_t size, int64_t& reserved) {
  if (size > options_.max_file_bytes) {
    return ResourceExhausted("a file of {} is past max_file_bytes, which is {}", BytesText(size),
                             BytesText(options_.max_file_bytes));
  }
  if (size > options_.max_file_bytes_per_owner) {
    return ResourceExhausted("a file of {} is past max_file_bytes_per_owner, which is {}",
                             BytesText(size), BytesText(options_.max_file_bytes_per_owner));
  }
  const int64_t more = size - reserved;
  ASSAY_RETURN_IF_ERROR(state_.CheckRoom(more));
  const std::lock_guard lock(mutex_);
  const int64_t allowed = options_.max_file_bytes_per_owner - more;
  if (shelf.bytes > allowed) {
    Evict(std::array{&shelf}, {std::numeric_limits<int64_t>::max(), allowed},
          std::chrono::system_clock::now());
  }
  if (shelf.bytes > allowed) {
    return NoRoom("a file of {} beside the {} in use is past max_file_bytes_per_owner, which is {}",
                  BytesText(size), BytesText(shelf.bytes - reserved),
                  BytesText(options_.max_file_bytes_per_owner));
  }
  shelf.bytes += more;
  reserved = size;
  return absl::OkStatus();
}

absl::Status FileStore::Publish(Shelf& shelf, const fs::path& from, const std::string& digest,
                                int64_t size) {
  const std::lock_guard lock(mutex_);
  if (const Entry* old = Use(shelf, digest); old != nullptr && old->sound_at)
    return absl::OkStatus();
  if (mkdir(shelf.path.c_str(), 0700) != 0 && errno != EEXIST) return StoringError();
  if (rename(from.c_str(), (shelf.path / digest).c_str()) != 0) return StoringError();
  Entry& entry = shelf.entries[digest];
  shelf.bytes += size - std::exchange(entry.size, size);
  entry.last_use = std::chrono::system_clock::now();
  entry.sound_at = ModifiedAt(shelf.path / digest);
  return absl::OkStatus();
}

bool FileStore::Touch(std::string_view owner, std::string_view digest) {
  std::unique_lock lock(mutex_);
  Shelf& shelf = ShelfOf(owner);
  Entry* entry = Use(shelf, digest);
  if (entry == nullptr || entry->sound_at) return entry != nullptr;
  const fs::path path = shelf.path / digest;
  lock.unlock();
  const absl::StatusOr<std::string> found = DigestOfFile(path);
  lock.lock();
  entry = Use(shelf, digest);
  if (entry == nullptr || entry->sound_at) return entry != nullptr;
  if (found.ok() && *found == digest) {
    entry->sound_at = ModifiedAt(path);
    return true;
  }
  if (found.ok()) unlink(path.c_str());
  return false;
}

absl::StatusOr<Fd> FileStore::Read(std::optional<std::string_view> owner, std::string_view digest) {
  const std::lock_guard lock(mutex_);
  const Shelf* const only = owner ? &ShelfOf(*owner) : nullptr;
  for (auto& [name, shelf] : shelves_) {
    if (only != nullptr && only != &shelf) continue;
    if (Use(shelf, digest) != nullptr) return assay::Open(shelf.path / digest, O_RDONLY);
  }
  return NotFound("there is no file {}; it may have expired", digest);
}

absl::StatusOr<std::string> FileStore::Pin(std::string_view owner, std::string_view digest) {
  const bool is_sound = Touch(owner, digest);
  const std::lock_guard lock(mutex_);
  Shelf& shelf = ShelfOf(owner);
  Entry* const entry = Use(shelf, digest);
  if (entry == nullptr || !is_sound) {
    return FailedPrecondition("the file {} has not been uploaded, or has expired or been damaged",
                              Printable(digest.substr(0, 64)));
  }
  ++entry->pins;
  return (shelf.path / digest).string();
}

bool FileStore::PinUnseen(std::string_view owner, std::string_view digest) {
  const std::lock_guard lock(mutex_);
  Entry* const entry = Use(ShelfOf(owner), digest);
  if (entry != nullptr) ++entry->pins;
  return entry != nullptr;
}

void FileStore::Unpin(std::string_view owner, std::string_view digest) {
  const std::lock_guard lock(mutex_);
  Shelf& shelf = ShelfOf(owner);
  Use(shelf, digest);
  --shelf.entries.find(digest)->second.pins;
}

int FileStore::Expire(const Retention& retention, WallTime now) {
  const std::lock_guard lock(mutex_);
  std::vector<Shelf*> all;
  all.reserve(shelves_.size());
  for (auto& [name, shelf] : shelves_) all.push_back(&shelf);
  return Evict(all, retention, now);
}

FileStore::Shelf& FileStore::ShelfOf(std::string_view owner) {
  // The folder is named by a hash, because an owner's name may be any text.
  const std::string name = Sha256().Update(owner).Finish().substr(0, 32);
  Shelf& shelf = shelves_[name];
  if (shelf.path.empty()) shelf.path = root_ / name;
  return shelf;
}

FileStore::Entry* FileStore::Use(Shelf& shelf, std::string_view digest) {
  const auto found = shelf.entries.find(digest);
  if (found == shelf.entries.end()) return nullptr;
  Entry& entry = found->second;
  const fs::path path = shelf.path / digest;
  if (entry.sound_at != ModifiedAt(path)) entry.sound_at.reset();
  // Someone may have deleted the file to make room. Its owner then uploads it again.
  if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0 && errno == ENOENT) return nullptr;
  if (entry.sound_at) entry.sound_at = ModifiedAt(path);
  entry.last_use = std::chrono::system_clock::now();
  return &entry;
}

int FileStore::Evict(std::span<Shelf* const> shelves, const Retention& retention, WallTime now) {
  struct Idle {
    WallTime last_use;
    Shelf* shelf;
    decltype(Shelf::entries)::iterator entry;
  };
  std::vector<Idle> idle;
  int64_t stored_bytes = 0;
  for (Shelf* shelf : shelves) {
    stored_bytes += shelf->bytes;
    for (auto entry = shelf->entries.begin(); entry != shelf->entries.end(); ++entry) {
      if (entry->second.pins == 0) idle.push_back({entry->second.last_use, shelf, entry});
    }
  }
  std::ranges::sort(idle, {}, &Idle::last_use);
  int removed = 0;
  for (const auto& [last_use, shelf, entry] : idle) {
    if (!HasExpired(retention, now - last_use, stored_bytes)) break;
    unlink((shelf->path / entry->first).c_str());
    stored_bytes -= entry->second.size;
    shelf->bytes -= entry->second.size;
    shelf->entries.erase(entry);
    ++removed;
  }
  return removed;
}

}  // namespace assay::daemon
