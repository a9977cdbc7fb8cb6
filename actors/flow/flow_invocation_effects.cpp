// What a FlowInvocation sets going: effects on other work, and the steps and waits that follow it.

#include <algorithm>

#include <fmt/core.h>

#include "actors/flow/flow_invocation.hpp"
#include "core/flow/keys.hpp"
#include "core/trace_headers.hpp"

namespace weir::flow {

messages::FlowCall& FlowInvocation::stage_call(messages::FlowCall::Kind kind, const std::string& type,
                                               const std::string& id) {
  ShardLayout::of(type, id);
  auto& call = std::get<messages::FlowCall>(staged_.outbox.emplace_back());
  call.set_kind(kind);
  call.mutable_to()->set_type(type);
  call.mutable_to()->set_id(id);
  return call;
}

void FlowInvocation::start_flow(const std::string& type, const std::string& id, std::string input) {
  const Lock lock = enter_to_stage(input.size(), "the input of a flow",
                                   type.size() + id.size() + request_.info.flow_id.size());
  messages::FlowCall& start = stage_call(messages::FlowCall::START, type, id);
  start.set_value(std::move(input));
  set_current_trace(start);
}

void FlowInvocation::publish_to(const std::string& type, const std::string& id, const Key& channel,
                                std::string message) {
  std::string key = encode_key(channel);
  const Lock lock = enter_to_stage(message.size(), "a message to channel " + channel.name,
                                   key.size() + type.size() + id.size() + request_.info.flow_id.size());
  messages::KeyValue& staged = *stage_call(messages::FlowCall::PUBLISH, type, id).add_messages();
  staged.set_key(std::move(key));
  staged.set_value(std::move(message));
}

void FlowInvocation::post(std::string outgoing) {
  // Its value has been checked against its receiver's limits.
  const Lock lock = enter_to_stage(0, "an effect", outgoing.size() + request_.info.flow_id.size());
  staged_.outbox.emplace_back(Codec<messages::Outgoing>::decode(outgoing));
}

void FlowInvocation::steer(const Decision& decision) {
  const Lock lock = enter_to_stage(0, "a step");
  if (request_.rpc == nullptr) throw PermanentError{"a step starts and cancels others through its decision"};
  check_decision(decision);
  std::ranges::copy(decision.next, std::back_inserter(steering_.next));
  std::ranges::copy(decision.cancelled_steps, std::back_inserter(steering_.cancelled_steps));
}

void FlowInvocation::check_decision(const Decision& decision) {
  for (const Decision::Next& next : decision.next) {
    if (tenure().plan().step(next.step) == nullptr)
      throw PermanentError{fmt::format(R"(the flow has no step "{}")", next.step)};
    enter_to_stage(next.input.size(), "the input of step " + next.step, next.step.size());
  }
  for (const Key& channel : decision.channels) encode_key(channel);
  enter_to_stage(decision.output.bytes.size(), "the output");
}

void FlowInvocation::check_wait(const Wait& wait) {
  for (const std::vector<Condition>& group : wait.groups) {
    for (const Condition& condition : group) {
      const auto* const sub_flow = std::get_if<SubFlowCondition>(&condition);
      enter_to_stage(sub_flow != nullptr ? sub_flow->input.size() : 0, "the input of a sub-flow");
      if (sub_flow != nullptr)
        ShardLayout::of(sub_flow->type,
                        sub_flow->options.id.empty() ? request_.info.run_id : sub_flow->options.id);
      const auto* const messages = std::get_if<ChannelCondition>(&condition);
      if (messages == nullptr) continue;
      encode_key(messages->channel);
      if (messages->least > messages->most)
        throw PermanentError{"a wait asks for more messages than it may take"};
      tenure().type->note(FlowPart::Kind::channel, messages->channel.name, *messages->type);
    }
  }
}

Returned FlowInvocation::finish(detail::Reply reply) {
  const Lock lock = enter();
  if (const auto* const decision = std::get_if<Decision>(&reply)) check_decision(*decision);
  if (const auto* const wait = std::get_if<Wait>(&reply)) check_wait(*wait);
  if (const auto* const response = std::get_if<Value>(&reply))
    limits::value_size.check(response->bytes.size(), "the response");
  end();
  return std::make_shared<HandlerResult>(
      HandlerResult{std::move(reply), std::move(staged_), std::move(steering_)});
}

}  // namespace weir::flow
