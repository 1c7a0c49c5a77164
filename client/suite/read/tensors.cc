#include "client/suite/read/tensors.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "client/suite/read/generators.h"
#include "client/suite/spellings.h"
#include "client/suite/yaml/fields.h"
#include "proto/names.h"
#include "tensor/shape.h"

namespace assay::client {
namespace {

// Nothing if it names a dim.
std::optional<Shape> FixedShape(const v1::Shape& written) {
  Shape shape;
  for (const v1::Extent& extent : written.extents()) {
    if (!extent.name().empty() || !extent.formula().empty()) return std::nullopt;
    shape.push_back(extent.size());
  }
  return shape;
}

void SetShape(const Shape& shape, v1::Tensor& tensor) {
  v1::Shape& message = *tensor.mutable_shape();
  for (const int64_t size : shape) message.add_extents()->set_size(size);
}

absl::Status Flatten(const Node& node, std::span<const int64_t> shape, v1::Literal& literal) {
  if (shape.empty()) {
    if (node.is_list())
      return node.Error("ragged values: this is a list, where the first row has numbers");
    ASSAY_ASSIGN_OR_RETURN(*literal.add_values(), ReadScalar(node));
    return absl::OkStatus();
  }
  if (!node.is_list())
    return node.Error("ragged values: this is no list, where the first row has one");
  if (std::ssize(node.items) != shape[0]) {
    return node.Error("ragged values: this row has {}, but the first has {}",
                      Counted(std::ssize(node.items), "item"), Grouped(shape[0]));
  }
  for (const Node* item : node.items)
    ASSAY_RETURN_IF_ERROR(Flatten(*item, shape.subspan(1), literal));
  return absl::OkStatus();
}

absl::Status ReadValues(const Node& node, v1::Tensor& tensor) {
  Shape nested;
  for (const Node* first = &node; first->is_list(); first = first->items.front()) {
    nested.push_back(std::ssize(first->items));
    if (first->items.empty()) break;
  }
  ASSAY_RETURN_IF_ERROR(Flatten(node, nested, *tensor.mutable_literal()));
  if (!tensor.has_shape()) {
    SetShape(nested, tensor);
    return absl::OkStatus();
  }
  const std::optional<Shape> shape = FixedShape(tensor.shape());
  if (!shape) return node.Error("'values' have a fixed shape, so 'shape' cannot name a dim");
  const int64_t count = tensor.literal().values_size();
  if (CheckedBytes({DType::kUint8, *shape}) != count) {
    return node.Error("the shape {} does not hold {}{}", ShapeText(*shape), Counted(count, "value"),
                      count == 1 ? "; to repeat one, use 'constant'" : "");
  }
  if (nested.size() > 1 && count > 0 && nested != *shape) {
    return node.Error(
        "the values are nested as {}, but the shape is {}; only a flat list is reshaped",
        ShapeText(nested), ShapeText(*shape));
  }
  return absl::OkStatus();
}

absl::Status ReadFileTensor(const Node& node, const Node* key_node, SuiteContext& context,
                            v1::Tensor& tensor) {
  std::string name;
  std::string key;
  ASSAY_RETURN_IF_ERROR(ReadText(node, name));
  if (key_node != nullptr) ASSAY_RETURN_IF_ERROR(ReadText(*key_node, key));
  const absl::StatusOr<StoredTensor> stored = context.files.FindTensor(context.folder / name, key);
  if (!stored.ok()) return node.Blame(stored.status());
  if (stored->untyped && tensor.dtype() != v1::DTYPE_BFLOAT16) {
    return node.Error("{} holds raw pairs of bytes; if they are bfloat16, add 'dtype: bfloat16'",
                      name);
  }
  if (!tensor.has_shape()) SetShape(stored->type.shape, tensor);
  if (FixedShape(tensor.shape()) != stored->type.shape) {
    return node.Error("{} holds {}, which differs from 'shape'", name, TypeText(stored->type));
  }
  const absl::StatusOr<std::string> digest = context.files.Add(context.folder / name);
  if (!digest.ok()) return node.Blame(digest.status());
  v1::FileTensor& file = *tensor.mutable_file();
  file.set_digest(*digest);
  file.set_offset(stored->offset);
  file.set_dtype(ToProto(stored->type.dtype));
  file.set_column_major(stored->column_major);
  file.set_big_endian(stored->big_endian);
  return absl::OkStatus();
}

// Values come from one place, and only generated ones take options.
absl::Status CheckOneSource(const Node& node) {
  const Node* source = nullptr;
  const bool given = node.Find("values") != nullptr || node.Find("file") != nullptr;
  for (const auto& [key, value] : node.entries) {
    const std::string& name = key->text;
    if (given && std::ranges::count(kGeneratorOptions, name) > 0) {
      return key->Error("'{}' is for generated values only", name);
    }
    if (name == "key" && node.Find("file") == nullptr) return key->Error("'key' needs a 'file'");
    if (name == "distinct" && !ReadBoolean(*value).value_or(true)) continue;
    if (name != "values" && name != "file" && std::ranges::count(kGeneratorKinds, name) == 0)
      continue;
    if (source != nullptr) {
      return key->Error("a tensor takes its values from '{}' or '{}', not both", source->text,
                        name);
    }
    source = key;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadTensor(const Node& node, const Dims& dims, SuiteContext& context,
                        v1::Tensor& tensor) {
  if (node.text.ends_with(".npy") || node.text.ends_with(".safetensors")) {
    return node.Error("a tensor file is written as {{file: {}}}", node.text);
  }
  if (!node.is_mapping()) return ReadValues(node, tensor);
  std::vector<std::string_view> generator_keys(kGeneratorKinds.begin(), kGeneratorKinds.end());
  generator_keys.insert(generator_keys.end(), kGeneratorOptions.begin(), kGeneratorOptions.end());
  std::vector<std::string_view> known = {"shape", "dtype", "values", "file", "key"};
  known.insert(known.end(), generator_keys.begin(), generator_keys.end());
  ASSAY_RETURN_IF_ERROR(CheckKeys(node, known));
  ASSAY_RETURN_IF_ERROR(CheckOneSource(node));

  if (const Node* shape = node.Find("shape")) {
    ASSAY_RETURN_IF_ERROR(ReadShape(*shape, dims, *tensor.mutable_shape()));
  }
  if (const Node* dtype = node.Find("dtype")) {
    ASSAY_RETURN_IF_ERROR(Set(ReadWord(*dtype, ParseDType), tensor, &v1::Tensor::set_dtype));
  }
  if (const Node* values = node.Find("values")) return ReadValues(*values, tensor);
  if (const Node* file = node.Find("file"))
    return ReadFileTensor(*file, node.Find("key"), context, tensor);
  for (const std::string_view key : generator_keys) {
    const Node* value = node.Find(key);
    if (value != nullptr)
      ASSAY_RETURN_IF_ERROR(ReadGeneratorKey(key, *value, dims, *tensor.mutable_generator()));
  }
  return absl::OkStatus();
}

}  // namespace assay::client
