// The classes of sizes that the operators' dimensions share.
#ifndef ASSAY_SERVER_OPS_SWEEP_SIZES_H_
#define ASSAY_SERVER_OPS_SWEEP_SIZES_H_

#include "server/ops/attrs.h"

namespace assay::ops::sizes {

inline Ints One() { return {1}; }
inline Ints Small() { return {2, 3, 4, 6, 8, 12, 16, 24}; }
// No whole number of warps, though some are whole vectors.
inline Ints Ragged() { return {33, 40, 67, 100, 129, 200, 333, 1000, 1031}; }
inline Ints Tiles() { return {64, 96, 128, 256, 384, 512, 768, 1024}; }
// The hidden and the feed-forward sizes of language models.
inline Ints Hidden() {
  return {2048, 2560, 3072, 3584, 4096, 5120, 7168, 8192, 11008, 12288, 14336};
}
inline Ints LargeRagged() { return {2051, 4100, 4104, 8195, 12345, 16392}; }
inline Ints Vocabularies() { return {32000, 32768, 50257, 65536, 128256, 131072, 151936}; }
// Past what two levels of blocks of 512 or 1,024 cover.
inline Ints Long() { return {262'656, 1'048'576, 1'100'003, 2'097'160}; }
// More than the y and z dimensions of a CUDA grid.
inline Ints Many() { return {65'536, 66'601}; }

}  // namespace assay::ops::sizes

#endif  // ASSAY_SERVER_OPS_SWEEP_SIZES_H_
