#include "runner/request_handler.h"

#include "runner/fault.h"
#include "runner/kernel.h"
#include "runner/launcher.h"
#include "runner/request_check.h"
#include "runner/workspace.h"

namespace assay::runner {

void RequestHandler::Answer(const wire::Request& request, wire::Reply& reply) {
  reply.Clear();
  reply.set_id(request.id());
  const absl::Status result = Run(request, reply);
  NoteUnrestored(device_.EndRequest());
  code_.EndRequest(reply);
  Record(result, reply);
  leftovers_.Look(request, reply);
}

absl::Status RequestHandler::Run(const wire::Request& request, wire::Reply& reply) {
  ASSAY_RETURN_IF_ERROR(CheckRequest(request));
  ASSAY_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> bound, code_.Bind(request, reply));
  if (request.launches().empty()) return absl::OkStatus();

  Kernel& kernel = *bound;
  ASSAY_ASSIGN_OR_RETURN(const bool types_match, kernel.CheckOutputTypes(reply));
  if (!types_match) return absl::OkStatus();
  ASSAY_ASSIGN_OR_RETURN(const int64_t workspace_bytes, kernel.WorkspaceBytes());

  if (request.timing().measure_copy_bandwidth()) {
    // Before the upload, so that its memory and the case's are not needed at once.
    if (!copy_bandwidth_) {
      ASSAY_ASSIGN_OR_RETURN(copy_bandwidth_, device_.MeasureCopyBandwidth());
    }
    reply.set_copy_bytes_per_second(*copy_bandwidth_);
  }

  ASSAY_RETURN_IF_ERROR(arena_.Follow(request));
  ASSAY_RETURN_IF_ERROR(device_.Upload(request, arena_.data()));
  ASSAY_ASSIGN_OR_RETURN(const Workspace workspace, Workspace::Reserve(device_, workspace_bytes));
  kernel.set_workspace(workspace.bytes());
  ASSAY_RETURN_IF_ERROR(Launcher(device_, arena_.data(), kernel, workspace).Run(request, reply));
  ASSAY_RETURN_IF_ERROR(device_.Download());
  return workspace.CheckBands();
}

}  // namespace assay::runner
