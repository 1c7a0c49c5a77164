#include "client/report/trimmed_texts.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace assay::client {
namespace {

// A report that is too large anyway should still explain each cause.
constexpr int64_t kRoomIfNoneIsLeft = 4 << 20;

// The two texts follow it.
struct RecordHeader {
  int32_t rank;
  int32_t brief_size;
  int32_t full_size;
};

}  // namespace

bool TrimmedTexts::WantsDetail(Rank rank) const {
  if (rank == kFirstOfItsCause && detail_[rank] < kRoomIfNoneIsLeft) return true;
  return std::reduce(detail_.begin(), detail_.begin() + rank + 1) < room_;
}

void TrimmedTexts::Add(Section& section, Rank rank, const std::string& brief,
                       const std::string& full) {
  room_ -= std::ssize(brief);
  detail_[rank] += std::max<int64_t>(std::ssize(full) - std::ssize(brief), 0);
  const RecordHeader header = {rank, static_cast<int32_t>(brief.size()),
                               static_cast<int32_t>(full.size())};
  section.latest_.append(reinterpret_cast<const char*>(&header), sizeof(header))
      .append(brief)
      .append(full);
  if (section.latest_.size() >= 1 << 16) Spill(section);
}

// If the disk is full, the text stays in memory.
void TrimmedTexts::Spill(Section& section) {
  if (spill_ == nullptr || spill_full_) return;
  spill_full_ = !WriteAll(fileno(spill_.get()), section.latest_).ok();
  if (spill_full_) return;
  section.spilled_.push_back({spill_size_, std::ssize(section.latest_)});
  spill_size_ += std::ssize(section.latest_);
  section.latest_.clear();
}

bool TrimmedTexts::ShareOutRoom() {
  int64_t left = room_ >= 0 ? room_ : std::min(detail_[kFirstOfItsCause], kRoomIfNoneIsLeft);
  for (int64_t& detail : detail_) {
    detail = std::min(detail, left);
    left -= detail;
  }
  return room_ >= 0;
}

absl::Status TrimmedTexts::Write(const Section& section, OutputFile& file) {
  for (const auto [offset, size] : section.spilled_) {
    std::string records(size, '\0');
    ASSAY_RETURN_IF_ERROR(ReadAt(fileno(spill_.get()), offset, records.data(), size).status());
    WriteRecords(records, file);
  }
  WriteRecords(section.latest_, file);
  return absl::OkStatus();
}

void TrimmedTexts::WriteRecords(std::string_view records, OutputFile& file) {
  for (RecordHeader header; !records.empty();
       records.remove_prefix(header.brief_size + header.full_size)) {
    std::memcpy(&header, records.data(), sizeof(header));
    records.remove_prefix(sizeof(header));
    const int64_t more = std::max(header.full_size - header.brief_size, 0);
    const bool is_full = header.full_size > 0 && more <= detail_[header.rank];
    if (is_full) detail_[header.rank] -= more;
    file.Write(is_full ? records.substr(header.brief_size, header.full_size)
                       : records.substr(0, header.brief_size));
  }
}

}  // namespace assay::client
