#include "client/suite/spellings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>
#include <initializer_list>

#include "client/suite/spelling_hints.h"
#include "proto/names.h"

namespace assay::client {
namespace {

template <typename Enum>
struct Spelling {
  Enum value;
  const char* others;  // Besides its name, with spaces between them.
};

std::string Folded(std::string_view word) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace({word.data(), word.size()}));
}

// `folded` is what is looked for, and `word` what the user wrote.
template <typename Enum>
absl::StatusOr<Enum> LookUp(std::string_view what, std::string_view word, const std::string& folded,
                            std::initializer_list<Spelling<Enum>> spellings) {
  std::vector<std::string_view> names;
  for (const auto& [value, others] : spellings) {
    if (names.emplace_back(Name(value)) == folded) return value;
    for (const absl::string_view other : absl::StrSplit(others, ' ', absl::SkipEmpty())) {
      if (other == folded) return value;
    }
  }
  return UnknownWord(what, word, names);
}

}  // namespace

absl::StatusOr<v1::DType> ParseDType(std::string_view word) {
  std::string folded = Folded(word);
  for (const std::string_view library :
       {"torch.", "paddle.", "tf.", "tl.", "np.", "numpy.", "jnp."}) {
    if (!folded.starts_with(library)) continue;
    const std::string bare = folded.substr(library.size());
    // These are 32 bits wide in C and PyTorch, but 64 in NumPy.
    if (library == "torch." || (bare != "float" && bare != "int" && bare != "cfloat"))
      folded = bare;
    break;
  }
  return LookUp<v1::DType>(
      "dtype", word, folded,
      {{v1::DTYPE_BOOL, "bool_ boolean"},
       {v1::DTYPE_UINT8, "u8 uint8_t"},
       {v1::DTYPE_INT8, "i8 int8_t"},
       {v1::DTYPE_INT16, "i16 int16_t short"},
       {v1::DTYPE_INT32, "i32 int32_t int"},
       {v1::DTYPE_INT64, "i64 int64_t long"},
       {v1::DTYPE_FLOAT16, "fp16 f16 half __half"},
       {v1::DTYPE_BFLOAT16, "bf16 bfloat __nv_bfloat16"},
       {v1::DTYPE_FLOAT32, "fp32 f32 float single"},
       {v1::DTYPE_FLOAT64, "fp64 f64 double"},
       {v1::DTYPE_COMPLEX64, "c64 cfloat"},
       {v1::DTYPE_COMPLEX128, "c128 cdouble"},
       {v1::DTYPE_FLOAT8_E4M3FN, "e4m3 e4m3fn fp8_e4m3 float8_e4m3 float8e4nv __nv_fp8_e4m3"},
       {v1::DTYPE_FLOAT8_E5M2, "e5m2 fp8_e5m2 float8e5 __nv_fp8_e5m2"}});
}

absl::StatusOr<v1::Mode> ParseMode(std::string_view word) {
  return LookUp<v1::Mode>("mode", word, Folded(word),
                          {{v1::MODE_EAGER, "dygraph dynamic imperative"},
                           {v1::MODE_GRAPH, "static cudagraph cuda_graph cuda-graph"}});
}

absl::StatusOr<v1::ErrorKind> ParseErrorKind(std::string_view word) {
  return LookUp<v1::ErrorKind>("error kind", word, Folded(word),
                               {{v1::ERROR_KIND_VALUE_ERROR, "valueerror value-error"},
                                {v1::ERROR_KIND_TYPE_ERROR, "typeerror type-error"},
                                {v1::ERROR_KIND_INDEX_ERROR, "indexerror index-error"}});
}

absl::StatusOr<std::vector<v1::Layout>> ParseLayouts(std::string_view word) {
  std::vector all = {v1::LAYOUT_CONTIGUOUS, v1::LAYOUT_OFFSET,    v1::LAYOUT_TRANSPOSED,
                     v1::LAYOUT_STRIDED,    v1::LAYOUT_BROADCAST, v1::LAYOUT_SHARED};
  const std::string folded = Folded(word);
  std::vector<std::string_view> names;
  for (const v1::Layout layout : all) {
    if (names.emplace_back(Name(layout)) == folded) return std::vector{layout};
  }
  if (names.emplace_back("all") == folded) return all;
  return UnknownWord("layout", word, names);
}

absl::StatusOr<v1::Tolerance::Compute> ParseCompute(std::string_view word) {
  const v1::DType dtype = ParseDType(word).value_or(v1::DTYPE_UNSPECIFIED);
  if (dtype == v1::DTYPE_FLOAT16) return v1::Tolerance::COMPUTE_FLOAT16;
  if (dtype == v1::DTYPE_BFLOAT16) return v1::Tolerance::COMPUTE_BFLOAT16;
  const std::string folded = Folded(word);
  if (folded == "tf32" || folded == "tfloat32") return v1::Tolerance::COMPUTE_TF32;
  return UnknownWord("precision", word,
                     std::array<std::string_view, 3>{"tf32", "float16", "bfloat16"});
}

absl::StatusOr<std::string> ParseDevice(std::string_view word) {
  std::string folded = Folded(word);
  const size_t colon = folded.find(':');
  const std::string kind = folded.substr(0, colon);
  if (DeviceId::Parse(folded) == DeviceId::Cpu()) return folded;
  if (kind != "cuda" && kind != "gpu") {
    return UnknownWord("device", word, std::array<std::string_view, 3>{"cpu", "cuda", "cuda:N"});
  }
  if (colon == std::string::npos) return DeviceId::AnyGpu().Name();
  int index = 0;
  if (!absl::SimpleAtoi(folded.substr(colon + 1), &index) || index < 0) {
    return InvalidArgument("device {} needs a GPU's number after the colon, as in 'cuda:0'",
                           Quoted(word));
  }
  return DeviceId::Gpu(index).Name();
}

absl::StatusOr<google::protobuf::Duration> ParseDuration(std::string_view word) {
  std::string text = absl::StrReplaceAll(Folded(word), {{" ", ""},
                                                        {"seconds", "s"},
                                                        {"second", "s"},
                                                        {"secs", "s"},
                                                        {"sec", "s"},
                                                        {"minutes", "m"},
                                                        {"minute", "m"},
                                                        {"mins", "m"},
                                                        {"min", "m"},
                                                        {"hours", "h"},
                                                        {"hour", "h"}});
  if (text.find_first_not_of("0123456789.") == std::string::npos) text += 's';
  absl::Duration parsed;
  if (!absl::ParseDuration(text, &parsed)) {
    return InvalidArgument("{} is not a duration such as 30s, 1.5m or 250ms", Quoted(word));
  }
  if (parsed < absl::Nanoseconds(1) || parsed > absl::Hours(24 * 365)) {
    return InvalidArgument("the duration {} must be above zero and at most a year", Quoted(word));
  }
  google::protobuf::Duration duration;
  duration.set_seconds(absl::IDivDuration(parsed, absl::Seconds(1), &parsed));
  duration.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(parsed)));
  return duration;
}

}  // namespace assay::client
