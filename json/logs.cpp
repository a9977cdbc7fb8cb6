#include "json/logs.hpp"

#include <algorithm>

namespace weir::json {

const SegmentStatus& furthest_behind(const ProcessorStatus& status) {
  return *std::ranges::max_element(status.segments, {}, &SegmentStatus::lag);
}

output::LoggedEvent of(const Event<std::string>& event) {
  output::LoggedEvent out;
  out.set_position(number(event.token.position));
  *out.mutable_time() = timestamp(event.time);
  out.set_key(valid_utf8(event.key));
  set_payload(out, event.value);
  fill(*out.mutable_metadata(), event.metadata);
  return out;
}

output::LogExtent of(const std::string& log, const LogStatus& status) {
  output::LogExtent out;
  out.set_log(valid_utf8(log));
  out.set_trimmed(number(status.trimmed.position));
  out.set_end(number(status.end.position));
  for (const std::string& name : status.processors) out.add_processors(valid_utf8(name));
  return out;
}

output::ProcessorReport of(const ProcessorStatus& status) {
  output::ProcessorReport out;
  out.set_name(valid_utf8(status.name));
  out.set_log(valid_utf8(status.log));
  out.set_end(number(status.end.position));
  out.set_lag(number(furthest_behind(status).lag));
  for (const std::string& instance : status.instances) out.add_instances(valid_utf8(instance));
  out.set_pending_changes(number(status.pending_changes));
  out.set_refusals(number(status.refusals));
  out.set_last_refusal(valid_utf8(status.last_refusal));
  for (const SegmentStatus& segment : status.segments) {
    output::ProcessorReport::Segment& added = *out.add_segments();
    added.set_id(segment.segment.id);
    added.set_mask(segment.segment.mask);
    added.set_owner(valid_utf8(segment.owner));
    added.set_position(number(segment.stored.position));
    added.set_lag(number(segment.lag));
    added.set_lag_age(segment.lag_age.count());
    if (segment.replay_until) added.set_replay_until(number(segment.replay_until->position));
    added.set_failures(segment.failures);
    added.set_error(valid_utf8(segment.error));
    if (segment.retry_at) *added.mutable_retry_at() = timestamp(*segment.retry_at);
    added.set_parked(number(segment.parked));
  }
  return out;
}

output::ParkedLetters::Letter of(const EventLetter& letter) {
  output::ParkedLetters::Letter out;
  out.set_key(valid_utf8(letter.key));
  *out.mutable_event() = of(letter.event);
  if (letter.cause) out.set_cause(valid_utf8(*letter.cause));
  *out.mutable_parked() = timestamp(letter.parked);
  *out.mutable_last_tried() = timestamp(letter.last_tried);
  fill(*out.mutable_diagnostics(), letter.diagnostics);
  return out;
}

output::ProcessorAnswer answer(bool done, const std::string& message) {
  output::ProcessorAnswer out;
  out.set_done(done);
  out.set_message(valid_utf8(message));
  return out;
}

}  // namespace weir::json
