#include "controllers/queue/key_gates.hpp"

#include <algorithm>

#include "core/queue/layout.hpp"
#include "messages/policy.pb.h"

namespace weir::queue {
namespace {

/// Parked messages go when another of their key leaves flight. This covers the case that none is left to.
constexpr std::chrono::seconds review_interval{5};

}  // namespace

KeyGates::Gate& KeyGates::gate(const std::string& key) {
  const auto [found, added] = gates_.try_emplace(key);
  Gate& gate = found->second;
  if (added) {
    gate.stored = records_.get(layout::key_state(key)).value_or("");
    if (!gate.state.ParseFromString(gate.stored)) gate.state.Clear();
    if (controls_.key_failures() == 0) gate.state.clear_breaker();
  }
  return gate;
}

std::unique_ptr<CallPolicy> KeyGates::breaker(const Gate& gate) const {
  auto policy = make_breaker({.failures = static_cast<int>(controls_.key_failures()),
                              .open_for = Duration{controls_.key_open_for()}});
  if (!gate.state.breaker().empty()) policy->restore(gate.state.breaker());
  return policy;
}

std::optional<Time> KeyGates::tripped_until(const Gate& gate) const {
  const auto saved = Codec<messages::SavedBreaker>::decode(gate.state.breaker());
  if (saved.position() == messages::SavedBreaker::CLOSED) return std::nullopt;
  return time_of(saved.open_until());
}

std::size_t KeyGates::room(const Gate& gate) {
  const std::size_t most = controls_.max_in_flight_per_key();
  const auto running = static_cast<std::size_t>(gate.state.running_size());
  const std::size_t within_limit = most == 0 ? limits::messages_per_commit : most - std::min(most, running);
  const std::optional<Time> until = tripped_until(gate);
  if (!until) return std::min(within_limit, limits::messages_per_commit);
  return within_limit > 0 && *until <= records_.now() && gate.state.trial().empty() ? 1 : 0;
}

bool KeyGates::is_open(const std::string& key) { return room(gate(key)) > 0; }

void KeyGates::enter(const std::string& key, const std::string& id) {
  Gate& own = gate(key);
  if (controls_.max_in_flight_per_key() > 0) own.state.add_running(id);
  if (tripped_until(own)) own.state.set_trial(id);
}

void KeyGates::leave(const std::string& key, const std::string& id, Result result) {
  Gate& own = gate(key);
  own.reviewed = true;
  auto& running = *own.state.mutable_running();
  if (const auto found = std::find(running.begin(), running.end(), id); found != running.end())
    running.erase(found);
  const bool was_trial = own.state.trial() == id;
  if (was_trial) own.state.clear_trial();
  // Other results than the trial's are those of calls from before the breaker opened.
  if (controls_.key_failures() == 0 || result == Result::none || (tripped_until(own) && !was_trial)) return;

  const Time now = records_.now();
  const std::unique_ptr<CallPolicy> policy = breaker(own);
  CallResult call{.ticket = policy->before(now).ticket, .started = now, .ended = now};
  if (result == Result::failure) call.failure = Failure{};
  policy->after(call);
  own.state.set_breaker(policy->save());
}

void KeyGates::park(const std::string& key, const std::string& id, Time due) {
  messages::KeyState& state = gate(key).state;
  state.set_parked(state.parked() + 1);
  records_.place(layout::parked(key), id, due);
  records_.place(layout::held, id, due);
}

void KeyGates::forget(const std::string& key, const std::string& id) {
  messages::KeyState& state = gate(key).state;
  if (!records_.time_in(layout::parked(key), id)) return;
  records_.place(layout::parked(key), id, std::nullopt);
  state.set_parked(std::max<std::uint64_t>(state.parked(), 1) - 1);
}

void KeyGates::review(const std::string& key) {
  gate(key).reviewed = true;
  records_.place(layout::keys, key, std::nullopt);
}

void KeyGates::unpark(const std::string& key, Gate& gate) {
  const std::size_t count = std::min<std::size_t>(room(gate), gate.state.parked());
  if (count == 0) return;
  for (const std::string& id : records_.earliest(layout::parked(key), count)) {
    Message message;
    read_message(records_.get(id).value_or(""), message);
    records_.place(layout::line(message.priority()), id, records_.time_in(layout::parked(key), id));
    records_.place(layout::held, id, std::nullopt);
    forget(key, id);
  }
  records_.ring(layout::bell);
}

void KeyGates::save() {
  for (auto& [key, gate] : gates_) {
    const bool had_parked = gate.state.parked() > 0;
    if (gate.reviewed) unpark(key, gate);
    if (gate.state.parked() > 0) {
      const Time now = records_.now();
      const std::optional<Time> until = tripped_until(gate);
      const bool more_may_go = !until && controls_.max_in_flight_per_key() == 0;
      const Time next = std::min(until > now ? *until : never, now + review_interval);
      records_.place(layout::keys, key, more_may_go ? now : next);
    } else if (had_parked) {
      records_.place(layout::keys, key, std::nullopt);
    }
    std::string state = gate.state.SerializeAsString();
    if (state != gate.stored)
      records_.put(layout::key_state(key), state.empty() ? std::nullopt : std::optional{std::move(state)});
  }
}

}  // namespace weir::queue
