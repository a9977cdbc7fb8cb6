// FlowInvocation's reads of its own run, and the writes to that which it stages.

#include "actors/flow/flow_invocation.hpp"

#include <algorithm>

#include "actors/flow/read_parts.hpp"
#include "controllers/flow/channels.hpp"
#include "core/flow/keys.hpp"
#include "core/names.hpp"

namespace weir::flow {
namespace {

/// What each write counts for beside its value.
constexpr std::size_t staged_overhead = 64;

template <class T>
T from_store(const Future<T>& answer) {
  const StoreWait unobserved;
  return answer.get();
}

}  // namespace

FlowInvocation::FlowInvocation(CallSite site, std::unique_ptr<const Invoke> request)
    : site_{std::move(site)}, owned_request_{std::move(request)}, last_heartbeat_{Time{}} {}

FlowInvocation::Lock FlowInvocation::enter() const {
  Lock lock{mutex_};
  info();
  return lock;
}

const InvocationInfo& FlowInvocation::info() const {
  if (ended_) throw Error{"a context was used after its handler had ended"};
  return request_.info;
}

FlowInvocation::Lock FlowInvocation::enter_to_stage(std::size_t value_size, std::string_view what,
                                                    std::size_t names_size, std::size_t replaced) {
  Lock lock = enter();
  if (request_.rpc != nullptr && request_.rpc->read_only) throw Error{"a read-only RPC cannot write"};
  limits::value_size.check(value_size, what);
  const std::size_t size = staged_size_ - replaced + value_size + names_size + staged_overhead;
  limits::staged_size.check(size, "what the handler writes");
  staged_size_ = size;
  return lock;
}

void FlowInvocation::end() { ended_ = true; }

Values FlowInvocation::read(std::vector<std::string> parts) const {
  return from_store(read_parts(site_.data, tenure().place(request_.info.run_id), std::move(parts)));
}

FlowData::Entry FlowInvocation::current(const std::string& attribute) const {
  if (auto entry = site_.data->find(attribute_part(attribute))) return std::move(*entry);
  return site_.data->learn(attribute_part(attribute), read({attribute_part(attribute)})[0]);
}

std::optional<std::string> FlowInvocation::get(const Key& attribute) {
  const Lock lock = enter();
  const std::string key = encode_key(attribute);
  if (const auto staged = staged_.attributes.find(key); staged != staged_.attributes.end()) {
    // The handler may act on what it sees, so its functions alone can no longer stand for it.
    staged->second.updaters.clear();
    return staged->second.value;
  }
  const auto seen = seen_.find(key);
  return (seen != seen_.end() ? seen : seen_.emplace(key, current(key)).first)->second.value;
}

void FlowInvocation::set(const Key& attribute, std::optional<Value> value, bool indexed) {
  const std::string key = encode_key(attribute);
  const Lock lock = enter();
  const auto staged = staged_.attributes.find(key);
  const std::size_t replaced =
      staged == staged_.attributes.end()
          ? 0
          : staged_overhead + key.size() + (staged->second.value ? staged->second.value->size() : 0);
  enter_to_stage(value ? value->bytes.size() : 0, "attribute " + attribute.name, key.size(), replaced);
  Staged::Write& write = staged_.attributes[key];
  if (const auto seen = seen_.find(key); seen != seen_.end()) write.based_on = seen->second.version;
  if (value) tenure().type->note(FlowPart::Kind::attribute, attribute.name, *value->type);
  write = {value ? std::optional{std::move(value->bytes)} : std::nullopt, indexed, write.based_on};
}

void FlowInvocation::update(const Key& attribute, detail::Updater updater, const ValueType& type,
                            bool indexed) {
  const Lock lock = enter();
  const std::string key = encode_key(attribute);
  const auto staged = staged_.attributes.find(key);
  const bool only_updated =
      !seen_.contains(key) && (staged == staged_.attributes.end() || !staged->second.updaters.empty());
  if (!only_updated) return set(attribute, Value{updater(get(attribute)), &type}, indexed);

  Staged::Write before;
  if (staged != staged_.attributes.end()) {
    before = staged->second;
  } else {
    FlowData::Entry entry = current(key);
    before = {std::move(entry.value), indexed, entry.version};
  }
  set(attribute, Value{updater(before.value), &type}, indexed);
  Staged::Write& write = staged_.attributes[key];
  write.based_on = before.based_on;
  write.updaters = std::move(before.updaters);
  write.updaters.push_back(std::move(updater));
}

Returned FlowInvocation::rebase(Returned result) {
  for (auto& [key, write] : result->staged.attributes) {
    if (write.updaters.empty()) continue;
    FlowData::Entry entry = current(key);
    for (const detail::Updater& updater : write.updaters) entry.value = updater(entry.value);
    limits::value_size.check(entry.value->size(), "an updated attribute");
    write.value = std::move(entry.value);
    write.based_on = entry.version;
  }
  return result;
}

std::vector<std::string> FlowInvocation::instances(const std::string& map) {
  const Lock lock = enter();
  const std::string prefix = attribute_part(instance_prefix(map));
  std::vector<std::string> stored;
  if (!site_.data->complete()) {
    stored = from_store(read_part_names(tenure().place(request_.info.run_id), prefix,
                                        std::numeric_limits<std::size_t>::max()));
  }
  std::map<std::string, bool> exists = site_.data->known(prefix);
  for (std::string& part : stored) exists.try_emplace(std::move(part), true);
  for (const auto& [key, write] : staged_.attributes) {
    if (attribute_part(key).starts_with(prefix)) exists[attribute_part(key)] = write.value.has_value();
  }
  std::vector<std::string> names;
  for (const auto& [part, present] : exists) {
    if (present) names.push_back(part.substr(prefix.size()));
  }
  return names;
}

void FlowInvocation::publish(const Key& channel, Value message) {
  std::string key = encode_key(channel);
  const Lock lock = enter_to_stage(message.bytes.size(), "a message to channel " + channel.name, key.size());
  staged_.messages.emplace_back(std::move(key), std::move(message.bytes));
  tenure().type->note(FlowPart::Kind::channel, channel.name, *message.type);
}

std::size_t FlowInvocation::size(const Key& channel) {
  const Lock lock = enter();
  const std::string key = encode_key(channel);
  const auto in_channel = [&](const auto& staged) { return staged.first == key; };
  const std::size_t total = channel_state(read({channel_part(key)})[0]).size() +
                            std::ranges::count_if(staged_.messages, in_channel);
  return total - std::min<std::size_t>(total, std::ranges::count_if(staged_.removals, in_channel));
}

std::vector<Pending<std::string>> FlowInvocation::pending(const Key& channel, std::size_t limit) {
  const Lock lock = enter();
  const std::string key = encode_key(channel);
  const auto reader = [data = site_.data,
                       place = tenure().place(request_.info.run_id)](std::vector<std::string> parts) {
    return read_parts(data, place, std::move(parts));
  };
  auto messages = from_store(read_pending(reader, key, std::max(limit, limit + staged_.removals.size())));
  std::erase_if(messages, [&](const Pending<std::string>& message) {
    return staged_.removals.contains({key, message.id});
  });
  for (const auto& [staged_key, message] : staged_.messages) {
    if (staged_key == key) messages.push_back({0, message});
  }
  if (messages.size() > limit) messages.resize(limit);
  return messages;
}

void FlowInvocation::remove_message(const Key& channel, std::uint64_t id) {
  const Lock lock = enter_to_stage(0, "a removal", encode_key(channel).size());
  if (request_.rpc == nullptr) throw PermanentError{"only an RPC can remove a message"};
  staged_.removals.emplace(encode_key(channel), id);
}

bool FlowInvocation::timer_fired(std::optional<std::size_t> index) const {
  info();
  std::size_t at = 0;
  return std::ranges::any_of(request_.execution.conditions(), [&](const messages::Condition& condition) {
    return condition.has_timer_due() && (at++ == index || !index) && condition.fired();
  });
}

std::vector<std::string> FlowInvocation::received(const Key& channel) {
  info();
  const std::string key = encode_key(channel);
  std::vector<std::string> parts;
  for (const messages::Condition& condition : request_.execution.conditions()) {
    if (condition.channel() != key) continue;
    for (const std::uint64_t id : condition.taken()) parts.push_back(message_part(key, id));
  }
  std::vector<std::string> messages;
  for (std::optional<std::string>& message : read(std::move(parts))) {
    // They go with the execution, once that is cancelled.
    if (!message) throw Stopped{};
    messages.push_back(std::move(*message));
  }
  return messages;
}

std::optional<FlowOutcome> FlowInvocation::sub_flow_outcome(std::size_t index) const {
  info();
  std::size_t at = 0;
  for (const messages::Condition& condition : request_.execution.conditions()) {
    if (condition.has_sub_flow() && at++ == index && condition.has_outcome())
      return outcome_of(condition.outcome());
  }
  return std::nullopt;
}

std::optional<std::string> FlowInvocation::local(const std::string& key) const {
  const Lock lock = enter();
  if (const auto staged = staged_.locals.find(key); staged != staged_.locals.end()) return staged->second;
  const auto& locals = request_.execution.locals();
  const auto stored = std::ranges::find(locals, key, &messages::KeyValue::key);
  return stored == locals.end() ? std::nullopt : std::optional{stored->value()};
}

void FlowInvocation::set_local(const std::string& key, std::string value) {
  check_name(key, "a local's name");
  const Lock lock = enter_to_stage(value.size(), "local " + key, key.size());
  staged_.locals[key] = std::move(value);
}

void FlowInvocation::record(const std::string& event, Value payload) {
  check_name(event, "an event's name");
  const Lock lock = enter_to_stage(payload.bytes.size(), "event " + event, event.size());
  staged_.events.emplace_back(event, std::move(payload.bytes));
  tenure().type->note(FlowPart::Kind::event, event, *payload.type);
}

std::vector<BegunExecution> FlowInvocation::begun_executions() {
  info();
  std::vector<std::string> parts;
  parts.reserve(request_.begun_executions);
  for (std::uint64_t number = 0; number < request_.begun_executions; ++number)
    parts.push_back(begun_part(number));
  std::vector<BegunExecution> all;
  for (const std::optional<std::string>& bytes : read(std::move(parts))) {
    const auto begun = Codec<messages::Execution>::decode(bytes.value_or(""));
    all.push_back(
        {execution_id(begun), begun.step(), idempotency_key(request_.info.run_id, begun), begun.input()});
  }
  return all;
}

}  // namespace weir::flow
