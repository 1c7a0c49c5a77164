// The header of the .safetensors format.
#ifndef ASSAY_CLIENT_SUITE_FILES_SAFETENSORS_H_
#define ASSAY_CLIENT_SUITE_FILES_SAFETENSORS_H_

#include <string_view>

#include "client/suite/files/tensor_file.h"

namespace assay::client {

std::string SafetensorsName(DType dtype);

// The format has no magic number: it starts with a length of 8 bytes, and then a JSON object.
bool LooksLikeSafetensors(std::string_view head);

absl::StatusOr<StoredTensors> ReadSafetensors(const InputFile& file);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_SUITE_FILES_SAFETENSORS_H_
