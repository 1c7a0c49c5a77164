#include "client/report/json.h"

#include <fcntl.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/type.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "report/json_text.h"

namespace assay::client {
namespace {

namespace pb = google::protobuf;

constexpr int kFormatVersion = 1;
// Under any other, the parser does not know a timestamp.
constexpr char kTypePrefix[] = "type.googleapis.com";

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

// Hides the other fields of a result from the parser, which then skips them as unknown.
class NarrowResults final : public pb::util::TypeResolver {
 public:
  // Its class differs between versions of Protobuf.
  using Status = decltype(std::declval<TypeResolver>().ResolveEnumType("", nullptr));

  explicit NarrowResults(const ResultFields& fields) : fields_(fields) {}

  Status ResolveMessageType(const std::string& url, pb::Type* type) override {
    Status status = all_->ResolveMessageType(url, type);
    if (type->name() != v1::CaseResult::descriptor()->full_name()) return status;
    auto& fields = *type->mutable_fields();
    const auto is_unwanted = [&](const pb::Field& field) {
      return !fields_.contains(field.number());
    };
    fields.erase(std::remove_if(fields.begin(), fields.end(), is_unwanted), fields.end());
    return status;
  }
  Status ResolveEnumType(const std::string& url, pb::Enum* type) override {
    return all_->ResolveEnumType(url, type);
  }

 private:
  const ResultFields& fields_;
  const std::unique_ptr<TypeResolver> all_{pb::util::NewTypeResolverForDescriptorPool(
      kTypePrefix, pb::DescriptorPool::generated_pool())};
};

}  // namespace

std::unique_ptr<Report> JsonReport(std::string path) {
  return std::make_unique<JsonWriter>(std::move(path));
}

absl::StatusOr<v1::Report> ReadReport(const std::string& path, const ResultFields& fields) {
  const absl::StatusOr<Fd> file = Open(path, O_RDONLY);
  if (!file.ok()) return AsUsageError(file.status());
  pb::io::FileInputStream json(file->get(), 1 << 16);
  std::string binary;
  pb::io::StringOutputStream output(&binary);
  pb::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  NarrowResults types(fields);
  const auto status = pb::util::JsonToBinaryStream(
      &types, fmt::format("{}/assay.v1.Report", kTypePrefix), &json, &output, options);
  if (json.GetErrno() != 0) return AsUsageError(SystemError(path, json.GetErrno()));
  v1::Report report;
  if (status.ok() && !report.ParseFromString(binary)) report.Clear();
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
