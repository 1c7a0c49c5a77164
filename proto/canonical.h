// A message as bytes that are fit to be hashed.
#ifndef ASSAY_PROTO_CANONICAL_H_
#define ASSAY_PROTO_CANONICAL_H_

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message_lite.h>

#include <string>

namespace assay {

// Writes maps in a fixed order, so that the same message always has the same digest.
inline std::string SerializeCanonically(const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream output(&stream);
    output.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&output);
  }
  return bytes;
}

}  // namespace assay

#endif  // ASSAY_PROTO_CANONICAL_H_
