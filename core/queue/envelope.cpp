#include "core/queue/layout.hpp"
#include "core/queue/stored.hpp"
#include "core/require.hpp"
#include "core/trace_headers.hpp"
#include "messages/outbox.pb.h"

namespace weir {
namespace queue {
namespace {

void check_enqueue(const EnqueueOptions& options) {
  require(options.delay.count() >= 0, "a message's delay must not be negative");
  require(!options.due || options.delay == Duration::zero(), "a message has a delay or a due time, not both");
  require(options.priority >= 0 && options.priority < static_cast<int>(layout::priorities),
          "a message's priority must be from 0 to 9");
  require(options.max_deliveries.value_or(1) >= 1, "max_deliveries must be at least 1");
  limits::name_size.check(options.group.size(), "a message's group");
  limits::name_size.check(options.key.size(), "a message's key");
  limits::name_size.check(options.deduplicate.size(), "a deduplication key");
  require(!options.deduplicate.empty() || !(options.window || options.debounce),
          "a window and debounce need a deduplication key");
  require(!options.window || *options.window > Duration::zero(), "a deduplication window must be positive");
  require(!options.debounce || !options.window, "a deduplication key has a window or debounces, not both");
  require(!options.debounce || options.due || options.delay > Duration::zero(), "debounce needs a delay");
}

void set_body(messages::NewMessage& made, Message& record, std::optional<std::string> payload,
              const MessageAttributes& attributes) {
  std::size_t size = payload ? payload->size() : 0;
  for (const auto& [name, value] : attributes) size += name.size() + value.size();
  limits::message_size.check(size, "the message");
  made.set_size(size);

  if (payload) record.set_payload(std::move(*payload));
  const auto add = [&](std::string_view name, std::string_view value) {
    *record.add_attributes() = name;
    *record.add_attributes() = value;
  };
  for (const auto& [name, value] : attributes) add(name, value);
  add_current_trace(attributes, add);
  if (size <= limits::inline_payload_size) return;
  record.SerializeToString(made.mutable_body());
  record.Clear();
  record.set_body_apart(true);
}

void set_options(messages::NewMessage& made, Message& record, const EnqueueOptions& options) {
  made.set_priority(static_cast<std::uint32_t>(options.priority));
  made.set_delay(options.delay.count());
  made.set_debounce(options.debounce);
  if (options.due) made.set_due(to_stored(*options.due));
  if (options.window) made.set_window(options.window->count());
  if (!options.group.empty()) made.set_group(options.group);
  if (!options.deduplicate.empty()) made.set_deduplicate(options.deduplicate);

  record.set_priority(made.priority());
  record.set_max_deliveries(static_cast<std::uint32_t>(options.max_deliveries.value_or(0)));
  if (!options.group.empty()) record.set_group(made.group());
  if (!options.key.empty()) record.set_key(options.key);
  if (!options.deduplicate.empty() && !options.window) record.set_holds(made.deduplicate());
}

}  // namespace
}  // namespace queue

Envelope::Envelope(std::optional<std::string> payload, const EnqueueOptions& options) {
  auto draft = std::make_shared<queue::Draft>();
  try {
    queue::check_enqueue(options);
    queue::Message record;
    queue::set_body(draft->message, record, std::move(payload), options.attributes);
    queue::set_options(draft->message, record, options);
    record.SerializeToString(draft->message.mutable_record());
  } catch (const InvalidArgument&) {
    draft->refusal = std::current_exception();
  }
  draft_ = std::move(draft);
}

std::string detail::outgoing_enqueue(const std::string& queue, const Envelope& message) {
  if (message.draft().refusal) std::rethrow_exception(message.draft().refusal);
  messages::PostedMessage posted;
  posted.set_queue(queue);
  posted.set_id(queue::IdSource{}.next());
  *posted.mutable_message() = message.draft().message;
  messages::Outgoing outgoing;
  outgoing.set_kind(messages::Outgoing::ENQUEUE);
  outgoing.set_scope(queue::layout::scope_of(queue));
  posted.SerializeToString(outgoing.mutable_call());
  return outgoing.SerializeAsString();
}

}  // namespace weir
