// Where the queries and keys of each sequence lie, in a dense batch or in a ragged one with pages.
// Both address tensors of the axes [block, head, position, element]. A dense sequence is one block.
// Ragged queries all share block 0, and each page of their keys is a block.
#ifndef ASSAY_KERNELS_BUILTIN_SEQUENCES_H_
#define ASSAY_KERNELS_BUILTIN_SEQUENCES_H_

#include <assay/kernel.hpp>
#include <cstdint>

#include "kernels/builtin/scalar.h"
#include "kernels/builtin/tile.h"

namespace assay::builtin {

struct Slot {
  int64_t block;
  int64_t position;
};

// Up to kTile neighbouring queries of one sequence.
struct QueryTile {
  int64_t sequence;
  int64_t queries, keys;  // In the whole sequence.
  int64_t first;          // Counted from the sequence's start.
  int rows;               // A spare tile has none.
  Slot slot;              // Of the first query.
};

class Sequences {
 public:
  static Sequences Dense(const DLTensor& q, const DLTensor& k) {
    Sequences dense;
    dense.count_ = q.shape[0];
    dense.queries_ = q.shape[2];
    dense.block_keys_ = k.shape[2];
    return dense;
  }

  static Sequences Paged(const AssayCall* call) {
    const DLTensor* in = call->inputs;
    Sequences paged;
    paged.count_ = in[4].shape[0];
    paged.queries_ = in[0].shape[0];
    paged.block_keys_ = in[1].shape[1];
    paged.offsets_ = Table(in[3]);
    paged.lengths_ = Table(in[4]);
    paged.pages_ = Table(in[5]);
    paged.is_paged_ = true;
    return paged;
  }

  // The host cannot read the offsets of a ragged batch, so it allows each sequence a spare tile.
  int64_t Tiles() const {
    if (count_ == 0) return 0;
    return is_paged_ ? queries_ / kTile + count_ : count_ * TilesIn(queries_);
  }

  ASSAY_HOST_DEVICE QueryTile TileAt(int64_t tile) const {
    if (is_paged_) return RaggedTileAt(tile);
    const int64_t sequence = tile / TilesIn(queries_);
    const int64_t first = tile % TilesIn(queries_) * kTile;
    return {sequence, queries_, block_keys_, first, PartOfTile(first, queries_), {sequence, first}};
  }

  ASSAY_HOST_DEVICE Slot SlotOfKey(int64_t sequence, int64_t key) const {
    if (!is_paged_) return {sequence, key};
    return {pages_.At(sequence, key / block_keys_), key % block_keys_};
  }

 private:
  // An int32 input of one or two axes.
  struct Table {
    Table() = default;
    explicit Table(const DLTensor& tensor)
        : data(static_cast<const int32_t*>(tensor.data)),
          down(tensor.strides[0]),
          across(tensor.strides[tensor.ndim - 1]) {}

    ASSAY_HOST_DEVICE int64_t At(int64_t row, int64_t column = 0) const {
      return data[row * down + column * across];
    }

    const int32_t* data = nullptr;
    int64_t down = 0;
    int64_t across = 0;
  };

  ASSAY_HOST_DEVICE int64_t FirstTileOf(int64_t sequence) const {
    return offsets_.At(sequence) / kTile + sequence;
  }

  ASSAY_HOST_DEVICE QueryTile RaggedTileAt(int64_t tile) const {
    int64_t sequence = 0;
    for (int64_t end = count_; end - sequence > 1;) {
      const int64_t middle = (sequence + end) / 2;
      (FirstTileOf(middle) <= tile ? sequence : end) = middle;
    }
    const int64_t start = offsets_.At(sequence);
    const int64_t queries = offsets_.At(sequence + 1) - start;
    const int64_t first = (tile - FirstTileOf(sequence)) * kTile;
    const int rows = first < queries ? PartOfTile(first, queries) : 0;
    return {sequence, queries, lengths_.At(sequence), first, rows, {0, start + first}};
  }

  int64_t count_ = 0;
  int64_t queries_ = 0;  // In a block.
  int64_t block_keys_ = 0;
  Table offsets_;
  Table lengths_;
  Table pages_;
  bool is_paged_ = false;
};

}  // namespace assay::builtin

#endif  // ASSAY_KERNELS_BUILTIN_SEQUENCES_H_
