#include "server/host/pool/reply.h"

#include <algorithm>
#include <cmath>
#include <csignal>

#include "base/text.h"

namespace assay::host {
namespace {

constexpr size_t kMaxTextBytes = 4096;

bool IsMeasure(double value) { return std::isfinite(value) && value >= 0; }

// Empty if a real runner could have sent it.
std::string_view FlawOf(const wire::Reply& reply, uint64_t request_id) {
  if (reply.id() != request_id) return "it does not answer this request";
  if (!IsMeasure(reply.kernel_seconds()) || !IsMeasure(reply.copy_bytes_per_second()) ||
      !std::ranges::all_of(reply.sample_seconds(), IsMeasure)) {
    return "its timings are impossible";
  }
  return "";
}

void ShortenTexts(wire::Reply& reply) {
  using Reply = wire::Reply;
  using Field = std::pair<const std::string& (Reply::*)() const, std::string* (Reply::*)()>;
  for (const auto& [get, change] :
       {Field{&Reply::message, &Reply::mutable_message},
        Field{&Reply::load_error, &Reply::mutable_load_error},
        Field{&Reply::leaked_state, &Reply::mutable_leaked_state},
        Field{&Reply::capture_error, &Reply::mutable_capture_error},
        Field{&Reply::device_error, &Reply::mutable_device_error},
        Field{&Reply::workspace_overrun, &Reply::mutable_workspace_overrun},
        Field{&Reply::left_behind, &Reply::mutable_left_behind},
        Field{&Reply::allocation_overrun, &Reply::mutable_allocation_overrun},
        Field{&Reply::runner_error, &Reply::mutable_runner_error}}) {
    if ((reply.*get)().size() > kMaxTextBytes) (reply.*change)()->resize(kMaxTextBytes);
  }
}

}  // namespace

absl::StatusOr<bool> ReplyReader::Take(std::string_view bytes, Observation& observation) {
  const auto broken = [&](std::string_view flaw) {
    observation.reply.Clear();
    observation.ending = Observation::kDied;
    observation.cause = fmt::format("the kernel's process sent a broken reply: {}", flaw);
    return true;
  };
  wire::Reply& reply = observation.reply;
  frames_.Append(bytes);
  absl::StatusOr<bool> whole = frames_.Next(reply);
  for (; whole.value_or(false) && reply.has_compiling(); whole = frames_.Next(reply)) {
    compiling_ = reply.compiling();
  }
  if (!whole.ok()) return broken(Message(whole.status()));
  if (!*whole) return false;

  // A thread of the kernel's may crash between requests, so a crash needs no id.
  if (reply.has_crash()) {
    const wire::Crash crash = reply.crash();
    if (crash.signal() == 0 || crash.signal() >= NSIG) return broken("there is no such signal");
    reply.Clear();
    *reply.mutable_crash() = crash;
    ASSAY_RETURN_IF_ERROR(ObserveExit({.signal = static_cast<int>(crash.signal())}, observation));
    return true;
  }
  if (const std::string_view flaw = FlawOf(reply, request_id_); !flaw.empty()) return broken(flaw);
  if (!frames_.empty()) return broken("more bytes follow it");
  ShortenTexts(reply);
  if (!reply.runner_error().empty()) return Unavailable("{}", Printable(reply.runner_error()));
  observation.ending = Observation::kReplied;
  return true;
}

absl::Status ObserveExit(const Exit& exit, Observation& observation) {
  if (exit.killed()) return Unavailable("the runner {} from outside", exit.Text());
  observation.ending = Observation::kDied;
  observation.cause = "the kernel " + exit.Text();
  return absl::OkStatus();
}

}  // namespace assay::host
