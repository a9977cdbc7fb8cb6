// The part of FlowMachine that starts and stops handlers, and deals with those that fail.

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "controllers/flow/flow_machine.hpp"
#include "core/flow/keys.hpp"

namespace weir::flow {

using messages::Execution;

const detail::Method& FlowMachine::method_of(const Execution& execution) const {
  const detail::StepDefinition& step = *plan_->step(execution.step());
  return execution.stage() == Execution::EXECUTE ? step.execute : step.wait_for;
}

void FlowMachine::start_calls() {
  grant_locks();
  if (!suspended_ && start_rpcs_and_loners()) start_steps();
}

bool FlowMachine::start_rpcs_and_loners() {
  const auto may_write = [this](const auto& entry) {
    const Call& call = entry.second;
    return call.stage != Call::Stage::stopping && (!call.rpc || !only_reads(*call.rpc));
  };
  const auto start_rpc = [this](auto waiting) {
    calls_[++last_call_] = {.rpc = std::move(waiting->delivery)};
    if (waiting->alone) alone_ = last_call_;
    invoke(last_call_);
    return rpcs_.erase(waiting);
  };
  // Those that only read disturb nothing, so they wait for nothing.
  for (auto waiting = rpcs_.begin(); waiting != rpcs_.end();) {
    if (only_reads(waiting->delivery)) {
      waiting = start_rpc(waiting);
    } else if (journal_.closed()) {
      answer_rpc(waiting->delivery, {}, "the run is closed");
      waiting = rpcs_.erase(waiting);
    } else {
      ++waiting;
    }
  }
  if (const auto alone = calls_.find(alone_); alone != calls_.end() && may_write(*alone)) return false;

  const bool step_is_loner = !loners_.empty() && !journal_.closed() && !header().paused();
  if (step_is_loner || (!rpcs_.empty() && rpcs_.front().alone)) {
    if (std::ranges::any_of(calls_, may_write)) return false;
    if (step_is_loner) {
      start_attempt(loners_.extract(loners_.begin()).value(), true);
    } else {
      start_rpc(rpcs_.begin());
    }
    return false;
  }
  const auto is_writing_rpc = [&](const auto& entry) { return entry.second.rpc && may_write(entry); };
  if (!rpcs_.empty() && std::ranges::none_of(calls_, is_writing_rpc)) start_rpc(rpcs_.begin());
  return true;
}

void FlowMachine::start_steps() {
  if (journal_.closed() || header().paused()) return;
  for (; const auto next = agenda_.next_ready(); agenda_.drop_next_ready()) {
    const auto [not_before, number] = *next;
    const auto found = journal_.executions().find(number);
    if (found == journal_.executions().end() || blocked_.contains(number)) continue;
    const Execution& ready = found->second;
    if (ready.stage() == Execution::WAITING || ready.running() || ready.not_before() != not_before) continue;
    if (!has_come(not_before)) return;
    if (deferred_) next_due_ = now_;
    if (deferred_ || !has_room()) return;
    start_attempt(number, false);
  }
}

void FlowMachine::start_attempt(std::uint64_t number, bool alone) {
  const detail::StepDefinition* const step = plan_->step(execution(number).step());
  if (step == nullptr)
    return block(number, fmt::format(R"(this host has no step "{}")", execution(number).step()));
  Execution& started = journal_.change(number);
  if (started.stage() == Execution::WAIT_FOR && !step->wait_for.handler) enter_execute(started);
  // An attempt that had a conflict is made again under its own number.
  if (!alone) started.set_attempt(started.attempt() + 1);
  if (started.first_attempt() == 0) started.set_first_attempt(to_stored(now_));
  started.set_running(true);
  started.clear_not_before();

  if (started.stage() == Execution::EXECUTE && plan_->abort_step() != nullptr && !header().aborting() &&
      !started.remembered()) {
    started.set_remembered(true);
    Execution begun;
    begun.set_step(started.step());
    begun.set_count(started.count());
    begun.set_stage(Execution::EXECUTE);
    begun.set_input(started.input());
    journal_.data().write(begun_part(header().begun_executions()), begun.SerializeAsString());
    journal_.change_header().set_begun_executions(header().begun_executions() + 1);
  }
  calls_[++last_call_] = {.execution = number};
  call_of_[number] = last_call_;
  if (alone) alone_ = last_call_;
  invoke(last_call_);
}

void FlowMachine::invoke(CallId id, Returned to_rebase) {
  Call& call = calls_.at(id);
  auto request = std::make_unique<Invoke>();
  Invoke& effect = *request;
  effect.call = id;
  effect.begun_executions = header().begun_executions();
  effect.holds_locks = call.stage != Call::Stage::running;
  effect.to_rebase = std::move(to_rebase);
  effect.trace = call.rpc && !call.rpc->call.trace().empty() ? call.rpc->call.trace() : header().trace();
  call.stage = Call::Stage::running;
  InvocationInfo& info = effect.info;
  info.flow_id = header().id();
  info.run_id = journal_.run();
  info.flow_started = time_of(header().created());
  if (header().aborting()) info.aborting = outcome_of(header().outcome());
  if (call.rpc) {
    effect.rpc = plan_->rpc(call.rpc->call.name());
    effect.method = &effect.rpc->method;
    effect.execution.set_input(call.rpc->call.value());
    info.first_attempt = now_;
    info.idempotency_key =
        fmt::format("{}/{}/{}", journal_.run(), effect.rpc->name, call.rpc->call.request_id());
  } else {
    const Execution& own = effect.execution = execution(call.execution);
    effect.method = &method_of(own);
    info.execution_id = execution_id(own);
    info.scheduled_by = own.source();
    info.attempt = own.attempt();
    info.first_attempt = time_of(own.first_attempt());
    info.idempotency_key = idempotency_key(journal_.run(), own);
    info.wait_for_failed = own.wait_for_failed();
    if (own.has_recovery_error()) info.recovery_error = from_stored(own.recovery_error());
  }
  effects_.emplace_back(std::move(request));
}

/// A result waits for the holders in its way, unless all that they wait for in turn has returned too and some
/// of it waits for this one. Waiting could then never end. A holder that is passed has a conflict.
bool FlowMachine::must_wait(CallId id) const {
  const auto holders_in_way_of = [this](CallId call) {
    return locks_.holders_in_way_of(call, calls_.at(call).result->staged);
  };
  for (const CallId holder : holders_in_way_of(id)) {
    std::set<CallId> reached{holder};
    for (std::vector<CallId> unseen{holder}; !unseen.empty();) {
      const CallId next = unseen.back();
      unseen.pop_back();
      if (calls_.at(next).stage != Call::Stage::returned) return true;
      std::ranges::copy_if(holders_in_way_of(next), std::back_inserter(unseen),
                           [&](CallId further) { return reached.insert(further).second; });
    }
    if (!reached.contains(id)) return true;
  }
  return false;
}

void FlowMachine::grant_locks() {
  if (header().paused() || suspended_) {
    // A step that may not start gives up its place, so that it does not keep the run in memory.
    for (const CallId id : std::set{locks_.wanting()}) {
      if (calls_.at(id).rpc) continue;
      if (!has_room()) return;
      stop_call(id, StopReason::none);
    }
  }
  while (const auto id = locks_.grant_next()) invoke(*id);
}

void FlowMachine::stop_calls(FlowState end) {
  const StopReason reason = end == FlowState::terminated  ? StopReason::terminated
                            : end == FlowState::timed_out ? StopReason::timed_out
                                                          : StopReason::cancelled;
  std::vector<CallId> live;
  for (const auto& [id, call] : calls_) {
    if (!call.rpc || !only_reads(*call.rpc)) live.push_back(id);
  }
  for (const CallId id : live) stop_call(id, reason);
}

void FlowMachine::stop_call(CallId id, StopReason reason) {
  Call& call = calls_.at(id);
  locks_.release(id);
  if (call.rpc)
    answer_rpc(*std::exchange(call.rpc, std::nullopt), {}, "the run ended before it had finished");
  if (const std::uint64_t number = std::exchange(call.execution, 0); number != 0) {
    // A run that has closed may have more than one commit can rewrite, so that is left to a retry.
    if (!journal_.closed()) journal_.change(number).set_running(false);
    call_of_.erase(number);
  }
  if (call.stage == Call::Stage::running || call.stage == Call::Stage::stopping) {
    call = {.stage = Call::Stage::stopping};
    effects_.emplace_back(StopCall{id, reason});
  } else {
    calls_.erase(id);
  }
}

void FlowMachine::cancel_execution(std::uint64_t number) {
  if (const auto call = call_of_.find(number); call != call_of_.end())
    stop_call(call->second, StopReason::cancelled);
  blocked_.erase(number);
  loners_.erase(number);
  forget_sub_flows(execution(number));
  for (const messages::Condition& condition : execution(number).conditions()) {
    // A run that is ending cancels all its sub-flows itself.
    if (!condition.has_sub_flow() || header().ending() || journal_.closed()) continue;
    const FlowName child = name_of(condition.sub_flow());
    if (journal_.children().live().contains(child)) cancel_child(child);
  }
  journal_.drop(number);
}

void FlowMachine::block(std::uint64_t number, const std::string& reason) {
  blocked_.insert(number);
  if (header().reason() == reason) return;
  journal_.change_header().set_reason(reason);
  record("run-blocked", &execution(number), reason);
}

void FlowMachine::apply(CallEnded& ended) {
  const auto found = calls_.find(ended.call);
  if (found == calls_.end()) return;
  Call& call = found->second;
  if (call.stage == Call::Stage::stopping) {
    if (!ended.still_going) calls_.erase(found);
    return;
  }
  if (auto* const wanted = std::get_if<WantsLocks>(&ended.how)) {
    call.stage = Call::Stage::wants_locks;
    return locks_.want(ended.call, wanted->attributes);
  }
  if (auto* const returned = std::get_if<Returned>(&ended.how)) {
    call.stage = Call::Stage::returned;
    call.result = std::move(*returned);
    locks_.note_returned(ended.call);
    // At once if it can be, so that a later input, such as a cancel, finds it done.
    if (!commit_result(ended.call)) put_off(ended.call);
    missing_.clear();
    return;
  }

  locks_.release(ended.call);
  const Call failed = std::exchange(call, {.stage = Call::Stage::stopping});
  if (!ended.still_going) calls_.erase(found);
  if (!failed.rpc) {
    call_of_.erase(failed.execution);
    journal_.change(failed.execution).set_running(false);
  }
  if (auto* const threw = std::get_if<Threw>(&ended.how)) return fail_call(failed, std::move(*threw));
  // A call that is Gone was stopped for a shutdown or a pause. Its execution starts again, and its RPC stays
  // in the inbox.
  const auto* const unreadable = std::get_if<Unreadable>(&ended.how);
  if (unreadable == nullptr) return;
  if (failed.rpc) return answer_rpc(*failed.rpc, {}, unreadable->reason);
  block(failed.execution, unreadable->reason);
}

void FlowMachine::fail_call(const Call& call, Threw threw) {
  if (call.rpc) return answer_rpc(*call.rpc, {}, std::move(threw.failure.message));
  Execution& failed = journal_.change(call.execution);
  const detail::StepDefinition& step = *plan_->step(failed.step());
  failed.set_failures(failed.failures() + 1);
  failed.clear_crashes();
  Failure& failure = threw.failure;
  failure.task = execution_id(failed);
  failure.attempts = failed.failures();
  *failed.mutable_last_failure() = to_stored(failure);
  record("attempt-failed", &failed, failure.message);

  if (threw.admitted && failed.admitted() == 0) failed.set_admitted(to_stored(*threw.admitted));
  const Time counted_from = time_of(std::max(failed.first_attempt(), failed.admitted()));
  const Time last_chance = later(counted_from, method_of(failed).options.total_timeout);
  if (threw.retry && later(now_, *threw.retry) < last_chance)
    return failed.set_not_before(to_stored(later(now_, *threw.retry)));
  if (failed.stage() == Execution::WAIT_FOR && step.proceeds) {
    enter_execute(failed);
    failed.set_wait_for_failed(true);
    *failed.mutable_recovery_error() = to_stored(failure);
  } else if (failed.stage() == Execution::EXECUTE && step.recovery) {
    *journal_.schedule(*step.recovery, failed.input(), failure.task).mutable_recovery_error() =
        to_stored(failure);
    journal_.drop(call.execution);
  } else {
    end(FlowState::failed, std::move(failure));
  }
}

void FlowMachine::apply(Heartbeated& heartbeat) {
  const auto found = calls_.find(heartbeat.call);
  if (found == calls_.end() || found->second.execution == 0) return;
  Execution& alive = journal_.change(found->second.execution);
  // Only progress makes up for crashes: a step may heartbeat each time just before it brings its process
  // down.
  if (heartbeat.value && *heartbeat.value != alive.heartbeat()) alive.clear_crashes();
  if (heartbeat.value) {
    alive.set_heartbeat(std::move(*heartbeat.value));
  } else {
    alive.clear_heartbeat();
  }
  if (heartbeat.stored) effects_.emplace_back(std::move(*heartbeat.stored));
}

}  // namespace weir::flow
