// Holds the cases of a report on disk, each in a full and a brief form, until it is known how many
// of the full ones fit.
#ifndef ASSAY_CLIENT_REPORT_TRIMMED_TEXTS_H_
#define ASSAY_CLIENT_REPORT_TRIMMED_TEXTS_H_

#include <array>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "client/report/report_file.h"

namespace assay::client {

class TrimmedTexts {
 public:
  // When room runs short, the later ranks lose their detail first.
  enum Rank : uint8_t { kFirstOfItsCause, kRepeatedFailure, kNoFailure };

  // Texts that are written out together, in the order in which they came.
  class Section {
    friend TrimmedTexts;
    struct Piece {
      int64_t offset;
      int64_t size;
    };
    std::vector<Piece> spilled_;
    std::string latest_;
  };

  explicit TrimmedTexts(int64_t most_bytes) : room_(most_bytes) {}

  // False once no more detail of this rank will be written, so that it need not be made.
  bool WantsDetail(Rank rank) const;
  // `full` is empty if there is nothing to add to `brief`.
  void Add(Section& section, Rank rank, const std::string& brief, const std::string& full);
  // Counts bytes that are written beside the texts.
  void Reserve(int64_t bytes) { room_ -= bytes; }

  // Call this once, before `Write`. False if not even the brief forms fit.
  bool ShareOutRoom();
  absl::Status Write(const Section& section, OutputFile& file);

 private:
  struct Closer {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  void Spill(Section& section);
  void WriteRecords(std::string_view records, OutputFile& file);

  // What the brief forms leave.
  int64_t room_;
  // What the full forms of each rank add; after `ShareOutRoom`, what they may still add.
  std::array<int64_t, 3> detail_ = {};
  const std::unique_ptr<FILE, Closer> spill_{std::tmpfile()};
  int64_t spill_size_ = 0;
  bool spill_full_ = false;
};

}  // namespace assay::client

#endif  // ASSAY_CLIENT_REPORT_TRIMMED_TEXTS_H_
