#include "controllers/flow/flow_machine.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/limits.hpp>

namespace weir::flow {
namespace {

/// Nothing for a first crash. Then it doubles from a second to a minute, spread by the run's random id.
Duration wait_after_crashes(std::uint32_t crashes, const std::string& run) {
  if (crashes < 2) return Duration::zero();
  const double jitter = 1 + static_cast<double>(static_cast<unsigned char>(run.back()) % 21) / 100;
  return std::min<Duration>(std::chrono::seconds{1} * (1U << std::min(crashes - 2, 6U)),
                            std::chrono::minutes{1}) *
         jitter;
}

}  // namespace

FlowMachine::FlowMachine(std::shared_ptr<const FlowPlan> plan, std::string run, StoredFlow stored,
                         std::shared_ptr<FlowData> data, bool crashed, Time now)
    : plan_{std::move(plan)},
      journal_{plan_->name(),
               std::move(run),
               {std::move(stored.header), std::move(stored.executions), false, std::move(stored.children)},
               std::move(data)},
      now_{now},
      crashed_{crashed},
      head_closed_{stored.head_closed} {
  for (const auto& [number, execution] : journal_.executions()) {
    if (execution.running() && !journal_.closed()) cut_off_.push_back(number);
    if (execution.stage() == messages::Execution::WAITING) note_sub_flows(execution);
  }
  if (header().has_closing() && head_closed_ && !journal_.closed()) inputs_.emplace_back(HeadAnswer{true});
}

void FlowMachine::recover() {
  for (; !cut_off_.empty() && has_room(); cut_off_.pop_back()) {
    messages::Execution& cut_off = journal_.change(cut_off_.back());
    cut_off.set_running(false);
    if (!crashed_) continue;
    cut_off.set_crashes(cut_off.crashes() + 1);
    if (cut_off.crashes() >= limits::crashes_without_progress) {
      set_paused(true,
                 fmt::format(R"("{}" was cut off by {} crashes)", execution_id(cut_off), cut_off.crashes()));
      cut_off.clear_crashes();
    } else {
      cut_off.set_not_before(to_stored(later(now_, wait_after_crashes(cut_off.crashes(), journal_.run()))));
    }
  }
}

void FlowMachine::report(FlowInput input) {
  // Nothing else is applied while the head may or may not be closed, so its answer goes first.
  inputs_.insert(std::holds_alternative<HeadAnswer>(input) ? inputs_.begin() : inputs_.end(),
                 std::move(input));
}

std::vector<std::string> FlowMachine::advance(Time now) {
  now_ = now;
  next_due_ = never;
  has_more_ = partly_applied_ = false;
  recover();
  if (!cut_off_.empty()) return {};
  while (!inputs_.empty() && has_room() &&
         (!awaiting_head_ || std::holds_alternative<HeadAnswer>(inputs_.front()))) {
    std::visit([this](auto& input) { apply(input); }, inputs_.front());
    if (stalled() || partly_applied_) break;
    inputs_.pop_front();
  }
  if (!stalled() && !awaiting_head_) settle();
  return std::exchange(missing_, {});
}

void FlowMachine::settle() {
  if (!header().begun()) return;
  commit_results();
  if (stalled()) return;
  while (const auto number = journal_.oversized()) {
    const std::string id = execution_id(execution(*number));
    cancel_execution(*number);
    end(FlowState::failed,
        Failure{.message = "its input, locals and wait are past the record size limit", .task = id});
  }
  heed_deadline();
  try_to_close();
  if (stalled() || awaiting_head_) return;
  update_agenda();
  meet_waits();
  if (stalled()) return;
  start_calls();

  if (journal_.closed() &&
      has_come(to_stored(later(time_of(header().ended()), plan_->options().retention))) && !busy() &&
      !suspended_ && !std::exchange(expiring_, true)) {
    effects_.emplace_back(Expire{});
  }
}

void FlowMachine::update_agenda() {
  for (const std::uint64_t number : journal_.take_touched()) {
    const auto found = journal_.executions().find(number);
    agenda_.update(number, found == journal_.executions().end() ? nullptr : &found->second);
  }
}

bool FlowMachine::holds_results() const {
  return !inputs_.empty() ||
         std::ranges::any_of(calls_, [](const auto& entry) { return entry.second.result != nullptr; });
}

bool FlowMachine::has_come(std::int64_t due) {
  if (time_of(due) <= now_) return true;
  next_due_ = std::min(next_due_, time_of(due));
  return false;
}

void FlowMachine::heed_deadline() {
  if (journal_.closed() || header().ending() || header().paused() || header().deadline() == 0) return;
  if (!has_come(header().deadline())) return;
  journal_.change_header().clear_deadline();
  if (const std::string* const step = plan_->timeout_step()) {
    journal_.schedule(*step, {}, {});
  } else {
    end(FlowState::timed_out);
  }
}

void FlowMachine::try_to_close() {
  if (journal_.closed()) return;
  if (header().ending() && !header().aborting()) {
    if (std::ranges::any_of(calls_,
                            [](const auto& entry) { return entry.second.stage == Call::Stage::stopping; }))
      return;
    if (!journal_.children().live().empty()) return;
    const std::string* const step = plan_->abort_step();
    if (step == nullptr) return close(state_of(header().outcome().state()));
    journal_.change_header().set_aborting(true);
    journal_.schedule(*step, {}, {});
  }
  if (header().ending()) {
    if (journal_.executions().empty()) close(state_of(header().outcome().state()));
    return;
  }
  if (!header().has_closing()) {
    if (header().completing() && journal_.executions().empty()) close(FlowState::completed);
    return;
  }

  bool empty = true;
  for (const std::string& channel : header().closing().channels()) {
    const auto state = channels_.state(channel);
    empty = empty && state && state->size() == 0;
  }
  if (stalled()) return;
  if (!empty) {
    const std::unique_ptr<messages::FlowHeader::Closing> closing{journal_.change_header().release_closing()};
    for (const auto& next : closing->otherwise())
      journal_.schedule(next.step(), next.input(), closing->source());
  } else if (stale_mail_ != header().mail() && !suspended_) {
    awaiting_head_ = true;
    effects_.emplace_back(CloseHead{head_for(FlowState::completed), header().mail()});
  }
}

void FlowMachine::end(FlowState state, std::optional<Failure> failure) {
  if (journal_.closed()) return;
  messages::FlowOutcome& outcome = *journal_.change_header().mutable_outcome();
  if (header().ending() && state != FlowState::terminated) {
    // A compensation that fails must not pass for one that worked.
    if (!failure) return;
    failure->message = fmt::format("while the run was aborting as {}: {}",
                                   to_string(state_of(outcome.state())), failure->message);
  }
  outcome.set_state(stored_state(state));
  if (failure) *outcome.mutable_failure() = to_stored(*failure);
  const bool winds_down = plan_->abort_step() != nullptr || state == FlowState::cancelled;
  if (state == FlowState::terminated || header().ending() || !winds_down) return close(state);

  journal_.change_header().set_ending(true);
  journal_.change_header().clear_closing();
  set_paused(false, {});
  stop_calls(state);
  while (!journal_.executions().empty()) cancel_execution(journal_.executions().begin()->first);
  cancel_children();
}

void FlowMachine::close(FlowState state) {
  messages::FlowHeader& changed = journal_.change_header();
  changed.set_state(stored_state(state));
  changed.mutable_outcome()->set_state(stored_state(state));
  changed.set_ended(to_stored(now_));
  changed.clear_paused();
  changed.clear_reason();
  const messages::FlowHead head = head_for(state);
  if (!head.retryable()) changed.clear_closing();
  if (!std::exchange(head_closed_, true)) journal_.set_head(head);

  stop_calls(state);
  while (!head.retryable() && !journal_.executions().empty())
    cancel_execution(journal_.executions().begin()->first);
  cancel_children();
  journal_.children().clear();

  record(fmt::format("run-{}", to_string(state)), nullptr, changed.outcome().failure().message());
  if (!changed.has_parent()) return;
  messages::FlowCall call;
  call.set_kind(messages::FlowCall::CHILD_ENDED);
  *call.mutable_to() = changed.parent();
  *call.mutable_outcome() = changed.outcome();
  auto& outputs = *call.mutable_outcome()->mutable_outputs();
  if (!outputs.empty()) outputs.DeleteSubrange(0, outputs.size() - 1);
  journal_.send(std::move(call));
}

messages::FlowHead FlowMachine::head_for(FlowState state) const {
  messages::FlowHead head;
  head.set_run(journal_.run());
  head.set_state(stored_state(state));
  head.set_request_id(header().request_id());
  head.set_retryable(state == FlowState::failed && !header().aborting());
  return head;
}

void FlowMachine::cancel_child(const FlowName& child) {
  messages::FlowCall call;
  call.set_kind(messages::FlowCall::CANCEL);
  call.set_as_child(true);
  call.mutable_to()->set_type(child.first);
  call.mutable_to()->set_id(child.second);
  journal_.send(std::move(call));
}

void FlowMachine::cancel_children() {
  for (const auto& [child, number] : journal_.children().live()) cancel_child(child);
}

/// Brings the header's state and due time, by which the run is found, up to date.
void FlowMachine::describe_state() {
  if (!header().begun()) return;
  const bool blocked = !journal_.closed() && !blocked_.empty();
  FlowState state = state_of(header().state());
  if (!journal_.closed()) {
    const bool idle = journal_.executions().empty() && !header().ending() && !header().has_closing();
    state = header().paused() ? FlowState::paused
            : blocked         ? FlowState::blocked
            : idle            ? FlowState::idle
                              : FlowState::running;
    if (!header().paused() && !blocked && !header().reason().empty()) journal_.change_header().clear_reason();
  }
  const bool unfinished =
      !journal_.closed() && (!calls_.empty() || has_more_ || awaiting_head_ || suspended_);
  std::int64_t due = next_due_ == never ? 0 : to_stored(next_due_);
  if (unfinished || (journal_.closed() && due == 0 && plan_->options().retention != forever))
    due = due_at_takeover;
  if (state == state_of(header().state()) && due == header().due()) return;
  journal_.change_header().set_state(stored_state(state));
  journal_.change_header().set_due(due);
}

void FlowMachine::record(std::string event, const messages::Execution* execution, std::string detail) {
  journal_.record({.time = now_,
                   .event = std::move(event),
                   .task = execution != nullptr ? execution_id(*execution) : "",
                   .attempt = execution != nullptr ? execution->attempt() : 0,
                   .detail = std::move(detail)});
}

FlowChanges FlowMachine::take_changes() {
  describe_state();
  return {journal_.take_update(), std::exchange(receipts_, {}), std::exchange(effects_, {})};
}

}  // namespace weir::flow
