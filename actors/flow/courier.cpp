#include "actors/flow/courier.hpp"

#include <fmt/core.h>

#include "persistence/listing.hpp"

namespace weir::flow {
namespace {

messages::FlowCall refusal_of(const messages::FlowCall& call, const std::string& why) {
  messages::FlowCall report;
  report.set_kind(messages::FlowCall::REFUSED);
  *report.mutable_to() = call.from();
  *report.mutable_from() = call.to();
  report.set_value(why);
  if (!call.as_child()) return report;
  report.set_execution(call.execution());
  report.mutable_outcome()->set_state(messages::FLOW_FAILED);
  *report.mutable_outcome()->mutable_failure() = to_stored(Failure{why});
  return report;
}

}  // namespace

Future<store::Position> deliver_outbox(std::shared_ptr<const ShardTenure> tenure, store::Position after,
                                       std::stop_token stop) {
  constexpr std::size_t page_size = 64;
  const StorePtr& store = tenure->services->store;
  const store::Scope& scope = tenure->layout.scope();
  const std::vector<store::LogEntry> entries =
      co_await store->read(scope, ShardLayout::outbox, after, page_size);
  if (entries.empty()) co_return after;
  // A refusal leaves its mark in this shard and not the receiver's, so that it is not tried a second time.
  std::vector<std::string> own_mark{ShardLayout::mark(scope)};
  const Values marks = co_await store->get(scope, std::move(own_mark));
  const auto mark = store::decode<messages::LogPosition>(marks[0]);
  const store::Position settled{mark.major(), mark.minor()};

  for (const store::LogEntry& entry : entries) {
    if (stop.stop_requested()) break;
    after = entry.position;
    if (entry.position <= settled) continue;
    const auto call = Codec<messages::FlowCall>::decode(entry.value);
    const Postmark postmark{scope, entry.position};
    std::string refusal;
    try {
      const Started started = co_await send_call(store, call, tenure->clock.now(), postmark);
      if (call.kind() == messages::FlowCall::START && !started.is_new) {
        refusal = fmt::format(R"(flow "{}" of type "{}" has been started before)", call.to().id(),
                              call.to().type());
      }
    } catch (const NotFound& error) {
      refusal = error.what();
    } catch (const WrongState& error) {
      refusal = error.what();
    }
    // A sub-flow that has ended needs no cancel.
    if (refusal.empty() || call.kind() == messages::FlowCall::CANCEL) continue;
    co_await send_call(store, refusal_of(call, refusal), tenure->clock.now(), postmark);
  }
  co_return after;
}

}  // namespace weir::flow
