#include "client/suite/files/local_files.h"

#include "base/text.h"
#include "client/suite/files/input_file.h"
#include "client/suite/files/paths.h"
#include "client/suite/spelling_hints.h"

namespace assay::client {

absl::StatusOr<std::string> LocalFiles::Add(const std::filesystem::path& path) {
  ASSAY_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  std::string& known = digests_[file.identity()];
  if (known.empty()) {
    constexpr int64_t kLargeBytes = 64 << 20;
    if (file.size() > kLargeBytes && uploads_.check_size) {
      ASSAY_RETURN_IF_ERROR(WithContext(uploads_.check_size(file.size()), path.string()));
    }
    const absl::StatusOr<std::string> digest = file.Digest();
    if (!digest.ok()) return WithContext(digest.status(), path.string());
    known = *digest;
    uploads_.paths.emplace(known, path);
  }
  return known;
}

absl::StatusOr<v1::File> LocalFiles::AddAs(const std::filesystem::path& path,
                                           const std::string& remote) {
  if (Printable(remote) != remote) {
    return InvalidArgument("the file name {} is not printable UTF-8", Quoted(remote));
  }
  v1::File file;
  file.set_path(remote);
  ASSAY_ASSIGN_OR_RETURN(*file.mutable_digest(), Add(path));
  return file;
}

bool LocalFiles::IsAReport(const std::filesystem::path& path) const {
  return !uploads_.reports.empty() && uploads_.reports.contains(RealPath(path));
}

absl::StatusOr<StoredTensor> LocalFiles::FindTensor(const std::filesystem::path& path,
                                                    const std::string& key) {
  ASSAY_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  if (!tensors_.contains(file.identity())) {
    absl::StatusOr<StoredTensors> tensors = ReadTensorFile(file, path.extension().string());
    if (!tensors.ok()) return WithContext(tensors.status(), path.string());
    tensors_[file.identity()] = *std::move(tensors);
  }
  absl::StatusOr<StoredTensor> tensor = PickTensor(tensors_[file.identity()], key);
  if (!tensor.ok()) return WithContext(tensor.status(), path.string());
  return tensor;
}

}  // namespace assay::client
