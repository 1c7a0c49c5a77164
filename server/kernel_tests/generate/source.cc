#include "server/kernel_tests/generate/source.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "server/kernel_tests/generate/distinct.h"
#include "server/kernel_tests/generate/keyed.h"
#include "tensor/convert.h"
#include "tensor/float_grid.h"

namespace assay::kernel_tests {
namespace {

using ops::Fill;

// The random words of one chunk: 32 bits for each part, or 64 if `wide`.
class ChunkWords {
 public:
  ChunkWords(uint64_t key, const Chunk& chunk, bool wide) : count_(chunk.padded()), wide_(wide) {
    RandomWords(key, kCoarseWords, chunk.origin, count_, coarse_.data());
    if (wide) RandomWords(key, kFineWords, chunk.origin, count_, fine_.data());
  }

  Words words() const { return {coarse_.data(), wide_ ? fine_.data() : nullptr, count_}; }
  uint64_t operator[](int64_t i) const {
    return uint64_t{coarse_[i]} << 32 | (wide_ ? fine_[i] : 0);
  }

 private:
  alignas(64) ChunkBuffer<uint32_t> coarse_;
  alignas(64) ChunkBuffer<uint32_t> fine_;
  int64_t count_;
  bool wide_;
};

// Makes the source of each kind.
struct SourceMaker {
  DType dtype;  // The dtype of one part of an element.
  int64_t parts;
  int64_t row_length;
  uint64_t key;

  AnySource operator()(Fill::Default /*kind*/) const {
    return IsFloat(dtype) ? (*this)(Fill::Normal{0, 1}) : (*this)(Fill::Integers{-9, 9});
  }

  AnySource operator()(Fill::Uniform range) const {
    if (!IsFloat(dtype)) return (*this)(IntegersWithin(dtype, range));
    const double limit = FormatOf(dtype).greatest;
    const double low = std::clamp(range.low, -limit, limit);
    const double high = std::clamp(range.high, -limit, limit);
    UniformShape shape = {low / 2 + high / 2, high / 2 - low / 2,
                          ValueOfOrdinal(dtype, OrdinalAtOrAbove(dtype, low)),
                          ValueOfOrdinal(dtype, OrdinalAtOrAbove(dtype, high) - 1)};
    if (shape.least > shape.greatest) shape.least = shape.greatest = shape.center;
    return Source<double>([shape, *this](const Chunk& chunk, double* reals) {
      UniformReals(ChunkWords(key, chunk, SizeOf(dtype) == 8).words(), shape, reals);
    });
  }

  AnySource operator()(Fill::Normal normal) const {
    if (dtype == DType::kFloat32 && normal.mean == 0 && normal.std == 1) {
      return Source<float>([key = key](const Chunk& chunk, float* normals) {
        StandardNormals(ChunkWords(key, chunk, false).words(), normals);
      });
    }
    return Source<double>([normal, *this](const Chunk& chunk, double* reals) {
      const ChunkWords words(key, chunk, SizeOf(dtype) == 8);
      alignas(64) ChunkBuffer<float> normals;
      StandardNormals(words.words(), normals.data());
      ScaleNormals(normals.data(), words.words(), normal.mean, normal.std, reals);
      if (IsFloat(dtype)) return;
      for (int64_t i = chunk.first; i < chunk.end; ++i) reals[i] = std::rint(reals[i]);
    });
  }

  AnySource operator()(Fill::Integers range) const {
    const uint64_t low = Limited(range.low);
    // A span of 0 stands for 2^64.
    const uint64_t span = Limited(std::max(range.low, range.last)) - low + 1;
    return Source<int64_t>([low, span, key = key](const Chunk& chunk, int64_t* integers) {
      const bool wide = span - 1 >= 1 << 20;
      const ChunkWords words(key, chunk, wide);
      if (!wide) {  // The same values as below, in a form that vectorizes.
        const uint32_t* coarse = words.words().coarse;
        const uint64_t narrow_span = static_cast<uint32_t>(span);
        for (int64_t i = chunk.first, end = chunk.end, least = low; i < end; ++i) {
          integers[i] = least + static_cast<int64_t>(coarse[i] * narrow_span >> 32);
        }
        return;
      }
      for (int64_t i = chunk.first; i < chunk.end; ++i) {
        integers[i] =
            static_cast<int64_t>(low + (span == 0 ? words[i] : ScaleBelow(words[i], span)));
      }
    });
  }

  AnySource operator()(const Fill::Constant& constant) const {
    if (const auto* integer = std::get_if<int64_t>(&constant.value)) {
      return Alternating(Limited(*integer), int64_t{0});
    }
    const auto value = std::get<std::complex<double>>(constant.value);
    return Alternating(value.real(), value.imag());
  }

  AnySource operator()(Fill::Distinct /*kind*/) const {
    if (IsFloat(dtype)) {
      return Ranked<double>(
          [*this, jitter = KeyedBits(key, kElementKeys)](int64_t rank, int64_t part) {
            return DistinctReal(dtype, row_length, rank, KeyedBits(jitter, part));
          });
    }
    return Ranked<int64_t>([least = DistinctInteger(dtype, row_length, 0)](
                               int64_t rank, int64_t /*part*/) { return least + rank; });
  }

  // A double's bits rise about as its logarithm does, so uniform bits spread evenly over exponents.
  AnySource operator()(Fill::Magnitudes range) const {
    const bool is_signed = IsFloat(dtype) || LimitsOf(dtype).least < 0;
    const double limit = IsFloat(dtype) ? FormatOf(dtype).greatest : LimitsOf(dtype).greatest;
    const auto low = std::bit_cast<uint64_t>(std::min(range.low, limit));
    const uint64_t span = std::bit_cast<uint64_t>(std::min(range.high, limit)) - low + 1;
    return Source<double>([=, key = key](const Chunk& chunk, double* reals) {
      const ChunkWords words(key, chunk, true);
      for (int64_t i = chunk.first; i < chunk.end; ++i) {
        const uint64_t sign = is_signed ? words[i] << 63 : 0;
        reals[i] = std::bit_cast<double>(sign | (low + ScaleBelow(words[i], span)));
      }
    });
  }

  int64_t Limited(int64_t value) const {
    if (IsFloat(dtype)) return value;
    return std::clamp(value, LimitsOf(dtype).least, LimitsOf(dtype).greatest);
  }

  template <typename T>
  Source<T> Alternating(T real, T imaginary) const {
    return [real, odd = parts == 2 ? imaginary : real](const Chunk& chunk, T* values) {
      for (int64_t i = chunk.first & ~1; i < chunk.end; i += 2) {
        values[i] = real;
        values[i + 1] = odd;
      }
    };
  }

  // Shuffles each row, and each part of a complex one separately.
  template <typename T, typename ValueOfRank>
  Source<T> Ranked(ValueOfRank value_of) const {
    return [value_of, *this](const Chunk& chunk, T* values) {
      const auto fill_row = [&](int64_t row, int64_t first, int64_t end) {
        for (int64_t side = 0; side < parts; ++side) {
          const Shuffle ranks(KeyedBits(KeyedBits(key, kRowKeys), row * parts + side), row_length);
          for (int64_t column = first; column < end; ++column) {
            const int64_t part = (row * row_length + column) * parts + side;
            values[part - chunk.origin] = value_of(ranks[column], part);
          }
        }
      };
      ForEachRowPiece((chunk.origin + chunk.first) / parts, chunk.count() / parts, row_length,
                      fill_row);
    };
  }
};

}  // namespace

AnySource MakeSource(const Fill& fill, const TensorType& type, uint64_t key) {
  return std::visit(SourceMaker{RealOf(type.dtype), Parts(type.dtype), RowLength(type), key},
                    fill.kind);
}

int64_t RowLength(const TensorType& type) {
  return type.shape.empty() ? 1 : std::max<int64_t>(1, type.shape.back());
}

Fill::Integers IntegersWithin(DType dtype, const Fill::Uniform& range) {
  const std::array ceilings = {std::ceil(range.low), std::ceil(range.high)};
  std::array<int64_t, 2> ends = {};
  FromReals(DType::kInt64, ceilings.data(), 2, ends.data());
  const IntegerLimits limits = LimitsOf(dtype);
  if (ends[0] == ends[1]) return {1, 0};
  return {std::max(ends[0], limits.least), std::min(ends[1] - 1, limits.greatest)};
}

}  // namespace assay::kernel_tests
