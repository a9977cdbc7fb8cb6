#include "actors/courier.hpp"

#include <fmt/core.h>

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
  }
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
  constexpr std::size_t page_size = 256;
  constexpr std::size_t most_marks = 1024;
  const auto alive = shared_from_this();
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
  // A refusal leaves its mark in the outbox's own scope, so that it is not tried a second time.
  if (!marks_.contains(scope_)) co_await read_mark(scope_);
  if (!marks_.contains(receiver)) co_await read_mark(receiver);
  if (has_reached(scope_, position) || has_reached(receiver, position)) co_return 1;

  const Route route = route_of(first.kind());
  std::vector<std::string> calls;
  for (std::size_t size = 0; const Posted& entry : entries) {
    if (entry.outgoing.scope() != receiver || size >= limits::batch_size) break;
    size += calls.emplace_back(entry.outgoing.call()).size();
    if (!route.takes_many || position <= singly_through_) break;
  }
  const std::size_t count = calls.size();
  const store::Postmark sent = postmark(receiver, entries[count - 1].position);
  const std::optional<std::string> refusal =
      co_await refusal_in(route.receive(services_, std::move(calls), sent));
  if (!refusal) {
    marks_[receiver] = sent.after;
    co_return count;
  }
  if (count > 1) {
    singly_through_ = entries[count - 1].position;
    co_return 0;
  }
  // What looks like a refusal may be the effect of this very entry, delivered by an earlier try.
  co_await read_mark(receiver);
  if (has_reached(receiver, position)) co_return 1;
  const store::Postmark own = postmark(scope_, position);
  marks_.erase(scope_);
  co_await on_refusal_(first, *refusal, own);
  co_return 1;
}

Future<void> Courier::read_mark(store::Scope receiver) {
  return services_->store->get(receiver, {mark_}).then([this, receiver](auto values) {
    marks_[receiver] = std::move(values.front());
  });
}

bool Courier::has_reached(const store::Scope& receiver, store::Position position) const {
  const auto mark = store::decode<messages::LogPosition>(marks_.at(receiver));
  return store::Position{mark.major(), mark.minor()} >= position;
}

store::Postmark Courier::postmark(const store::Scope& receiver, store::Position position) const {
  messages::LogPosition mark;
  mark.set_major(position.major);
  mark.set_minor(position.minor);
  return {mark_, marks_.at(receiver), mark.SerializeAsString()};
}

}  // namespace weir
