#include "actors/processor/batch.hpp"

#include <unordered_set>

#include "actors/handler_span.hpp"
#include "controllers/processor/strategies.hpp"
#include "core/names.hpp"
#include "core/trace_headers.hpp"
#include "persistence/flow/shard_layout.hpp"

namespace weir {
namespace processor {
namespace {

void call_on_event(const Site& site, const PagedEvent& event, EventContext& context) {
  const auto call = [&] { site.definition.handler(context, event.value); };
  if (!event.traced && !site.node->hook()) return call();
  const std::string position = std::to_string(event.position);
  HandlerSpan span{
      *site.node,
      {HandlerCall::Kind::processor, site.definition.name, event.key, position, 1, event.trace()}};
  span.enter(call);
  span.end(std::nullopt);
}

}  // namespace

Bench::Bench(SitePtr given_site, const Header& header, Segment given_segment)
    : site{std::move(given_site)},
      segment{given_segment},
      epoch{header.epoch()},
      state_prefix{site->layout.state(epoch)},
      key_prefix{fmt::format("{}/{}/", header.id(), epoch)},
      replays{header, segment},
      reset_context{reset_context_of(header)},
      transactional{stores_every_batch(site->options().progress)},
      state{limits::cached_state_size / (std::size_t{segment.mask} + 1)} {}

std::exception_ptr Batch::handle(std::size_t index, EventContext& context) {
  const PagedEvent& event = *events_[index];
  if (event.error) return event.error;
  context.key_ = event.key;
  context.token_ = Token{event.position};
  context.time_ = event.time;
  context.replay_ = bench_->replays.flags(event.position, event.key);

  Lock lock{mutex_};
  current_ = &event;
  index_ = index;
  staged_before_ = staged_size_;
  const std::size_t effects_before = effects_.size();
  lock.unlock();
  std::exception_ptr error;
  try {
    call_on_event(*bench_->site, event, context);
  } catch (...) {
    error = std::current_exception();
  }
  lock.lock();
  current_ = nullptr;

  const bool stopped = (std::exchange(watches_stop_, false) || error) && bench_->stop.stop_requested();
  if (!error && !stopped && !store_error_) {
    bench_->state.keep_event();
    return nullptr;
  }
  bench_->state.undo_event();
  effects_.resize(effects_before);
  staged_size_ = staged_before_;
  if (stopped) throw Stopped{};
  if (store_error_) std::rethrow_exception(store_error_);
  return error;
}

void Batch::add_effects(std::vector<store::Write>& writes) {
  for (auto effect = effects_.begin(); effect != effects_.end();) {
    messages::Outgoing& joined = *effect++;
    for (; effect != effects_.end() && joined.kind() == messages::Outgoing::APPEND &&
           effect->scope() == joined.scope() && joined.call().size() < limits::block_size;
         ++effect) {
      joined.mutable_call()->append(effect->call());
    }
    writes.emplace_back(store::Append{bench_->site->layout.outbox(), joined.SerializeAsString()});
  }
  effects_.clear();
}

Batch::Lock Batch::enter(Token event) {
  Lock lock{mutex_};
  if (current_ == nullptr || current_->position != event.position)
    throw WrongState{"the event's handler has returned"};
  return lock;
}

void Batch::stage(std::size_t size) {
  if (!bench_->transactional) {
    throw WrongState{
        "a handler can write through its context only under the default progress strategy, which stores the "
        "token with every batch"};
  }
  limits::staged_size.check(staged_size_ - staged_before_ + size, "what the handler writes");
  staged_size_ += size;
}

void Batch::check_key(const std::string& map, std::string_view key) const {
  if (key == current_->key) return;
  throw InvalidArgument{
      fmt::format(R"(an event whose sequencing key is "{}" cannot reach the entry "{}" of "{}")",
                  current_->key, key, map)};
}

std::string_view Batch::name_entry(const std::string& map, std::string_view key) {
  if (map != map_ || map_.empty()) {
    check_name(map, "the name of keyed state");
    map_ = map;
    name_ = prefix_of(map);
    map_prefix_size_ = name_.size();
  }
  name_.resize(map_prefix_size_);
  return name_.append(key);
}

/// The entries of the events to come share the read, in their order, as far as they fit in a page.
void Batch::fetch(const std::string& map) {
  constexpr std::size_t most_names = 1024;
  std::vector<std::string> names;
  std::unordered_set<std::string_view> keys;
  for (std::size_t at = index_; at < events_.size() && names.size() < most_names; ++at) {
    const std::string_view name = name_entry(map, events_[at]->key);
    if (bench_->state.find(name) == nullptr && keys.insert(events_[at]->key).second)
      names.push_back(std::string{bench_->state_prefix}.append(name));
  }
  try {
    store::Values values = bench_->site->store().get_page(bench_->site->layout.scope(), names).get();
    for (std::size_t at = 0; at < values.size(); ++at) {
      fetched_size_ += values[at] ? values[at]->size() : 0;
      bench_->state.fill(std::string_view{names[at]}.substr(bench_->state_prefix.size()),
                         std::move(values[at]));
    }
  } catch (...) {
    store_error_ = std::current_exception();
    throw;
  }
}

}  // namespace processor

std::string EventContext::idempotency_key() const {
  return batch_->bench_->key_prefix + std::to_string(token_.position);
}

std::optional<std::string> EventContext::reset_context() const {
  return replay_ ? batch_->bench_->reset_context : std::nullopt;
}

Event<std::string> EventContext::event() const {
  const auto lock = batch_->enter(token_);
  return batch_->current_->copy();
}

Token EventContext::batch_end() const {
  const auto lock = batch_->enter(token_);
  batch_->end_is_known_ = true;
  return Token{batch_->events_.back()->position};
}

std::stop_token EventContext::stop_token() const {
  const std::lock_guard lock{batch_->mutex_};
  if (batch_->current_ != nullptr && batch_->current_->position == token_.position)
    batch_->watches_stop_ = true;
  return batch_->bench_->stop.get_token();
}

void EventContext::finish() const {
  const auto lock = batch_->enter(token_);
  batch_->watches_stop_ = false;
}

std::any EventContext::any_checkpoint_handle() const {
  const auto lock = batch_->enter(token_);
  return batch_->checkpoint_handle_;
}

std::optional<std::string> EventContext::read(const std::string& map, std::string_view key) const {
  const auto lock = batch_->enter(token_);
  batch_->check_key(map, key);
  processor::KeyedState& state = batch_->bench_->state;
  if (const auto* value = state.find(batch_->name_entry(map, key))) return *value;
  batch_->fetch(map);
  return *state.find(batch_->name_entry(map, key));
}

void EventContext::write(const std::string& map, std::string_view key,
                         std::optional<std::string> value) const {
  const auto lock = batch_->enter(token_);
  batch_->check_key(map, key);
  const std::string_view name = batch_->name_entry(map, key);
  const std::size_t size = value ? value->size() : 0;
  limits::value_size.check(size, "an entry of keyed state");
  batch_->stage(name.size() + size);
  batch_->bench_->state.set(name, std::move(value));
}

void EventContext::post(const std::string& outgoing) const {
  const auto lock = batch_->enter(token_);
  batch_->stage(outgoing.size());
  batch_->effects_.push_back(Codec<messages::Outgoing>::decode(outgoing));
}

void EventContext::start_flow(const std::string& type, const std::string& id, std::string input) const {
  limits::value_size.check(input.size(), "the input of a flow");
  messages::FlowCall call;
  call.set_kind(messages::FlowCall::START);
  call.mutable_to()->set_type(type);
  call.mutable_to()->set_id(id);
  call.set_value(std::move(input));
  set_current_trace(call);
  post(flow::outgoing(call).SerializeAsString());
}

}  // namespace weir
