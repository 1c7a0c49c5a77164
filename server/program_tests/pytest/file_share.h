// The files of a project that belong to a job's shard.
#ifndef ASSAY_SERVER_PROGRAM_TESTS_PYTEST_FILE_SHARE_H_
#define ASSAY_SERVER_PROGRAM_TESTS_PYTEST_FILE_SHARE_H_

#include <map>
#include <string>
#include <vector>

#include "assay/v1/job.pb.h"

namespace assay::program_tests::pytest {

// It follows from the spec alone, so hosts agree on it even if they collect different tests. The
// user's own shard ignores `file_seconds`, because other shards may have been given other times.
class FileShare {
 public:
  // For a test of `spec`.
  FileShare(const v1::JobSpec& spec, const v1::Test& test);

  bool Has(const std::string& file) const;
  // Those of the others' files that are known before pytest has looked.
  std::vector<std::string> OthersFiles() const;

 private:
  struct Split {
    // From 0.
    int own_part;
    int parts;
    // Any other file goes by a hash of its path.
    std::map<std::string, int> part_of = {};
  };

  // Deals out those of `seconds` that the earlier splits leave, the longest first.
  void AddSplit(int own_part, int parts, const std::map<std::string, double>& seconds);

  // The part that gets the longest file, so that a job's small projects do not all go to one.
  int first_part_ = 0;
  std::vector<Split> splits_;
};

}  // namespace assay::program_tests::pytest

#endif  // ASSAY_SERVER_PROGRAM_TESTS_PYTEST_FILE_SHARE_H_
