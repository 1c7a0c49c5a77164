#include "client/run/dump.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/sha256.h"
#include "client/suite/files/safetensors.h"
#include "proto/names.h"
#include "report/json_text.h"
#include "tensor/shape.h"

namespace assay::client {
namespace {

// Percent-encoding keeps different names different.
std::string FileName(const std::string& name) {
  constexpr size_t kLongest = 160;
  std::string encoded;
  for (const char letter : name) {
    const bool plain = absl::ascii_isalnum(letter) ||
                       std::string_view("_-+=,[]").find(letter) != std::string_view::npos ||
                       (letter == '.' && !encoded.empty());
    encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", uint8_t(letter));
  }
  if (encoded.size() > kLongest) {
    return encoded.substr(0, kLongest) + "~" + Sha256().Update(name).Finish().substr(0, 16);
  }
  return encoded.empty() ? "%" : encoded;
}

std::string LittleEndian(uint64_t number, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(number >> 8 * i);
  return text;
}

char NpyKind(DType dtype) {
  if (dtype == DType::kBool) return 'b';
  if (IsInteger(dtype)) return dtype == DType::kUint8 ? 'u' : 'i';
  return IsComplex(dtype) ? 'c' : 'f';
}

std::string NpyHeader(const TensorType& type) {
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{})}}",
                                   NpyKind(type.dtype), SizeOf(type.dtype),
                                   fmt::join(type.shape, ", "), type.rank() == 1 ? "," : "");
  const std::string magic("\x93NUMPY\x01\x00", 8);
  header.append(63 - (magic.size() + 2 + header.size()) % 64, ' ') += '\n';
  return magic + LittleEndian(header.size(), 2) + header;
}

std::string SafetensorsHeader(const std::string& name, const TensorType& type) {
  std::string header =
      fmt::format(R"({{{}:{{"dtype":"{}","shape":[{}],"data_offsets":[0,{}]}}}})", JsonString(name),
                  SafetensorsName(type.dtype), fmt::join(type.shape, ","), type.bytes());
  header.append((8 - header.size() % 8) % 8, ' ');
  return LittleEndian(header.size(), 8) + header;
}

absl::Status SaveDump(Connection& host, const v1::Dump& dump, const std::filesystem::path& folder) {
  const v1::TensorInfo& tensor = dump.tensor();
  if (Name(tensor.dtype()).empty()) return Internal("{} has an unknown dtype", tensor.name());
  const TensorType type{FromProto(tensor.dtype()), {tensor.shape().begin(), tensor.shape().end()}};
  const bool npy = type.dtype != DType::kBFloat16 && !IsFloat8(type.dtype);
  const std::string header = npy ? NpyHeader(type) : SafetensorsHeader(tensor.name(), type);
  const std::string name =
      FileName(dump.role() + "." + tensor.name()) + (npy ? ".npy" : ".safetensors");
  ASSAY_ASSIGN_OR_RETURN(const Fd file, Open(folder / name, O_WRONLY | O_CREAT | O_TRUNC));
  ASSAY_RETURN_IF_ERROR(WriteAll(file.get(), header));
  return host.Download(dump.digest(), [&](int64_t offset, std::string_view chunk) {
    lseek(file.get(), std::ssize(header) + offset, SEEK_SET);
    return WriteAll(file.get(), chunk);
  });
}

}  // namespace

std::filesystem::path DumpFolder(const std::filesystem::path& root, const v1::CaseResult& result) {
  std::filesystem::path folder = root;
  if (!result.server().empty()) folder /= FileName(result.server());
  const std::vector<std::string> parts = absl::StrSplit(result.name(), '/');
  for (const std::string& part : parts) folder /= FileName(part);
  return folder;
}

absl::Status SaveDumps(Connection& host, const v1::CaseResult& result,
                       const std::filesystem::path& root) {
  const std::filesystem::path folder = DumpFolder(root, result);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  absl::Status status = error ? SystemError(folder.string(), error.value()) : absl::OkStatus();
  for (const v1::Dump& dump : result.dumps()) {
    if (status.ok()) status = SaveDump(host, dump, folder);
  }
  return status.ok() ? status : DataLoss("cannot save a dump: {}", Message(status));
}

}  // namespace assay::client
