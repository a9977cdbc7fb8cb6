// The part of FlowMachine that keeps and meets waits.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "controllers/flow/flow_machine.hpp"
#include "core/flow/keys.hpp"

namespace weir::flow {

void FlowMachine::begin_wait(std::uint64_t number, Wait& wait) {
  messages::Execution& waiting = journal_.change(number);
  if (wait.groups.empty() || std::ranges::any_of(wait.groups, &std::vector<Condition>::empty))
    return enter_execute(waiting);
  waiting.set_stage(messages::Execution::WAITING);
  journal_.change_header().set_counter(header().counter() + 1);
  waiting.set_wait_order(header().counter());

  std::set<FlowName> started;
  for (std::size_t group = 0; group < wait.groups.size(); ++group) {
    for (Condition& condition : wait.groups[group]) {
      messages::Condition& stored = *waiting.add_conditions();
      stored.set_group(static_cast<std::uint32_t>(group));
      if (const auto* const timer = std::get_if<TimerCondition>(&condition)) {
        stored.set_timer_due(to_stored(later(now_, timer->delay)));
      } else if (const auto* const messages = std::get_if<ChannelCondition>(&condition)) {
        stored.set_channel(encode_key(messages->channel));
        stored.set_least(messages->least);
        stored.set_most(messages->most);
      } else {
        auto& sub_flow = std::get<SubFlowCondition>(condition);
        auto& child = *stored.mutable_sub_flow();
        child.set_type(sub_flow.type);
        child.set_id(sub_flow.options.id.empty()
                         ? fmt::format("{}/{}/{}", journal_.run(), number, waiting.conditions_size())
                         : sub_flow.options.id);
        if (!started.emplace(child.type(), child.id()).second) continue;
        if (!sub_flow.options.detached) journal_.children().add(child);
        messages::FlowCall start;
        start.set_kind(messages::FlowCall::START);
        start.set_as_child(true);
        if (!header().trace().empty()) start.set_trace(header().trace());
        start.set_execution(number);
        start.mutable_to()->set_type(child.type());
        start.mutable_to()->set_id(child.id());
        start.set_value(std::move(sub_flow.input));
        journal_.send(std::move(start));
      }
    }
  }
  note_sub_flows(waiting);
  record("wait-began", &waiting);
}

void FlowMachine::note_sub_flows(const messages::Execution& waiting) {
  for (int at = 0; at < waiting.conditions_size(); ++at) {
    const messages::Condition& condition = waiting.conditions(at);
    if (condition.has_sub_flow() && !condition.has_outcome())
      awaited_.emplace(name_of(condition.sub_flow()), std::pair{waiting.number(), at});
  }
}

void FlowMachine::forget_sub_flows(const messages::Execution& waiting) {
  for (const messages::Condition& condition : waiting.conditions()) {
    if (!condition.has_sub_flow()) continue;
    for (auto [entry, end] = awaited_.equal_range(name_of(condition.sub_flow())); entry != end;)
      entry = entry->second.first == waiting.number() ? awaited_.erase(entry) : std::next(entry);
  }
}

void FlowMachine::enter_execute(messages::Execution& execution) {
  execution.set_stage(messages::Execution::EXECUTE);
  execution.clear_attempt();
  execution.clear_failures();
  execution.clear_crashes();
  execution.clear_first_attempt();
  execution.clear_admitted();
  execution.clear_not_before();
  execution.clear_heartbeat();
  execution.clear_last_failure();
}

void FlowMachine::publish(const std::string& channel, std::string message,
                          const messages::Execution* execution) {
  channels_.publish(channel, std::move(message));
  agenda_.stir(channel);
  record("message-published", execution, decode_key(channel).name);
}

void FlowMachine::meet_waits() {
  if (journal_.closed() || header().paused()) return;
  const auto load_channels = [this](std::uint64_t number) {
    for (const messages::Condition& condition : execution(number).conditions()) {
      if (condition.has_channel()) channels_.state(condition.channel());
    }
  };
  const auto has_messages = [this](const std::string& channel) {
    return channels_.state(channel)->size() > 0;
  };
  agenda_.ring_timers(to_stored(now_));
  // All at once, so that they are read together.
  for (const auto& [order, number] : agenda_.doubtful()) load_channels(number);

  while (!agenda_.doubtful().empty() && has_room()) {
    const std::uint64_t number = agenda_.doubtful().begin()->second;
    load_channels(number);
    const auto& conditions = execution(number).conditions();
    for (int first = 0, end = 0; first < conditions.size() && !stalled(); first = end) {
      while (end < conditions.size() && conditions[end].group() == conditions[first].group()) ++end;
      if (try_group(number, first, end)) break;
    }
    if (stalled()) return;
    agenda_.looked_at(execution(number), to_stored(now_), has_messages);
  }
  update_agenda();
  if (const auto timer = agenda_.next_timer()) has_come(*timer);
}

/// Ends the wait if the conditions in [first, end) all hold.
bool FlowMachine::try_group(std::uint64_t number, int first, int end) {
  const auto& conditions = execution(number).conditions();
  // What each channel has left once every condition has its least, and how many are taken in all.
  std::map<std::string, std::uint64_t> spare;
  std::map<std::string, std::uint64_t> wanted;
  bool met = true;
  for (int at = first; at < end; ++at) {
    const messages::Condition& condition = conditions[at];
    if (condition.has_timer_due()) met = met && time_of(condition.timer_due()) <= now_;
    if (condition.has_sub_flow()) met = met && condition.has_outcome();
    if (!condition.has_channel()) continue;
    std::uint64_t& left =
        spare.try_emplace(condition.channel(), channels_.state(condition.channel())->size()).first->second;
    met = met && left >= condition.least();
    left -= std::min(left, condition.least());
  }
  if (!met) return false;

  std::vector<std::uint64_t> shares;
  for (int at = first; at < end; ++at) {
    const messages::Condition& condition = conditions[at];
    const std::uint64_t extra =
        condition.has_channel() ? std::min(spare[condition.channel()], condition.most() - condition.least())
                                : 0;
    shares.push_back(condition.least() + extra);
    if (!condition.has_channel()) continue;
    spare[condition.channel()] -= extra;
    wanted[condition.channel()] += shares.back();
  }
  std::map<std::string, std::vector<std::uint64_t>> ids;
  for (const auto& [channel, count] : wanted)
    ids[channel] = channels_.oldest(channel, count).value_or(std::vector<std::uint64_t>{});
  if (stalled()) return false;

  for (const auto& [channel, taken] : ids) channels_.take_oldest(channel, taken);
  messages::Execution& ready = journal_.change(number);
  for (int at = end - 1; at >= first; --at) {
    messages::Condition& condition = *ready.mutable_conditions(at);
    if (condition.has_timer_due()) condition.set_fired(true);
    if (!condition.has_channel()) continue;
    std::vector<std::uint64_t>& left = ids[condition.channel()];
    const auto share = static_cast<std::ptrdiff_t>(shares[static_cast<std::size_t>(at - first)]);
    condition.mutable_taken()->Add(left.end() - share, left.end());
    left.erase(left.end() - share, left.end());
  }
  forget_sub_flows(ready);
  enter_execute(ready);
  return true;
}

}  // namespace weir::flow
