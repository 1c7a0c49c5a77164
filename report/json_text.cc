#include "report/json_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/util/time_util.h>

#include <cmath>
#include <map>

#include "base/text.h"

namespace assay {
namespace {

namespace pb = google::protobuf;
using FieldInfo = pb::FieldDescriptor;

void AppendString(std::string_view text, std::string& json) {
  json += '"';
  for (const char letter : text) {
    if (letter == '\n') {
      json += "\\n";
    } else if (static_cast<uint8_t>(letter) < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      if (letter == '"' || letter == '\\') json += '\\';
      json += letter;
    }
  }
  json += '"';
}

template <typename Real>
std::string RealText(Real value) {
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Infinity")" : R"("-Infinity")";
  // A reader would take "-0" for an integer, and lose the sign.
  if (value == 0) return std::signbit(value) ? "-0.0" : "0";
  return fmt::to_string(value);
}

void AppendMessage(const pb::Message& message, std::string& json);

// `index` is negative for a field that is not repeated.
void AppendValue(const pb::Message& message, const pb::Reflection& reflection,
                 const FieldInfo* field, int index, std::string& json) {
#define ASSAY_GET(Type)                             \
  (index < 0 ? reflection.Get##Type(message, field) \
             : reflection.GetRepeated##Type(message, field, index))
  // clang-format off
  switch (field->cpp_type()) {
    case FieldInfo::CPPTYPE_BOOL: json += ASSAY_GET(Bool) ? "true" : "false"; break;
    case FieldInfo::CPPTYPE_INT32: json += std::to_string(ASSAY_GET(Int32)); break;
    case FieldInfo::CPPTYPE_UINT32: json += std::to_string(ASSAY_GET(UInt32)); break;
    case FieldInfo::CPPTYPE_INT64: AppendString(std::to_string(ASSAY_GET(Int64)), json); break;
    case FieldInfo::CPPTYPE_UINT64: AppendString(std::to_string(ASSAY_GET(UInt64)), json); break;
    case FieldInfo::CPPTYPE_FLOAT: json += RealText(ASSAY_GET(Float)); break;
    case FieldInfo::CPPTYPE_DOUBLE: json += RealText(ASSAY_GET(Double)); break;
    case FieldInfo::CPPTYPE_ENUM: AppendString(ASSAY_GET(Enum)->name(), json); break;
    case FieldInfo::CPPTYPE_STRING: AppendString(ASSAY_GET(String), json); break;
    case FieldInfo::CPPTYPE_MESSAGE: AppendMessage(ASSAY_GET(Message), json); break;
  }
    // clang-format on
#undef ASSAY_GET
}

// Its keys must be strings. They are sorted, so that two reports can be compared as text.
void AppendMap(const pb::Message& message, const FieldInfo* field, std::string& json) {
  const FieldInfo* key = field->message_type()->map_key();
  std::map<std::string, const pb::Message*> entries;
  for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i) {
    const pb::Message& entry = message.GetReflection()->GetRepeatedMessage(message, field, i);
    entries[entry.GetReflection()->GetString(entry, key)] = &entry;
  }
  json += '{';
  for (const auto& [name, entry] : entries) {
    if (json.back() != '{') json += ',';
    AppendString(name, json);
    json += ':';
    AppendValue(*entry, *entry->GetReflection(), field->message_type()->map_value(), -1, json);
  }
  json += '}';
}

void AppendMessage(const pb::Message& message, std::string& json) {
  const pb::Descriptor& type = *message.GetDescriptor();
  if (type.well_known_type() == pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP) {
    AppendString(pb::util::TimeUtil::ToString(static_cast<const pb::Timestamp&>(message)), json);
    return;
  }
  const pb::Reflection& reflection = *message.GetReflection();
  json += '{';
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldInfo* field = type.field(i);
    if (field->has_presence() && !reflection.HasField(message, field)) continue;
    json += json.back() == '{' ? "\"" : ",\"";
    json.append(field->name()) += "\":";
    if (field->is_map()) {
      AppendMap(message, field, json);
      continue;
    }
    if (!field->is_repeated()) {
      AppendValue(message, reflection, field, -1, json);
      continue;
    }
    json += '[';
    for (int index = 0, size = reflection.FieldSize(message, field); index < size; ++index) {
      if (index > 0) json += ',';
      AppendValue(message, reflection, field, index, json);
    }
    json += ']';
  }
  json += '}';
}

}  // namespace

std::string ToJson(const google::protobuf::Message& message) {
  std::string json;
  AppendMessage(message, json);
  return json;
}

std::string JsonList(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string JsonString(std::string_view text) {
  std::string json;
  AppendString(Printable(text), json);
  return json;
}

}  // namespace assay
