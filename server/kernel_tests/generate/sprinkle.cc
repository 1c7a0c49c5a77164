#include "server/kernel_tests/generate/sprinkle.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "server/kernel_tests/generate/keyed.h"
#include "server/kernel_tests/generate/source.h"
#include "tensor/convert.h"

namespace assay::kernel_tests {

using Sprinkle = ops::Fill::Sprinkle;

Sprinkler::Sprinkler(const Sprinkle& sprinkle, const TensorType& type, uint64_t key)
    : where_(sprinkle.where),
      fraction_(sprinkle.fraction),
      row_length_(RowLength(type)),
      element_size_(SizeOf(type.dtype)),
      key_(key),
      values_(sprinkle.values.size() * element_size_) {
  for (size_t i = 0; i < sprinkle.values.size(); ++i) {
    const std::array parts = {sprinkle.values[i], sprinkle.values[i]};
    FromReals(type.dtype, parts.data(), 1, &values_[i * element_size_]);
  }
}

void Sprinkler::Apply(int64_t begin, int64_t count, std::byte* elements) const {
  if (values_.empty()) return;
  const auto put = [&](int64_t position) {
    Put(position, elements + (position - begin) * element_size_);
  };
  if (where_ == Sprinkle::kAnywhere) {
    const auto threshold = static_cast<uint64_t>(fraction_ * 0x1p32);
    ForEachChunk(begin, count, [&](const Chunk& chunk) {
      ChunkBuffer<uint32_t> words;
      RandomWords(key_, kSprinkleWords, chunk.origin, chunk.padded(), words.data());
      for (int64_t i = chunk.first; i < chunk.end; ++i) {
        if (words[i] < threshold) put(chunk.origin + i);
      }
    });
    return;
  }
  ForEachRowPiece(begin, count, row_length_, [&](int64_t row, int64_t first, int64_t end) {
    const Columns columns = ColumnsOf(row);
    for (int64_t i = std::max(first, columns.first); i < std::min(end, columns.end); ++i) {
      put(row * row_length_ + i);
    }
  });
}

Sprinkler::Columns Sprinkler::ColumnsOf(int64_t row) const {
  const uint64_t bits = KeyedBits(KeyedBits(key_, kSprinkleRows), row);
  if (where_ == Sprinkle::kOncePerRow) {
    // The ends of a row are where kernels go wrong, so each gets a quarter of the rows.
    if (bits % 4 == 0) return {0, 1};
    if (bits % 4 == 1) return {row_length_ - 1, row_length_};
    const auto column = static_cast<int64_t>(ScaleBelow(bits, row_length_));
    return {column, column + 1};
  }
  // A run is at least half as long as the longest allowed, so that even a single row has a long
  // one.
  const int64_t longest = std::min(row_length_ - 1, static_cast<int64_t>(fraction_ * row_length_));
  const int64_t length = longest - static_cast<int64_t>(ScaleBelow(bits, longest / 2 + 1));
  if (where_ == Sprinkle::kRowStart) return {0, length};
  return {row_length_ - length, row_length_};
}

void Sprinkler::Put(int64_t position, std::byte* element) const {
  const uint64_t bits = KeyedBits(KeyedBits(key_, kSprinkleChoices), position);
  const uint64_t choice = ScaleBelow(bits, values_.size() / element_size_);
  std::memcpy(element, &values_[choice * element_size_], element_size_);
}

}  // namespace assay::kernel_tests
