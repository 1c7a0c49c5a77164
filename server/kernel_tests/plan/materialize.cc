// The elements of a TensorSpec, from its generator, its literal or its file.
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fd.h"
#include "proto/names.h"
#include "server/kernel_tests/generate/generate.h"
#include "server/kernel_tests/plan/tensor_spec.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

ops::Input::Producer LiteralProducer(const v1::Literal& literal, DType dtype) {
  return [&literal, dtype](int64_t begin, int64_t count, void* out) {
    for (int64_t i = 0; i < count; ++i) {
      const v1::Scalar& scalar = literal.values(static_cast<int>(begin + i));
      std::byte* element = static_cast<std::byte*>(out) + i * SizeOf(dtype);
      const int64_t integer = scalar.integer();
      const std::array parts = {scalar.has_complex() ? scalar.complex().real() : scalar.real(),
                                scalar.complex().imag()};
      if (scalar.has_integer()) {
        FromIntegers(dtype, &integer, 1, element);
      } else {
        FromReals(dtype, parts.data(), 1, element);
      }
    }
  };
}

// Converts an element's row-major position to its column-major one.
int64_t ColumnMajorPosition(int64_t flat, const Shape& shape) {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    position = position * shape[axis] + flat % shape[axis];
    flat /= shape[axis];
  }
  return position;
}

absl::StatusOr<ops::Input> OpenStored(const TensorSpec::Stored& stored, const Shape& shape) {
  const v1::FileTensor& file = *stored.file;
  const TensorType type{FromProto(file.dtype()), shape};
  if (type.elements() == 0) return ops::Input::Held(type, nullptr);
  ASSAY_ASSIGN_OR_RETURN(const Fd fd, Open(stored.path, O_RDONLY));
  const int64_t length = file.offset() + type.bytes();
  void* address = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (address == MAP_FAILED) return SystemError("cannot map a tensor file");
  const std::shared_ptr<void> mapping(address, [length](void* start) { munmap(start, length); });

  return MakeInput(type, [mapping, &file, type](int64_t begin, int64_t count, void* elements) {
    const std::byte* first = static_cast<const std::byte*>(mapping.get()) + file.offset();
    const int64_t size = SizeOf(type.dtype);
    const std::span out(static_cast<std::byte*>(elements), count * size);
    if (file.column_major()) {
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(&out[i * size], first + ColumnMajorPosition(begin + i, type.shape) * size,
                    size);
      }
    } else {
      std::memcpy(out.data(), first + begin * size, out.size());
    }
    if (file.big_endian()) {
      const int64_t part = SizeOf(RealOf(type.dtype));
      for (size_t at = 0; at < out.size(); at += part) std::ranges::reverse(out.subspan(at, part));
    }
    if (type.dtype == DType::kBool) {
      for (std::byte& element : out) element = std::min(element, std::byte{1});
    }
  });
}

}  // namespace

ops::Input MakeInput(const TensorType& type, ops::Input::Producer producer) {
  if (type.bytes() <= kMostHeldBytes) return ops::Input::Held(type, producer);
  return ops::Input::Streamed(type, std::move(producer));
}

ops::Input::Producer Zeros(DType dtype) {
  return [dtype](int64_t, int64_t count, void* out) { std::memset(out, 0, count * SizeOf(dtype)); };
}

ops::Input Converted(const ops::Input& input, DType dtype) {
  if (input.type().dtype == dtype) return input;
  return MakeInput({dtype, input.type().shape}, [=](int64_t begin, int64_t count, void* out) {
    if (IsInexact(input.type().dtype)) {
      std::vector<double> reals(count * Parts(dtype));
      input.ReadReals({begin, count}, reals.data());
      FromReals(dtype, reals.data(), count, out);
    } else {
      std::vector<int64_t> integers(count);
      input.ReadIntegers({begin, count}, integers.data());
      FromIntegers(dtype, integers.data(), count, out);
    }
  });
}

absl::StatusOr<ops::Input> Materialize(const TensorSpec& spec, uint64_t seed) {
  if (const auto* generated = std::get_if<TensorSpec::Generated>(&spec.source)) {
    return MakeInput(spec.type, MakeGenerator(generated->fill, spec.type, seed));
  }
  if (const auto* literal = std::get_if<const v1::Literal*>(&spec.source)) {
    return MakeInput(spec.type, LiteralProducer(**literal, spec.type.dtype));
  }
  if (const auto* made = std::get_if<ops::Input>(&spec.source)) return *made;
  ASSAY_ASSIGN_OR_RETURN(const ops::Input stored,
                         OpenStored(std::get<TensorSpec::Stored>(spec.source), spec.type.shape));
  return Converted(stored, spec.type.dtype);
}

}  // namespace assay::kernel_tests
