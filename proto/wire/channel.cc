#include "proto/wire/channel.h"

#include <cstdint>
#include <cstring>

namespace assay::wire {

std::string Frame(const google::protobuf::MessageLite& message) {
  uint32_t length = 0;
  std::string frame(sizeof length, '\0');
  message.AppendToString(&frame);
  length = static_cast<uint32_t>(frame.size() - sizeof length);
  std::memcpy(frame.data(), &length, sizeof length);
  return frame;
}

absl::StatusOr<bool> FrameReader::Next(google::protobuf::MessageLite& message) {
  uint32_t length = 0;
  if (pending_.size() < sizeof length) return false;
  std::memcpy(&length, pending_.data(), sizeof length);
  if (length > max_message_bytes_) {
    return DataLoss("a message of {} bytes is past the limit of {}", length, max_message_bytes_);
  }
  if (pending_.size() - sizeof length < length) return false;
  if (!message.ParseFromArray(pending_.data() + sizeof length, static_cast<int>(length))) {
    return DataLoss("a message of {} bytes does not parse", length);
  }
  pending_.erase(0, sizeof length + length);
  return true;
}

}  // namespace assay::wire
