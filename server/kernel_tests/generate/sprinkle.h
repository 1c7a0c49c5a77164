// Where a fill's sprinkled values go.
#ifndef ASSAY_SERVER_KERNEL_TESTS_GENERATE_SPRINKLE_H_
#define ASSAY_SERVER_KERNEL_TESTS_GENERATE_SPRINKLE_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "server/ops/fill.h"
#include "tensor/shape.h"

namespace assay::kernel_tests {

class Sprinkler {
 public:
  Sprinkler(const ops::Fill::Sprinkle& sprinkle, const TensorType& type, uint64_t key);

  // Replaces some of the `count` packed elements, which start with the tensor's element `begin`.
  // Both parts of a complex element get the value.
  void Apply(int64_t begin, int64_t count, std::byte* elements) const;

 private:
  struct Columns {
    int64_t first;
    int64_t end;
  };
  Columns ColumnsOf(int64_t row) const;
  void Put(int64_t position, std::byte* element) const;

  ops::Fill::Sprinkle::Where where_;
  double fraction_;
  int64_t row_length_;
  int64_t element_size_;
  uint64_t key_;
  // The values to sprinkle, as packed elements of the tensor's dtype.
  std::vector<std::byte> values_;
};

}  // namespace assay::kernel_tests

#endif  // ASSAY_SERVER_KERNEL_TESTS_GENERATE_SPRINKLE_H_
