#include "controllers/flow/agenda.hpp"

namespace weir::flow {

void Agenda::update(std::uint64_t number, const messages::Execution* execution) {
  forget_wait(number);
  if (execution == nullptr) return;
  if (execution->stage() != messages::Execution::WAITING) {
    if (!execution->running()) ready_.emplace(execution->not_before(), number);
    return;
  }
  Waiting& wait = waiting_[number];
  wait.place = {execution->wait_order(), number};
  doubtful_.insert(wait.place);
  for (const messages::Condition& condition : execution->conditions()) {
    if (condition.has_channel() && lines_[condition.channel()].insert(wait.place).second)
      wait.channels.push_back(condition.channel());
  }
}

void Agenda::forget_wait(std::uint64_t number) {
  const auto found = waiting_.find(number);
  if (found == waiting_.end()) return;
  const Waiting& wait = found->second;
  const bool was_doubtful = doubtful_.erase(wait.place) > 0;
  if (wait.timer) timers_.erase(*wait.timer);
  for (const std::string& channel : wait.channels) {
    const auto line = lines_.find(channel);
    const auto behind = line->second.erase(line->second.find(wait.place));
    // It may have stood for the whole line.
    if (was_doubtful && behind != line->second.end()) doubtful_.insert(*behind);
    if (line->second.empty()) lines_.erase(line);
  }
  waiting_.erase(found);
}

std::optional<Agenda::Item> Agenda::next_ready() const {
  return ready_.empty() ? std::nullopt : std::optional{ready_.top()};
}

void Agenda::stir(const std::string& channel) {
  if (const auto line = lines_.find(channel); line != lines_.end()) doubtful_.insert(*line->second.begin());
}

void Agenda::ring_timers(std::int64_t now) {
  for (; !timers_.empty() && timers_.begin()->first <= now; timers_.erase(timers_.begin())) {
    Waiting& wait = waiting_.at(timers_.begin()->second);
    wait.timer.reset();
    doubtful_.insert(wait.place);
  }
}

std::optional<std::int64_t> Agenda::next_timer() const {
  return timers_.empty() ? std::nullopt : std::optional{timers_.begin()->first};
}

void Agenda::looked_at(const messages::Execution& execution, std::int64_t now,
                       const std::function<bool(const std::string&)>& has_messages) {
  Waiting& wait = waiting_.at(execution.number());
  doubtful_.erase(wait.place);
  for (const std::string& channel : wait.channels) {
    const std::set<Item>& line = lines_.at(channel);
    const auto behind = line.upper_bound(wait.place);
    if (behind != line.end() && has_messages(channel)) doubtful_.insert(*behind);
  }
  if (wait.timer) return;
  for (const messages::Condition& condition : execution.conditions()) {
    const Item timer{condition.timer_due(), execution.number()};
    if (condition.has_timer_due() && timer.first > now)
      wait.timer = std::min(timer, wait.timer.value_or(timer));
  }
  if (wait.timer) timers_.insert(*wait.timer);
}

}  // namespace weir::flow
