#include "server/host/compile/kernel_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "base/sha256.h"
#include "server/host/spawn/scratch.h"

namespace assay::host {
namespace {

namespace fs = std::filesystem;

constexpr char kLibraryFile[] = "kernel.so";
// An entry is whole if this holds the digest of its library.
constexpr char kDigestFile[] = "digest";
constexpr char kWarningsFile[] = "warnings";
constexpr char kFolderOfFiles[] = "files";

// A blocking flock could not be stopped.
absl::Status LockFile(const Fd& file, int kind, const std::stop_token& stop) {
  while (flock(file.get(), kind | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError("cannot lock a compiled kernel");
    if (stop.stop_requested()) return Cancelled("stopped");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return absl::OkStatus();
}

// A shared lock on the entry's folder, which is made if need be.
absl::StatusOr<Fd> PinEntry(const fs::path& entry, const std::stop_token& stop) {
  while (true) {
    ASSAY_RETURN_IF_ERROR(MakeFolders(entry));
    absl::StatusOr<Fd> pin = Open(entry, O_RDONLY | O_DIRECTORY);
    if (absl::IsNotFound(pin.status())) continue;  // It expired in between.
    ASSAY_RETURN_IF_ERROR(pin.status());
    ASSAY_RETURN_IF_ERROR(LockFile(*pin, LOCK_SH, stop));
    struct stat held{};
    struct stat named{};
    if (fstat(pin->get(), &held) != 0) return SystemError(entry.string());
    if (stat(entry.c_str(), &named) != 0 || named.st_ino != held.st_ino) continue;
    futimens(pin->get(), nullptr);
    return pin;
  }
}

int64_t BytesOfEntry(const fs::path& entry) {
  std::error_code error;
  std::error_code ignored;
  int64_t bytes = std::max(static_cast<int64_t>(fs::file_size(entry / kLibraryFile, ignored)), 0L);
  for (fs::recursive_directory_iterator at(entry / kFolderOfFiles,
                                           fs::directory_options::skip_permission_denied, error);
       !error && at != end(at); at.increment(error)) {
    if (fs::is_regular_file(at->symlink_status(ignored)))
      bytes += std::max(static_cast<int64_t>(at->file_size(ignored)), 0L);
  }
  return bytes;
}

absl::Status PublishEntry(const CompilerOutput& output, const fs::path& entry) {
  ASSAY_RETURN_IF_ERROR(WriteFile(entry / kWarningsFile, output.warnings));
  const fs::path partial = entry / "partial";
  ASSAY_ASSIGN_OR_RETURN(const Fd copy, Open(partial, O_WRONLY | O_CREAT | O_TRUNC));
  ssize_t sent = 1;
  while (sent > 0) sent = sendfile(copy.get(), output.library.get(), nullptr, 1 << 30);
  if (sent < 0 || fsync(copy.get()) != 0 ||
      rename(partial.c_str(), (entry / kLibraryFile).c_str()) != 0) {
    return SystemError("cannot store a compiled kernel");
  }
  ASSAY_ASSIGN_OR_RETURN(const std::string digest, DigestOfFile(entry / kLibraryFile));
  return WriteFile(entry / kDigestFile, digest);
}

}  // namespace

absl::StatusOr<CachedKernel> KernelCache::Get(
    const std::string& key, const std::function<absl::StatusOr<CompilerOutput>()>& compile,
    const std::stop_token& stop) const {
  const fs::path entry = folder_ / key;
  absl::StatusOr<Fd> pin = PinEntry(entry, stop);
  if (!pin.ok()) return AsServiceFault(pin.status());
  CachedKernel kernel{entry / kLibraryFile, "", true, *std::move(pin)};
  const auto is_whole = [&] {
    const absl::StatusOr<std::string> digest = DigestOfFile(kernel.library);
    return digest.ok() && ReadFile(entry / kDigestFile, 64) == digest;
  };
  if (!is_whole()) {
    const absl::StatusOr<Fd> turn = Open(entry / "lock", O_RDWR | O_CREAT);
    ASSAY_RETURN_IF_ERROR(
        AsServiceFault(turn.ok() ? LockFile(*turn, LOCK_EX, stop) : turn.status()));
    if (!is_whole()) {
      ASSAY_ASSIGN_OR_RETURN(const CompilerOutput output, compile());
      ASSAY_RETURN_IF_ERROR(AsServiceFault(PublishEntry(output, entry)));
      kernel.was_cached = false;
    }
  }
  kernel.warnings = ReadFile(entry / kWarningsFile, 1 << 20).value_or("");
  return kernel;
}

absl::StatusOr<fs::path> KernelCache::Folder(const std::string& key, Fd& pin,
                                             const std::stop_token& stop) const {
  absl::StatusOr<Fd> pinned = PinEntry(folder_ / key, stop);
  if (!pinned.ok()) return AsServiceFault(pinned.status());
  pin = *std::move(pinned);
  // One level down, so that whoever fills it cannot lock the entry.
  fs::path folder = folder_ / key / kFolderOfFiles;
  ASSAY_RETURN_IF_ERROR(MakeFolders(folder));
  return folder;
}

void KernelCache::Expire(std::chrono::seconds max_age, int64_t max_bytes) const {
  struct Entry {
    fs::file_time_type used;
    int64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  int64_t total = 0;
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator at(folder_, error); !error && at != end(at); at.increment(error)) {
    if (!IsDigest(at->path().filename().string())) continue;
    entries.push_back({at->last_write_time(ignored), BytesOfEntry(at->path()), at->path()});
    total += entries.back().bytes;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  const auto now = fs::file_time_type::clock::now();
  for (const Entry& entry : entries) {
    const auto age = std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()) -
                     std::chrono::floor<std::chrono::seconds>(entry.used.time_since_epoch());
    if (total <= max_bytes && age < max_age) break;
    const absl::StatusOr<Fd> folder = Open(entry.path, O_RDONLY | O_DIRECTORY);
    if (!folder.ok() || flock(folder->get(), LOCK_EX | LOCK_NB) != 0) continue;
    fs::remove(entry.path / kLibraryFile, ignored);
    fs::remove_all(entry.path, ignored);
    total -= entry.bytes;
  }
}

}  // namespace assay::host
