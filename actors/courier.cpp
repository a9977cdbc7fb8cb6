#include "actors/courier.hpp"

#include <fmt/core.h>

#include "actors/doorbell.hpp"
#include "actors/receivers.hpp"
#include "persistence/listing.hpp"

namespace weir {
namespace {

using messages::Outgoing;

Receiver* receiver_of(Outgoing::Kind kind) {
  switch (kind) {
    case Outgoing::FLOW_CALL:
      return receive_flow_calls;
    case Outgoing::ENQUEUE:
      return receive_messages;
    case Outgoing::APPEND:
      return receive_appends;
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
  const Timer pause = services_->clock->after(std::chrono::seconds{10}, ringer(bell));
  const std::stop_callback on_stop{stop, ringer(bell, services_->callbacks)};
  co_await bell->next_ring();
  throw OutcomeUnknown{"the outbox is held up"};
}

std::size_t Courier::wave_size(std::span<const Posted> entries) {
  struct Sent {
    std::string_view scope;
    bool to_one_scope = true;
    bool in_any_order = true;
  };
  std::map<std::string_view, Sent> senders;
  const auto must_wait = [&](const Outgoing& entry) {
    Sent& sent = senders.try_emplace(entry.sender(), Sent{entry.scope()}).first->second;
    sent.to_one_scope = sent.to_one_scope && sent.scope == entry.scope();
    sent.in_any_order = sent.in_any_order && entry.in_any_order();
    return !sent.to_one_scope && !sent.in_any_order;
  };
  std::size_t size = 0;
  while (size < entries.size() && !must_wait(entries[size].outgoing)) ++size;
  return size;
}

Future<store::Position> Courier::deliver_page(store::Position after, std::stop_token stop) {
  constexpr std::size_t page_size = 256;
  constexpr std::size_t most_destinations = 1024;
  const std::vector<store::LogEntry> entries =
      co_await services_->store->read(scope_, log_, after, page_size);
  std::vector<Posted> page;
  page.reserve(entries.size());
  for (const store::LogEntry& entry : entries)
    page.push_back({entry.position, Codec<Outgoing>::decode(entry.value)});
  if (destinations_.size() > most_destinations) destinations_.clear();

  for (std::span<Posted> left = page; !left.empty();) {
    const std::span<Posted> wave = left.first(wave_size(left));
    left = left.subspan(wave.size());
    std::map<store::Scope, std::vector<Posted>> parcels;
    for (Posted& entry : wave) {
      std::vector<Posted>& parcel = parcels[entry.outgoing.scope()];
      parcel.push_back({entry.position, std::move(entry.outgoing)});
    }
    std::vector<Future<void>> deliveries;
    deliveries.reserve(parcels.size());
    for (auto& [scope, parcel] : parcels)
      deliveries.push_back(deliver_to(&destinations_[scope], std::move(parcel), stop));
    // All must have ended before this is called again.
    std::exception_ptr error;
    for (const Future<void>& delivery : deliveries) {
      try {
        co_await delivery;
      } catch (...) {
        error = std::current_exception();
      }
    }
    if (error) std::rethrow_exception(error);
    if (stop.stop_requested()) break;
    after = wave.back().position;
  }
  co_return after;
}

Future<void> Courier::deliver_to(Destination* destination, std::vector<Posted> entries,
                                 std::stop_token stop) {
  for (std::span<const Posted> left = entries; !left.empty() && !stop.stop_requested();) {
    try {
      const std::size_t settled = co_await deliver_first(destination, left);
      left = left.subspan(settled);
    } catch (const store::MarkMoved&) {
      destination->mark.reset();
    }
  }
}

Future<std::size_t> Courier::deliver_first(Destination* destination, std::span<const Posted> entries) {
  const auto& [position, first] = entries.front();
  const store::Scope& receiver = first.scope();
  if (!destination->mark) {
    auto values = co_await services_->store->get(receiver, {mark_});
    destination->mark.emplace(std::move(values.front()));
  }
  const auto mark = store::decode<messages::LogPosition>(*destination->mark);
  if (position_in(mark) == position && mark.has_refusal()) co_await report(entries.front(), mark.refusal());
  if (position_in(mark) >= position) co_return 1;

  Receiver* const receive = receiver_of(first.kind());
  std::vector<std::string> calls;
  for (std::size_t size = 0; const Posted& entry : entries) {
    size += calls.emplace_back(entry.outgoing.call()).size();
    if (size >= limits::batch_size || position <= destination->singly_through) break;
  }
  const std::size_t count = calls.size();
  store::Postmark sent{mark_, *destination->mark, mark_at(entries[count - 1].position)};
  const std::optional<std::string> refusal = co_await refusal_in(receive(services_, std::move(calls), sent));
  if (refusal && count > 1) {
    destination->singly_through = entries[count - 1].position;
    co_return 0;
  }
  if (refusal) {
    // The receiver's mark settles it, as an earlier try or an earlier owner may deliver this very entry.
    sent.after = mark_at(position, refusal);
    co_await commit_posted(*services_->store, {.scope = receiver}, sent);
  }
  destination->mark.emplace(std::move(sent.after));
  co_return refusal ? 0 : count;
}

Future<void> Courier::report(Posted refused, std::string why) {
  const std::string key = mark_ + '!' + refused.outgoing.scope();
  const auto reported = co_await services_->store->get(scope_, {key});
  if (position_in(store::decode<messages::LogPosition>(reported.front())) >= refused.position) co_return;
  const store::Postmark postmark{key, reported.front(), mark_at(refused.position)};
  co_await on_refusal_(refused.outgoing, why, postmark);
}

}  // namespace weir
