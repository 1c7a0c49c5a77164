#include "client/report/report_file.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace assay::client {
namespace {

// By its start, so that one which was cut short or formatted anew counts too.
bool IsEmptyOrAReport(const std::string& path) {
  std::string start(1024, '\0');
  const absl::StatusOr<Fd> file = Open(path, O_RDONLY);
  const int64_t size =
      file.ok() ? ReadAt(file->get(), 0, start.data(), std::ssize(start)).value_or(-1) : -1;
  if (size < 0) return false;
  start.resize(size);
  absl::StrReplaceAll({{"\xef\xbb\xbf", ""}, {" ", ""}, {"\t", ""}, {"\r", ""}, {"\n", ""}},
                      &start);

  constexpr std::string_view kPageStart =
      R"(<!doctypehtml><htmllang="en"><head><metacharset="utf-8">)"
      R"(<metaname="viewport"content="width=device-width,initial-scale=1">)"
      R"(<metahttp-equiv="Content-Security-Policy"content="default-src'none';)"
      R"(style-src'unsafe-inline';script-src'unsafe-inline'"><title>assayreport</title>)";
  constexpr std::string_view kStarts[] = {
      R"({"format_version":)", R"({"counts":{"error":)",
      R"(<?xmlversion="1.0"encoding="UTF-8"?><testsuitesname="assay")", "#HELPassay_run_",
      "<!--assaysummary-->"};
  const auto agrees = [&](std::string_view known) {
    return start.starts_with(known) || known.starts_with(start);
  };
  return std::ranges::any_of(kStarts, agrees) || agrees(kPageStart) ||
         (start.starts_with("<?xml") && absl::StrContains(start, "?><testsuite"));
}

}  // namespace

absl::Status CheckWritable(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return SystemError(path, EISDIR);
  if (fs::is_regular_file(path, ignored) && !IsEmptyOrAReport(path)) {
    return InvalidArgument("{}: it exists, and is not a report. Remove it or give another name",
                           path);
  }
  if (fs::exists(path, ignored)) {
    return access(path.c_str(), W_OK) == 0 ? absl::OkStatus() : SystemError(path);
  }
  ASSAY_RETURN_IF_ERROR(Open(path, O_WRONLY | O_CREAT).status());
  // Through a dangling link, the file that was made is the link's target.
  fs::remove(fs::canonical(path, ignored), ignored);
  return absl::OkStatus();
}

void OutputFile::Write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 1 << 16) Flush();
}

absl::Status OutputFile::Close() {
  Flush();
  fd_.Close();
  return status_;
}

void OutputFile::Flush() {
  if (!fd_ && status_.ok()) {
    absl::StatusOr<Fd> opened = Open(path_, O_WRONLY | O_CREAT | O_TRUNC);
    status_ = opened.status();
    if (opened.ok()) fd_ = *std::move(opened);
  }
  if (status_.ok()) status_ = WithContext(WriteAll(fd_.get(), buffer_), path_);
  buffer_.clear();
}

}  // namespace assay::client
