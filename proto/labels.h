// The labels of jobs: their limits, and the keys that assay gives a meaning.
#ifndef ASSAY_PROTO_LABELS_H_
#define ASSAY_PROTO_LABELS_H_

#include <google/protobuf/map.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace assay {

using Labels = google::protobuf::Map<std::string, std::string>;

inline constexpr char kCommitLabel[] = "commit";
inline constexpr char kBranchLabel[] = "branch";
inline constexpr char kLinkLabel[] = "link";
inline constexpr char kRepositoryLabel[] = "repository";
// Tells apart the legs of a CI matrix, whose cases have the same names.
inline constexpr char kMatrixLabel[] = "matrix";
inline constexpr char kMainBranchLabel[] = "main_branch";
// A job with one of these two says nothing about the state of its branch: it tested something
// other than that branch's files, or it ran an earlier job's files.
inline constexpr char kDirtyLabel[] = "dirty";
inline constexpr char kRerunLabel[] = "rerun_of";

inline constexpr size_t kMostLabelValueBytes = 1024;

// Empty if there is no such label.
std::string LabelOf(const Labels& labels, const std::string& key);

// The names that the main branch may have, given a job's "main_branch", which may be empty.
std::vector<std::string> MainBranchNames(const std::string& named);

absl::Status CheckLabels(const Labels& labels);

// Takes "K=V". An empty value removes the label.
absl::Status SetLabel(std::string_view assignment, Labels& labels);

}  // namespace assay

#endif  // ASSAY_PROTO_LABELS_H_
