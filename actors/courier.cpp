#include "actors/courier.hpp"

#include <fmt/core.h>

#include "actors/doorbell.hpp"
#include "actors/receivers.hpp"
#include "persistence/listing.hpp"

namespace weir {
namespace {

using messages::Outgoing;

struct Route {
  Receiver* receive;
  bool takes_many;
};

Route route_of(Outgoing::Kind kind) {
  switch (kind) {
    case Outgoing::FLOW_CALL:
      return {receive_flow_call, false};
    case Outgoing::ENQUEUE:
      return {receive_messages, true};
    case Outgoing::APPEND:
      return {receive_appends, true};
    default:
      throw DecodeError{"an outbox has an entry of a kind that this version does not know"};
  }
}

/// Why the receiver refused, if it did.
Future<std::optional<std::string>> refusal_in(Future<void> delivered) {
  try {
    co_await delivered;
    co_return std::nullopt;
  } catch (const NotFound& error) {
    co_return error.what();
  } catch (const WrongState& error) {
    co_return error.what();
  } catch (const InvalidArgument& error) {
    co_return error.what();
  } catch (const DecodeError& error) {
    co_return error.what();
  }
}

store::Position position_in(const messages::LogPosition& mark) { return {mark.major(), mark.minor()}; }

std::string mark_at(store::Position position, const std::optional<std::string>& refusal = {}) {
  messages::LogPosition mark;
  mark.set_major(position.major);
  mark.set_minor(position.minor);
  if (refusal) mark.set_refusal(*refusal);
  return mark.SerializeAsString();
}

}  // namespace

Courier::Courier(std::shared_ptr<Services> services, store::Scope scope, std::string log,
                 OnRefusal on_refusal)
    : services_{std::move(services)},
      scope_{std::move(scope)},
      log_{std::move(log)},
      on_refusal_{std::move(on_refusal)},
      mark_{fmt::format("<{}:{}{}", scope_.size(), scope_, log_)} {}

Future<store::Position> Courier::deliver(store::Position after, std::stop_token stop) {
  const auto alive = shared_from_this();
  try {
    co_return co_await deliver_page(after, stop);
  } catch (const OutcomeUnknown&) {
    throw;
  } catch (const ShutDown&) {
    throw;
  } catch (const Error& error) {
    services_->log(LogLevel::warning, fmt::format("the outbox of {} is held up: {}", scope_, error.what()));
  }
  const auto bell = std::make_shared<Doorbell>();
  const Timer pause = services_->clock->after(std::chrono::seconds{10}, [bell] { bell->ring(); });
  // Rung from the pool, as this coroutine ends, and destroys the callback, within the ring.
  const std::stop_callback on_stop{
      stop, [bell, pool = services_->callbacks] { pool.run([bell] { bell->ring(); }); }};
  co_await bell->next_ring();
  throw OutcomeUnknown{"the outbox is held up"};
}

Future<store::Position> Courier::deliver_page(store::Position after, std::stop_token stop) {
  constexpr std::size_t page_size = 256;
  constexpr std::size_t most_marks = 1024;
  const std::vector<store::LogEntry> entries =
      co_await services_->store->read(scope_, log_, after, page_size);
  std::vector<Posted> page;
  page.reserve(entries.size());
  for (const store::LogEntry& entry : entries)
    page.push_back({entry.position, Codec<Outgoing>::decode(entry.value)});
  if (marks_.size() > most_marks) marks_.clear();

  for (std::span<const Posted> left = page; !left.empty() && !stop.stop_requested();) {
    try {
      const std::size_t settled = co_await deliver_first(left);
      if (settled > 0) after = left[settled - 1].position;
      left = left.subspan(settled);
    } catch (const store::MarkMoved&) {
      marks_.clear();
    }
  }
  co_return after;
}

Future<std::size_t> Courier::deliver_first(std::span<const Posted> entries) {
  const auto& [position, first] = entries.front();
  const store::Scope& receiver = first.scope();
  if (!marks_.contains(receiver)) {
    auto read = services_->store->get(receiver, {mark_});
    auto values = co_await read;
    marks_[receiver] = std::move(values.front());
  }
  const auto mark = store::decode<messages::LogPosition>(marks_.at(receiver));
  if (position_in(mark) == position && mark.has_refusal()) co_await report(entries.front(), mark.refusal());
  if (position_in(mark) >= position) co_return 1;

  const Route route = route_of(first.kind());
  std::vector<std::string> calls;
  for (std::size_t size = 0; const Posted& entry : entries) {
    if (entry.outgoing.scope() != receiver || size >= limits::batch_size) break;
    size += calls.emplace_back(entry.outgoing.call()).size();
    if (!route.takes_many || position <= singly_through_) break;
  }
  const std::size_t count = calls.size();
  store::Postmark sent{mark_, marks_.at(receiver), mark_at(entries[count - 1].position)};
  const std::optional<std::string> refusal =
      co_await refusal_in(route.receive(services_, std::move(calls), sent));
  if (refusal && count > 1) {
    singly_through_ = entries[count - 1].position;
    co_return 0;
  }
  if (refusal) {
    // The receiver's mark settles it, as an earlier try or an earlier owner may deliver this very entry.
    sent.after = mark_at(position, refusal);
    auto marked = commit_posted(*services_->store, {.scope = receiver}, sent);
    co_await marked;
  }
  marks_[receiver] = std::move(sent.after);
  co_return refusal ? 0 : count;
}

Future<void> Courier::report(Posted refused, std::string why) {
  const std::string key = mark_ + '!';
  auto read = services_->store->get(scope_, {key});
  const auto reported = co_await read;
  if (position_in(store::decode<messages::LogPosition>(reported.front())) >= refused.position) co_return;
  const store::Postmark postmark{key, reported.front(), mark_at(refused.position)};
  co_await on_refusal_(refused.outgoing, why, postmark);
}

}  // namespace weir
