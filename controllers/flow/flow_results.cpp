// The part of FlowMachine that commits what handlers return.

#include <algorithm>

#include <fmt/format.h>

#include <weir/limits.hpp>

#include "controllers/flow/flow_machine.hpp"
#include "core/flow/keys.hpp"

namespace weir::flow {
namespace {

std::string in_brief(const Decision& decision) {
  std::string next;
  if (decision.next.size() > 3) next = fmt::format("{} executions", decision.next.size());
  for (std::size_t at = 0; decision.next.size() <= 3 && at < decision.next.size(); ++at)
    next += (at > 0 ? ", " : "") + decision.next[at].step;
  switch (decision.kind) {
    case Decision::Kind::go_on:
      return next.empty() ? "dead end" : "go to " + next;
    case Decision::Kind::complete:
      return "complete";
    case Decision::Kind::complete_now:
      return "complete now";
    case Decision::Kind::complete_if_empty:
      return "complete if empty, else go to " + next;
    case Decision::Kind::fail:
      break;
  }
  return "fail";
}

std::string too_many_executions() {
  return fmt::format("the run would be past the open executions limit of {}", limits::open_executions.most);
}

}  // namespace

void FlowMachine::commit_results() {
  // Committing one frees its locks, which may let an earlier one through.
  for (bool progress = true; std::exchange(progress, false);) {
    const auto try_again = [&](CallId id) {
      const auto found = calls_.find(id);
      if (found == calls_.end() || found->second.stage != Call::Stage::returned) return;
      if (stalled() || !has_room() || !commit_result(id)) return put_off(id);
      progress = true;
    };
    for (const CallId id : std::exchange(put_off_, {})) try_again(id);
    while (const auto id = locks_.unpark_next()) try_again(*id);
  }
}

void FlowMachine::put_off(CallId id) {
  if (!locks_.park(id, calls_.at(id).result->staged)) put_off_.insert(id);
}

bool FlowMachine::commit_result(CallId id) {
  Staged& waiting = calls_.at(id).result->staged;
  if (must_wait(id)) return false;
  for (const auto& [channel, message] : waiting.messages) channels_.state(channel);
  bool all_pending = true;
  for (const auto& [channel, message] : waiting.removals)
    all_pending = channels_.is_pending(channel, message) == true && all_pending;
  if (stalled()) return false;

  const auto outdated = [this](const auto& entry) {
    return entry.second.based_on &&
           entry.second.based_on != journal_.data().version(attribute_part(entry.first));
  };
  if (std::ranges::any_of(waiting.attributes, outdated)) {
    const auto read = std::ranges::find_if(waiting.attributes, [&](const auto& entry) {
      return outdated(entry) && entry.second.updaters.empty();
    });
    if (read != waiting.attributes.end()) {
      resolve_conflict(id, std::string{read->first});
      return true;
    }
    // It holds the attributes while its functions run again, so that it cannot lose a second time.
    locks_.seize(id, waiting);
    invoke(id, std::exchange(calls_.at(id).result, nullptr));
    return true;
  }

  locks_.release(id);
  Call call = std::move(calls_.extract(id).mapped());
  HandlerResult& result = *call.result;
  if (call.rpc) {
    if (!all_pending) {
      answer_rpc(*call.rpc, {}, "a message that it removes is no longer pending");
      return true;
    }
    if (journal_.executions().size() + result.steering.next.size() > limits::open_executions.most) {
      answer_rpc(*call.rpc, {}, too_many_executions());
      return true;
    }
    answer_rpc(*call.rpc, std::move(std::get<Value>(result.reply).bytes), std::nullopt);
    if (only_reads(*call.rpc)) return true;
    record("rpc-applied", nullptr, call.rpc->call.name());
    write(result.staged, nullptr);
    if (!header().ending()) steer(result.steering, {});
    return true;
  }

  call_of_.erase(call.execution);
  messages::Execution& done = journal_.change(call.execution);
  done.set_running(false);
  // The execution stays, with nothing written, so that a retry of the run can take it up.
  const auto* const decision = std::get_if<Decision>(&result.reply);
  if (auto objection = decision != nullptr ? objection_to(*decision) : std::nullopt) {
    end(FlowState::failed, Failure{.message = std::move(*objection), .task = execution_id(done)});
    return true;
  }
  write(result.staged, &done);
  for (auto& [key, value] : result.staged.locals) {
    auto* const local = done.add_locals();
    local->set_key(key);
    local->set_value(std::move(value));
  }
  if (auto* const wait = std::get_if<Wait>(&result.reply)) {
    begin_wait(call.execution, *wait);
  } else {
    follow(std::get<Decision>(result.reply), call.execution);
  }
  return true;
}

void FlowMachine::resolve_conflict(CallId id, const std::string& attribute) {
  locks_.release(id);
  Call call = std::move(calls_.extract(id).mapped());
  if (call.rpc) return rpcs_.push_front({std::move(*call.rpc), true});
  journal_.change(call.execution).set_running(false);
  call_of_.erase(call.execution);
  if (method_of(execution(call.execution)).options.retry.attempts != 1) {
    loners_.insert(call.execution);
    return;
  }
  fail_call(call, {{fmt::format(R"(conflict: another handler changed attribute "{}" meanwhile)",
                                decode_key(attribute).name),
                    FailureKind::conflict}});
}

void FlowMachine::write(Staged& staged, const messages::Execution* execution) {
  for (auto& [key, write] : staged.attributes)
    journal_.set_attribute(key, std::move(write.value), write.indexed);
  for (const auto& [channel, id] : staged.removals) channels_.remove(channel, id);
  for (auto& [channel, message] : staged.messages) publish(channel, std::move(message), execution);
  for (auto& [name, payload] : staged.events) {
    journal_.record({.time = now_,
                     .event = "event",
                     .task = execution != nullptr ? execution_id(*execution) : "",
                     .detail = name,
                     .payload = std::move(payload)});
  }
  for (Effect& effect : staged.outbox) journal_.send(std::move(effect));
}

std::optional<std::string> FlowMachine::objection_to(const Decision& decision) const {
  const bool has_output = decision.kind != Decision::Kind::go_on && decision.kind != Decision::Kind::fail;
  if (has_output && !header().aborting()) {
    const std::string& wanted = plan_->definition().output->name;
    if (decision.output.type->name != wanted)
      return fmt::format("its result is of type {}, not {}", decision.output.type->name, wanted);
    if (outputs_size_ + decision.output.bytes.size() > limits::staged_size.most) {
      return "the run's outputs together are past the staged size limit";
    }
  }
  if (journal_.executions().size() - 1 + decision.next.size() > limits::open_executions.most)
    return too_many_executions();
  return std::nullopt;
}

void FlowMachine::follow(Decision& decision, std::uint64_t number) {
  using Kind = Decision::Kind;
  const std::string id = execution_id(execution(number));
  record("step-completed", &execution(number), in_brief(decision));
  if (decision.kind == Kind::fail)
    return end(FlowState::failed, Failure{.message = std::move(decision.message), .task = id});
  journal_.count_completion(execution(number).step());
  journal_.drop(number);

  if (header().aborting()) {
    steer(decision, id);
    if (decision.kind == Kind::complete_now) close(state_of(header().outcome().state()));
    return;
  }
  if (decision.kind == Kind::complete_if_empty) {
    auto& closing = *journal_.change_header().mutable_closing();
    closing.set_output(std::move(decision.output.bytes));
    closing.set_source(id);
    for (const Key& channel : decision.channels) closing.add_channels(encode_key(channel));
    for (Decision::Next& next : std::exchange(decision.next, {})) {
      auto* const otherwise = closing.add_otherwise();
      otherwise->set_step(next.step);
      otherwise->set_input(std::move(next.input));
    }
  } else if (decision.kind != Kind::go_on) {
    constexpr std::size_t framing = 5;
    outputs_size_ += framing + decision.output.bytes.size();
    journal_.change_header().mutable_outcome()->add_outputs(std::move(decision.output.bytes));
    journal_.change_header().set_completing(true);
  }
  if (decision.kind == Kind::complete_now) return close(FlowState::completed);
  steer(decision, id);
}

void FlowMachine::steer(Decision& decision, const std::string& source) {
  for (const std::string& step : decision.cancelled_steps) {
    for (const std::uint64_t number : journal_.executions_of(step)) {
      record("step-cancelled", &execution(number));
      cancel_execution(number);
    }
  }
  for (Decision::Next& next : decision.next) journal_.schedule(next.step, std::move(next.input), source);
}

}  // namespace weir::flow
