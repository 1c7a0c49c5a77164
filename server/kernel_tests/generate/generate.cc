#include "server/kernel_tests/generate/generate.h"

#include <algorithm>

#include "server/kernel_tests/generate/keyed.h"
#include "server/kernel_tests/generate/source.h"
#include "server/kernel_tests/generate/sprinkle.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {
namespace {

class Generator {
 public:
  Generator(const ops::Fill& fill, const TensorType& type, uint64_t key)
      : dtype_(RealOf(type.dtype)),
        parts_(Parts(type.dtype)),
        row_length_(RowLength(type)),
        ramp_(row_length_ > 1 ? fill.ramp : 0),
        source_(MakeSource(fill, type, key)),
        sprinkler_(fill.sprinkle, type, key) {}

  void operator()(int64_t begin, int64_t count, void* out) const {
    auto* next = static_cast<std::byte*>(out);
    const int64_t part_size = SizeOf(dtype_);
    ForEachChunk(begin * parts_, count * parts_, [&](const Chunk& chunk) {
      std::visit([&](const auto& source) { Write(source, chunk, next); }, source_);
      next += chunk.count() * part_size;
    });
    sprinkler_.Apply(begin, count, static_cast<std::byte*>(out));
  }

 private:
  void Write(const Source<double>& source, const Chunk& chunk, void* out) const {
    alignas(64) ChunkBuffer<double> reals;
    source(chunk, reals.data());
    WriteReals(chunk, reals.data(), out);
  }

  void Write(const Source<float>& source, const Chunk& chunk, void* out) const {
    if (ramp_ == 0 && chunk.count() == chunk.padded())
      return source(chunk, static_cast<float*>(out));
    alignas(64) ChunkBuffer<float> floats;
    alignas(64) ChunkBuffer<double> reals;
    source(chunk, floats.data());
    ToReals(dtype_, &floats[chunk.first], chunk.count(), &reals[chunk.first]);
    WriteReals(chunk, reals.data(), out);
  }

  void Write(const Source<int64_t>& source, const Chunk& chunk, void* out) const {
    alignas(64) ChunkBuffer<int64_t> integers;
    source(chunk, integers.data());
    if (ramp_ != 0 && IsFloat(dtype_)) {
      ChunkBuffer<double> reals;
      ToReals(DType::kInt64, &integers[chunk.first], chunk.count(), &reals[chunk.first]);
      return WriteReals(chunk, reals.data(), out);
    }
    if (ramp_ != 0) {
      // The sum is made in integers: going through double would drop the low digits of an int64.
      const IntegerLimits limits = LimitsOf(dtype_);
      ForEachRise(chunk, [&](int64_t i, double rise) {
        const __int128_t sum =
            integers[i] + static_cast<__int128_t>(std::clamp(rise, -0x1p64, 0x1p64));
        integers[i] =
            static_cast<int64_t>(std::clamp<__int128_t>(sum, limits.least, limits.greatest));
      });
    }
    FromIntegers(dtype_, &integers[chunk.first], chunk.count(), out);
  }

  void WriteReals(const Chunk& chunk, double* reals, void* out) const {
    if (ramp_ != 0) ForEachRise(chunk, [&](int64_t i, double rise) { reals[i] += rise; });
    // A range this narrow is soon left, and the NaN of float8_e4m3fn would be a surprise.
    for (int64_t i = chunk.first; IsFloat8(dtype_) && i < chunk.end; ++i) {
      if (std::isfinite(reals[i])) reals[i] = Saturated(dtype_, reals[i]);
    }
    FromReals(dtype_, reals + chunk.first, chunk.count(), out);
  }

  // Calls `add(place in the chunk's buffer, the ramp's height there)`.
  template <typename Adder>
  void ForEachRise(const Chunk& chunk, Adder add) const {
    const auto last_column = static_cast<double>(row_length_ - 1);
    int64_t i = chunk.first;
    ForEachRowPiece(chunk.origin + chunk.first, chunk.count(), row_length_ * parts_,
                    [&](int64_t /*row*/, int64_t first, int64_t end) {
                      for (int64_t part = first; part < end; ++part) {
                        const int64_t column = parts_ == 2 ? part / 2 : part;
                        add(i++, ramp_ * (static_cast<double>(column) / last_column));
                      }
                    });
  }

  DType dtype_;  // The dtype of one part of an element.
  int64_t parts_;
  int64_t row_length_;
  double ramp_;
  AnySource source_;
  Sprinkler sprinkler_;
};

}  // namespace

ops::Input::Producer MakeGenerator(const ops::Fill& fill, const TensorType& type, uint64_t seed) {
  return Generator(fill, type, KeyedBits(seed, 0));
}

}  // namespace assay::kernel_tests
