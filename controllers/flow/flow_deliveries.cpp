// The part of FlowMachine that acts on calls from clients and from other runs.

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "controllers/flow/flow_machine.hpp"
#include "core/flow/keys.hpp"

namespace weir::flow {

using messages::FlowCall;

void FlowMachine::apply(Delivery& delivery) {
  if (delivery.call.kind() == FlowCall::RPC) return admit_rpc(delivery);
  // After a crash, the shard reads its inbox again from the oldest entry that some run had not acted on.
  if (!header().begun() ||
      std::pair{delivery.major, delivery.minor} > std::pair{header().inbox_major(), header().inbox_minor()}) {
    for (const messages::KeyValue& message : delivery.call.messages()) channels_.state(message.key());
    if (stalled()) return;
    partly_applied_ = !act_on(delivery.call);
    if (partly_applied_) return;
    journal_.change_header().set_inbox_major(delivery.major);
    journal_.change_header().set_inbox_minor(delivery.minor);
  }
  receipts_.push_back(delivery.receipt);
}

bool FlowMachine::act_on(FlowCall& call) {
  const FlowCall::Kind kind = call.kind();
  if (kind == FlowCall::RETRY) return reopen();
  if (kind == FlowCall::START) begin(call);
  if (kind == FlowCall::PUBLISH) deliver_messages(call);
  if (kind == FlowCall::REFUSED) record("call-refused", nullptr, call.value());
  if ((kind == FlowCall::REFUSED || kind == FlowCall::CHILD_ENDED) && call.has_outcome()) child_ended(call);
  if (journal_.closed()) return true;
  if (kind == FlowCall::FIRE_TIMER) return fire_timers(call);
  if (kind == FlowCall::CANCEL && (!call.as_child() || call.from().run() == header().parent().run())) {
    record("cancel-requested");
    end(FlowState::cancelled);
  }
  if (kind == FlowCall::TERMINATE) end(FlowState::terminated);
  if (kind == FlowCall::PAUSE || kind == FlowCall::RESUME) set_paused(kind == FlowCall::PAUSE, {});
  return true;
}

void FlowMachine::begin(FlowCall& call) {
  messages::FlowHeader& changed = journal_.change_header();
  changed.set_begun(true);
  if (!call.trace().empty()) changed.set_trace(call.trace());
  if (call.as_child()) *changed.mutable_parent() = call.from();
  const Time deadline = later(std::max(now_, time_of(call.not_before())), plan_->options().timeout);
  if (deadline != never) changed.set_deadline(to_stored(deadline));
  record("run-started");
  for (messages::KeyValue& attribute : *call.mutable_attributes()) {
    journal_.set_attribute(attribute.key(), std::move(*attribute.mutable_value()), attribute.indexed());
  }
  deliver_messages(call);
  journal_.schedule(plan_->start_step(), std::move(*call.mutable_value()), {})
      .set_not_before(call.not_before());
}

void FlowMachine::deliver_messages(FlowCall& call) {
  if (!call.mail().empty()) journal_.change_header().set_mail(call.mail());
  for (messages::KeyValue& message : *call.mutable_messages())
    publish(message.key(), std::move(*message.mutable_value()), nullptr);
}

void FlowMachine::set_paused(bool paused, const std::string& reason) {
  if (header().paused() == paused) return;
  journal_.change_header().set_paused(paused);
  journal_.change_header().set_reason(reason);
  record(paused ? "run-paused" : "run-resumed", nullptr, reason);
  for (const auto& [id, call] : calls_) {
    if (paused && !call.rpc) effects_.emplace_back(StopCall{id, StopReason::none});
  }
}

/// The caller has opened the head already.
bool FlowMachine::reopen() {
  if (state_of(header().state()) != FlowState::failed) return true;
  for (const auto& [number, stored] : journal_.executions()) {
    if (stored.first_attempt() == 0 && stored.not_before() == 0) continue;
    if (!has_room()) return false;
    messages::Execution& again = journal_.change(number);
    again.clear_running();
    again.clear_failures();
    again.clear_first_attempt();
    again.clear_admitted();
    again.clear_not_before();
  }
  head_closed_ = expiring_ = false;
  messages::FlowHeader& changed = journal_.change_header();
  changed.set_state(messages::FLOW_RUNNING);
  changed.clear_ended();
  changed.mutable_outcome()->clear_state();
  changed.mutable_outcome()->clear_failure();
  if (changed.deadline() != 0) changed.set_deadline(to_stored(later(now_, plan_->options().timeout)));
  record("run-retried");
  return true;
}

bool FlowMachine::fire_timers(const FlowCall& call) {
  for (const auto& [number, waiting] : journal_.executions()) {
    if (waiting.stage() != messages::Execution::WAITING) continue;
    if (!call.name().empty() && call.name() != execution_id(waiting)) continue;
    std::uint64_t index = 0;
    for (int at = 0; at < waiting.conditions_size(); ++at) {
      const messages::Condition& condition = waiting.conditions(at);
      if (!condition.has_timer_due() || (index++ != call.timer() && call.has_timer())) continue;
      if (time_of(condition.timer_due()) <= now_) continue;
      if (!has_room()) return false;
      journal_.change(number).mutable_conditions(at)->set_timer_due(to_stored(now_));
      record("timer-fired", &waiting, "by request");
    }
  }
  return true;
}

void FlowMachine::child_ended(const FlowCall& report) {
  const FlowName child = name_of(report.from());
  journal_.children().remove(child);
  for (auto [entry, end] = awaited_.equal_range(child); entry != end;) {
    const auto [number, at] = entry->second;
    if (report.execution() != 0 && report.execution() != number) {
      ++entry;
      continue;
    }
    entry = awaited_.erase(entry);
    *journal_.change(number).mutable_conditions(at)->mutable_outcome() = report.outcome();
  }
}

void FlowMachine::admit_rpc(Delivery& delivery) {
  const std::string& request_id = delivery.call.request_id();
  const auto answer = journal_.data().find(answer_part(request_id));
  if (!answer) return missing_.push_back(answer_part(request_id));
  const auto same = [&](const Delivery& other) { return other.call.request_id() == request_id; };
  const bool repeats = answer->value || std::ranges::any_of(rpcs_, same, &WaitingRpc::delivery) ||
                       std::ranges::any_of(calls_, [&](const auto& entry) {
                         return entry.second.rpc && same(*entry.second.rpc);
                       });
  if (repeats) return receipts_.push_back(delivery.receipt);
  if (plan_->rpc(delivery.call.name()) == nullptr)
    return answer_rpc(delivery, {}, "the flow type has no such RPC");
  rpcs_.push_back({std::move(delivery)});
}

void FlowMachine::answer_rpc(const Delivery& delivery, std::string value, std::optional<std::string> error) {
  messages::CallAnswer answer;
  answer.set_value(std::move(value));
  const detail::RpcDefinition* const rpc = plan_->rpc(delivery.call.name());
  answer.set_read_only(rpc != nullptr && rpc->read_only);
  if (error) answer.set_error(std::move(*error));
  journal_.answer(delivery.call.request_id(), answer);
  receipts_.push_back(delivery.receipt);
}

void FlowMachine::apply(HeadAnswer& answer) {
  awaiting_head_ = false;
  if (!answer.closed) {
    stale_mail_ = header().mail();
    return;
  }
  head_closed_ = true;
  journal_.change_header().mutable_outcome()->add_outputs(header().closing().output());
  close(FlowState::completed);
}

}  // namespace weir::flow
