#include "client/suite/files/safetensors.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "client/suite/spelling_hints.h"

namespace assay::client {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLengthBytes = 8;

// A tensor's bytes, counted from the end of the header.
struct ByteRange {
  int64_t begin;
  int64_t end;
  std::string key;
};

// The list of non-negative integers that `entry` has under `key`.
std::optional<std::vector<int64_t>> SizesAt(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) return std::nullopt;
  std::vector<int64_t> sizes;
  for (const Json& size : *list) {
    if (!size.is_number_unsigned() || size.get<uint64_t>() > INT64_MAX) return std::nullopt;
    sizes.push_back(size.get<int64_t>());
  }
  return sizes;
}

absl::StatusOr<Json> ParseJsonHeader(const std::string& text) {
  std::set<std::string> keys;
  absl::Status status;
  // With nlohmann's callback, parsing takes quadratic time unless finished entries are dropped.
  Json entries = Json::object();
  std::string key;
  const auto on_event = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth != 1) return depth <= 3;
    if (event == Json::parse_event_t::key) {
      key = parsed.get<std::string>();
      if (!keys.insert(key).second)
        status = InvalidArgument("the header has {} twice", Quoted(key));
    } else if (event != Json::parse_event_t::object_start &&
               event != Json::parse_event_t::array_start) {
      entries[key] = std::move(parsed);
      return false;
    }
    return true;
  };
  if (!Json::parse(text, on_event, /*allow_exceptions=*/false).is_object()) {
    return InvalidArgument("the header is not a valid JSON object, or its length is wrong");
  }
  ASSAY_RETURN_IF_ERROR(status);
  return entries;
}

absl::StatusOr<ByteRange> AddEntry(const std::string& key, const Json& entry, int64_t data_start,
                                   StoredTensors& tensors) {
  const auto shape = SizesAt(entry, "shape");
  const auto offsets = SizesAt(entry, "data_offsets");
  const auto dtype_name = entry.find("dtype");
  if (dtype_name == entry.end() || !dtype_name->is_string())
    return InvalidArgument("it has no dtype");
  if (!shape) return InvalidArgument("its shape is not a list of sizes");
  if (!offsets || offsets->size() != 2 || offsets->front() > offsets->back() ||
      offsets->back() > INT64_MAX - data_start) {
    return InvalidArgument("its data_offsets are not [begin, end]");
  }
  ByteRange range = {offsets->front(), offsets->back(), key};
  const auto& name = dtype_name->get_ref<const std::string&>();
  const auto* const dtype = std::ranges::find(kAllDTypes, name, SafetensorsName);
  if (dtype == kAllDTypes.end()) {
    tensors[key] = InvalidArgument("the dtype of {} is {}, which is not one of assay's",
                                   Quoted(key), Quoted(name));
    return range;
  }
  const TensorType type = {*dtype, *shape};
  if (CheckedBytes(type) != range.end - range.begin) {
    return InvalidArgument("{} does not match the {} between its data_offsets", TypeText(type),
                           Counted(range.end - range.begin, "byte"));
  }
  tensors[key] = StoredTensor{.type = type, .offset = data_start + range.begin};
  return range;
}

// The format requires the tensors to fill the rest of the file exactly.
absl::Status CheckCoverage(std::vector<ByteRange> ranges, int64_t data_bytes) {
  std::ranges::sort(ranges, {},
                    [](const ByteRange& range) { return std::tie(range.begin, range.end); });
  int64_t covered = 0;
  for (const ByteRange& range : ranges) {
    if (range.end > data_bytes) {
      return InvalidArgument(
          "the file is truncated, or its header is wrong: {} ends at byte {} of the data, but the "
          "file has {} of data",
          Quoted(range.key), Grouped(range.end), Counted(data_bytes, "byte"));
    }
    if (range.begin != covered) {
      return InvalidArgument("the header is wrong: the data_offsets of {} {}", Quoted(range.key),
                             range.begin < covered ? "overlap another tensor's" : "leave a gap");
    }
    covered = range.end;
  }
  if (covered == data_bytes) return absl::OkStatus();
  return InvalidArgument("the header is wrong: it describes {} of data, but the file has {}",
                         Counted(covered, "byte"), Grouped(data_bytes));
}

}  // namespace

std::string SafetensorsName(DType dtype) {
  if (dtype == DType::kBool) return "BOOL";
  if (dtype == DType::kBFloat16) return "BF16";
  if (IsFloat8(dtype)) return dtype == DType::kFloat8E4M3 ? "F8_E4M3" : "F8_E5M2";
  // As U8, I32, F64 and C128.
  return fmt::format("{}{}", absl::AsciiStrToUpper(std::string(Name(dtype).substr(0, 1))),
                     8 * SizeOf(dtype));
}

bool LooksLikeSafetensors(std::string_view head) {
  return head.size() > kLengthBytes && head.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

absl::StatusOr<StoredTensors> ReadSafetensors(const InputFile& file) {
  constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
  ASSAY_ASSIGN_OR_RETURN(const std::string start, file.Read(0, kLengthBytes));
  if (start.size() < kLengthBytes)
    return InvalidArgument("the file is truncated inside its header");
  uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (std::cmp_greater(length, file.size() - kLengthBytes)) {
    return InvalidArgument(
        "the file is truncated, or its header's length is wrong: the header claims {} bytes, but "
        "the file has {}",
        length, file.size());
  }
  if (length > kLongestHeader) {
    return InvalidArgument("the header claims to be {} long", BytesText(length));
  }
  ASSAY_ASSIGN_OR_RETURN(const std::string text, file.Read(kLengthBytes, length));
  ASSAY_ASSIGN_OR_RETURN(const Json header, ParseJsonHeader(text));

  const int64_t data_start = kLengthBytes + length;
  StoredTensors tensors;
  std::vector<ByteRange> ranges;
  for (const auto& [key, entry] : header.get_ref<const Json::object_t&>()) {
    if (key == "__metadata__") continue;
    absl::StatusOr<ByteRange> range = AddEntry(key, entry, data_start, tensors);
    if (!range.ok()) return WithContext(range.status(), "the header is wrong about " + Quoted(key));
    ranges.push_back(*std::move(range));
  }
  ASSAY_RETURN_IF_ERROR(CheckCoverage(std::move(ranges), file.size() - data_start));
  return tensors;
}

}  // namespace assay::client
