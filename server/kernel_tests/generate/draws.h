// Random words by position, and real numbers made from them, in vector code. Only correctly rounded
// operations are used, so every instruction set gives the same bits.
#ifndef ASSAY_SERVER_KERNEL_TESTS_GENERATE_DRAWS_H_
#define ASSAY_SERVER_KERNEL_TESTS_GENERATE_DRAWS_H_

#include <cstdint>

namespace assay::kernel_tests {

// Positions and counts here are multiples of this. A group comes from 16 Threefry counters, and
// holds all their first words, then all their second words, and so on. That order needs no shuffle
// at any vector width.
inline constexpr int64_t kWordGroup = 64;

// Threefry-4x32 with 12 rounds. Each `stream` of a key is independent of the others.
void RandomWords(uint64_t key, uint32_t stream, int64_t begin, int64_t count, uint32_t* words);

// `coarse` has a word for each value. `fine` is null, or has a second word for each value, which
// gives the low bits of a double.
struct Words {
  const uint32_t* coarse;
  const uint32_t* fine;
  int64_t count;
};

struct UniformShape {
  double center;
  double radius;
  // The results are clamped to these.
  double least;
  double greatest;
};
void UniformReals(Words words, const UniformShape& shape, double* reals);

// Uses Box and Muller's method. The results are good to about 1e-5, and reach 6.6 standard
// deviations.
void StandardNormals(Words words, float* normals);
// `normals` must come from StandardNormals on the same words.
void ScaleNormals(const float* normals, Words words, double mean, double std, double* reals);

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_DRAWS_H_
