// The labels of a new job: those that the flags give, and those that CI or git can tell.
#ifndef ASSAY_CLIENT_COMMANDS_JOB_LABELS_H_
#define ASSAY_CLIENT_COMMANDS_JOB_LABELS_H_

#include "client/commands/flags.h"
#include "proto/labels.h"

namespace assay::client {

// Applies each "K=V" of `--label` to `labels`.
absl::StatusOr<Labels> WithLabelFlags(const Words& assignments, Labels labels = {});

absl::StatusOr<Labels> LabelsOfNewJob(const Flags& flags);

}  // namespace assay::client

#endif  // ASSAY_CLIENT_COMMANDS_JOB_LABELS_H_
