// The labels of jobs: their limits, and the keys that assay gives a meaning.
#ifndef ASSAY_PROTO_LABELS_H_
#define ASSAY_PROTO_LABELS_H_

#include <google/protobuf/map.h>

#include <string>
#include <string_view>

#include "base/status.h"

namespace assay {

using Labels = google::protobuf::Map<std::string, std::string>;

inline constexpr char kCommitLabel[] = "commit";
inline constexpr char kBranchLabel[] = "branch";
inline constexpr char kLinkLabel[] = "link";
inline constexpr char kRepositoryLabel[] = "repository";
inline constexpr char kMainBranchLabel[] = "main_branch";
// A job with one of these two says nothing about the state of its branch: its checkout had
// uncommitted changes, or it ran an earlier job's files.
inline constexpr char kDirtyLabel[] = "dirty";
inline constexpr char kRerunLabel[] = "rerun_of";

inline constexpr size_t kMostLabelValueBytes = 1024;

// Empty if there is no such label.
std::string LabelOf(const Labels& labels, const std::string& key);

absl::Status CheckLabels(const Labels& labels);

// Takes "K=V". An empty value removes the label.
absl::Status SetLabel(std::string_view assignment, Labels& labels);

}  // namespace assay

#endif  // ASSAY_PROTO_LABELS_H_
