#include "runner/python/module.h"

#include <utility>
#include <vector>

#include "base/status.h"
#include "runner/call_builder.h"
#include "runner/fault.h"
#include "runner/python/function.h"
#include "runner/serve.h"

namespace assay::runner {
namespace {

struct OwnedView {
  DLManagedTensor managed;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
};

void SetSignature(const nlohmann::json& answer, wire::Signature& signature) {
  for (const std::string keyword : answer["keywords"]) signature.add_keywords(keyword);
  for (const std::string input : answer["inputs"]) signature.add_inputs(input);
  for (const std::string note : answer["notes"]) signature.add_notes(note);
  signature.set_omits_optional_input(answer["omits"]);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> Module::Bind(const wire::Request& request,
                                                     wire::Reply& reply) {
  request_ = &request;
  if (!loaded_) {
    loaded_ = device_.Guarded([&] {
      return bridge_.Ask("load", {{"stream", reinterpret_cast<uintptr_t>(device_.stream())}})
          .status();
    });
  }
  ASSAY_RETURN_IF_ERROR(*loaded_);
  ASSAY_ASSIGN_OR_RETURN(const nlohmann::json answer,
                         bridge_.Ask("bind", DescribeRequest(request)));
  if (request.python().has_form()) SetSignature(answer, *reply.mutable_signature());
  return std::make_unique<Function>(request, device_, heap_, bridge_);
}

void Module::EndRequest(wire::Reply& reply) {
  const absl::StatusOr<nlohmann::json> answer = bridge_.Ask("end");
  NoteUnrestored(answer.status());
  if (answer.ok()) {
    reply.set_raised(answer->value("raised", false));
    reply.set_retire(answer->value("retire", false));
    reply.set_set_itself_up(answer->value("set_itself_up", false));
  }
  heap_.EndRequest();
  request_ = nullptr;
}

DLManagedTensor* Module::View(int index) const {
  const wire::Tensor& tensor = TensorAt(*request_, index);
  const wire::TensorType& type = tensor.type();
  auto* view = new OwnedView{{},
                             {type.shape().begin(), type.shape().end()},
                             {tensor.strides().begin(), tensor.strides().end()}};
  view->managed.dl_tensor = {
      .data = device_.Address(tensor.offset()),
      .device = {device_.type(), 0},
      .ndim = type.shape_size(),
      .dtype = {static_cast<uint8_t>(type.code()), static_cast<uint8_t>(type.bits()), 1},
      .shape = view->shape.data(),
      .strides = view->strides.data(),
      .byte_offset = 0};
  view->managed.manager_ctx = view;
  view->managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<OwnedView*>(self->manager_ctx);
  };
  return &view->managed;
}

void Module::SetCompiling(bool compiling) {
  if (request_ == nullptr) return;
  if (compiling) paused_poison_ = heap_.poison();
  heap_.set_poison(compiling ? std::nullopt : paused_poison_);
  wire::Reply notice;
  notice.set_id(request_->id());
  notice.set_compiling(compiling);
  NoteUnrestored(SendToDaemon(notice));
}

}  // namespace assay::runner
