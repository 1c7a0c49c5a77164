#include "client/suite/files/tensor_file.h"

#include <vector>

#include "base/text.h"
#include "client/suite/files/npy.h"
#include "client/suite/files/safetensors.h"
#include "client/suite/spelling_hints.h"

namespace assay::client {
namespace {

// If the file is in a format that people mistake for a supported one, says what it is. Otherwise
// returns "".
std::string_view DescribeOtherFormat(std::string_view head) {
  if (head.empty()) return "the file is empty";
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) {
    if (head.find(".pkl") != std::string_view::npos) {
      return "this is a PyTorch checkpoint (.pt), which is pickled; save the tensors with "
             "safetensors.torch.save_file";
    }
    return "this is a zip archive, such as .npz; save each array with numpy.save, or all with "
           "safetensors.numpy.save_file";
  }
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    return "this is a Python pickle, which assay never loads; save the tensor with numpy.save or "
           "safetensors";
  }
  if (head.starts_with("version ") && head.find("git-lfs") != std::string_view::npos) {
    return "this is a Git LFS pointer, not the data; run 'git lfs pull'";
  }
  if (head.starts_with("\x1f\x8b")) return "the file is compressed with gzip; unpack it first";
  return "";
}

}  // namespace

absl::StatusOr<StoredTensors> ReadTensorFile(const InputFile& file, std::string_view extension) {
  ASSAY_ASSIGN_OR_RETURN(const std::string head, file.Read(0, 512));
  if (!head.empty() && kNpyMagic.starts_with(head.substr(0, kNpyMagic.size()))) {
    ASSAY_ASSIGN_OR_RETURN(const StoredTensor tensor, ReadNpy(file));
    return StoredTensors{{"", tensor}};
  }
  // This is tested before the other formats, since a header's length may look like any short magic
  // number.
  if (LooksLikeSafetensors(head)) return ReadSafetensors(file);
  if (const std::string_view other = DescribeOtherFormat(head); !other.empty()) {
    return InvalidArgument("{}", other);
  }
  if (extension == ".safetensors") return ReadSafetensors(file);
  return InvalidArgument("not a .npy or .safetensors file: it starts with {}",
                         Quoted(head.substr(0, 16)));
}

absl::StatusOr<StoredTensor> PickTensor(const StoredTensors& tensors, const std::string& key) {
  if (const auto found = tensors.find(key); found != tensors.end()) return found->second;
  if (tensors.empty()) return InvalidArgument("the file holds no tensors");
  const auto& [first_key, first] = *tensors.begin();
  if (tensors.size() == 1 && key.empty()) return first;
  if (tensors.size() == 1 && first_key.empty()) {
    return InvalidArgument("the file holds one tensor with no name; leave out 'key'");
  }
  if (key.empty()) {
    return InvalidArgument("the file holds {}; choose one, as in 'key: {}'",
                           Counted(std::ssize(tensors), "tensor"), Printable(first_key));
  }
  std::vector<std::string_view> keys;
  for (const auto& [name, tensor] : tensors) keys.push_back(name);
  return UnknownWord("key", key, keys);
}

}  // namespace assay::client
