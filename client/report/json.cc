#include "client/report/json.h"

#include <google/protobuf/util/json_util.h>

#include <limits>

#include "client/report/json_text.h"

namespace assay::client {
namespace {

constexpr int kFormatVersion = 1;

// Writes one result on each line, so that grep and diff work on the file.
class JsonWriter : public Report {
 public:
  explicit JsonWriter(std::string path) : file_(std::move(path)) {
    file_.Write(fmt::format(R"({{"format_version":{},"results":[)", kFormatVersion));
  }

  void Add(const v1::CaseResult& result) override { WriteItem(result); }

  absl::Status Finish(const RunResults& run) override {
    file_.Write("\n],\"jobs\":[");
    first_ = true;
    for (const v1::Job& job : run.jobs) WriteItem(job);
    file_.Write(fmt::format("\n],\"counts\":{}}}\n", ToJson(run.counts)));
    return file_.Close();
  }

 private:
  void WriteItem(const google::protobuf::Message& item) {
    file_.Write(std::exchange(first_, false) ? "\n" : ",\n");
    file_.Write(ToJson(item));
  }

  OutputFile file_;
  bool first_ = true;
};

}  // namespace

std::unique_ptr<Report> JsonReport(std::string path) {
  return std::make_unique<JsonWriter>(std::move(path));
}

absl::StatusOr<v1::Report> ReadReport(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, std::numeric_limits<int32_t>::max());
  if (!text.ok()) return AsUsageError(text.status());
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  v1::Report report;
  const auto status = google::protobuf::util::JsonStringToMessage(*text, &report, options);
  if (!status.ok() || report.format_version() == 0) {
    const std::string why =
        status.ok() ? "it has no format_version" : std::string(status.message());
    return InvalidArgument("{} is not a report from --json: {}", path,
                           why.substr(0, why.find('\n')));
  }
  if (report.format_version() > kFormatVersion) {
    return InvalidArgument("{} has format {}, which needs a newer assay", path,
                           report.format_version());
  }
  return report;
}

}  // namespace assay::client
