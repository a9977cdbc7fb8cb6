#include "actors/flow/flow_post.hpp"

#include <algorithm>

#include "actors/flow/newsroom.hpp"
#include "actors/receivers.hpp"
#include "persistence/flow/flow_calls.hpp"

namespace weir {
namespace flow {
namespace {

using messages::FlowCall;

Future<void> report_refusal(std::shared_ptr<Services> services, messages::Outgoing refused, std::string why,
                            store::Postmark postmark) {
  const bool to_flow = refused.kind() == messages::Outgoing::FLOW_CALL;
  const FlowCall call = to_flow ? Codec<FlowCall>::decode(refused.call()) : FlowCall{};
  // A sub-flow that has ended needs no cancel.
  if (call.kind() == FlowCall::CANCEL) co_return;
  FlowCall report;
  report.set_kind(FlowCall::REFUSED);
  *report.mutable_to() = Codec<messages::RunRef>::decode(refused.sender());
  *report.mutable_from() = call.to();
  report.set_value(why);
  if (call.as_child()) {
    report.set_execution(call.execution());
    report.mutable_outcome()->set_state(messages::FLOW_FAILED);
    *report.mutable_outcome()->mutable_failure() = to_stored(Failure{why});
  }
  co_await send_posted(services->store, {report}, services->clock->wall(), postmark);
}

}  // namespace

std::shared_ptr<Courier> make_courier(const std::shared_ptr<Services>& services, const ShardLayout& layout) {
  return std::make_shared<Courier>(services, layout.scope(), ShardLayout::outbox,
                                   std::bind_front(report_refusal, services));
}

}  // namespace flow

Future<void> receive_flow_calls(std::shared_ptr<Services> services, std::vector<std::string> calls,
                                store::Postmark postmark) {
  std::vector<messages::FlowCall> decoded(calls.size());
  std::ranges::transform(std::exchange(calls, {}), decoded.begin(), Codec<messages::FlowCall>::decode);
  for (const messages::FlowCall& call : decoded) {
    if (call.kind() == messages::FlowCall::START) services->news->introduce(call.to().type());
  }
  co_await flow::send_posted(services->store, std::move(decoded), services->clock->wall(),
                             std::move(postmark));
}

}  // namespace weir
