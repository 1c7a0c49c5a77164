// Where the tensors of a .npy or .safetensors file lie. Only headers are read.
#ifndef ASSAY_CLIENT_SUITE_FILES_TENSOR_FILE_H_
#define ASSAY_CLIENT_SUITE_FILES_TENSOR_FILE_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/status.h"
#include "client/suite/files/input_file.h"
#include "tensor/shape.h"

namespace assay::client {

// Its elements lie inside the file.
struct StoredTensor {
  TensorType type;
  int64_t offset = 0;
  bool column_major = false;
  bool big_endian = false;
  // NumPy saves bfloat16 as raw pairs of bytes, so the file does not vouch for the dtype.
  bool untyped = false;
};

// By key; the one tensor of a .npy file has the empty key. A tensor of a dtype that assay lacks is
// an error only for the test that asks for it.
using StoredTensors = std::map<std::string, absl::StatusOr<StoredTensor>>;

// Tells the format from the contents. `extension` only chooses the message for a damaged file.
absl::StatusOr<StoredTensors> ReadTensorFile(const InputFile& file, std::string_view extension);

// `key` may be empty if the file has one tensor.
absl::StatusOr<StoredTensor> PickTensor(const StoredTensors& tensors, const std::string& key);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_TENSOR_FILE_H_
