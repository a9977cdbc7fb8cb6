#include <array>

#include <fmt/core.h>

#include <weir/flow_decision.hpp>
#include <weir/flow_status.hpp>
#include <weir/flow_wait.hpp>

namespace weir {

Decision go_to(const StepName<Nothing>& step) { return go_to(step, Nothing{}); }
Decision dead_end() { return {}; }
Decision fail(std::string message) { return {.kind = Decision::Kind::fail, .message = std::move(message)}; }

Wait timer(Duration delay) { return {{{TimerCondition{delay}}}}; }
Wait detail::wait_on(ChannelCondition channel) { return {{{std::move(channel)}}}; }
Wait detail::wait_on(SubFlowCondition sub_flow) { return {{{std::move(sub_flow)}}}; }

Wait any_of(const std::vector<Wait>& parts) {
  Wait any;
  for (const Wait& part : parts) {
    if (part.groups.empty()) return {};
    any.groups.insert(any.groups.end(), part.groups.begin(), part.groups.end());
  }
  return any;
}

Wait all_of(const std::vector<Wait>& parts) {
  std::vector<Condition> all;
  for (const Wait& part : parts) {
    if (part.groups.size() > 1)
      throw InvalidArgument{"all_of cannot hold an any_of; give any_of several all_of groups"};
    if (!part.groups.empty()) all.insert(all.end(), part.groups.front().begin(), part.groups.front().end());
  }
  return all.empty() ? Wait{} : Wait{{std::move(all)}};
}

std::string_view to_string(FlowState state) {
  constexpr std::array names{"running", "paused",    "idle",       "blocked",  "completed",
                             "failed",  "cancelled", "terminated", "timed-out"};
  return names.at(static_cast<std::size_t>(state));
}

const std::string& FlowOutcome::result() const {
  if (!completed() || outputs.empty()) throw RunFailed{*this};
  return outputs.back();
}

RunFailed::RunFailed(FlowOutcome ended)
    : Error{!ended.failure ? fmt::format("the run ended as {}", to_string(ended.state))
            : ended.failure->task.empty()
                ? fmt::format("the run failed: {}", ended.failure->message)
                : fmt::format(R"(the run failed in "{}": {})", ended.failure->task, ended.failure->message)},
      outcome{std::move(ended)} {}

}  // namespace weir
