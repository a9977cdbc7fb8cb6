#include "persistence/flow/shard_layout.hpp"

#include <algorithm>

#include "core/flow/keys.hpp"
#include "core/names.hpp"
#include "persistence/placement.hpp"

namespace weir::flow {

ShardLayout::ShardLayout(std::string type, std::size_t shard)
    : type_{std::move(type)}, scope_{"flow-" + std::to_string(shard) + ':' + type_} {}

ShardLayout ShardLayout::of(const std::string& type, const std::string& id) {
  check_name(type, "the flow type's name");
  check_name(id, "the flow's id");
  return {type, store::place(id, shard_count)};
}

messages::Outgoing outgoing(const messages::FlowCall& call) {
  messages::Outgoing entry;
  entry.set_kind(messages::Outgoing::FLOW_CALL);
  entry.set_scope(ShardLayout::of(call.to().type(), call.to().id()).scope());
  entry.set_call(call.SerializeAsString());
  if (call.has_from()) entry.set_sender(call.from().SerializeAsString());
  // No other flow knows a sub-flow's id if its parent made that up.
  entry.set_in_any_order(call.as_child() && (call.kind() == messages::FlowCall::CANCEL ||
                                             call.to().id().starts_with(call.from().run())));
  return entry;
}

store::Score due_score(std::int64_t due) {
  return due == due_at_takeover ? 0 : due / 1000 + (due % 1000 > 0 ? 1 : 0);
}

store::Write ShardLayout::expire_later(std::string record) {
  return store::SetScore{expiring, std::move(record), std::chrono::milliseconds{answer_lifetime}.count(),
                         true};
}

void ShardLayout::add_writes(const std::string& run, FlowUpdate update, std::vector<store::Write>& writes,
                             std::vector<store::Write>& erasures) {
  const auto& [parts_of_run, listed, expiring_parts, before, after, id, new_head, effects] = update;
  for (auto& [part, value] : update.parts) {
    if (value) {
      writes.emplace_back(store::Put{joined(run, part), std::move(*value)});
    } else {
      erasures.emplace_back(store::Erase{joined(run, part)});
    }
  }
  for (const auto& [part, exists] : listed) {
    writes.push_back(exists ? store::Write{store::SetScore{parts(run), part}}
                            : store::RemoveMember{parts(run), part});
  }
  for (const std::string& part : expiring_parts) writes.push_back(expire_later(run + part));
  if (new_head) writes.emplace_back(store::Put{head(id), new_head->SerializeAsString()});
  for (const Effect& effect : effects) {
    const auto* const call = std::get_if<messages::FlowCall>(&effect);
    writes.emplace_back(
        store::Append{outbox, call != nullptr ? outgoing(*call).SerializeAsString()
                                              : std::get<messages::Outgoing>(effect).SerializeAsString()});
  }

  if (before.due != after.due) {
    writes.push_back(after.due == 0 ? store::Write{store::RemoveMember{due, run}}
                                    : store::SetScore{due, run, due_score(after.due)});
  }
  if (before.state != after.state) {
    writes.emplace_back(store::RemoveMember{listing(before.state), run});
    writes.emplace_back(store::SetScore{listing(after.state), run, after.created});
  }
  for (const std::string& index : before.listings) {
    if (std::ranges::find(after.listings, index) == after.listings.end())
      writes.emplace_back(store::RemoveMember{index, run});
  }
  for (const std::string& index : after.listings) {
    if (std::ranges::find(before.listings, index) == before.listings.end())
      writes.emplace_back(store::SetScore{index, run, after.created});
  }
}

}  // namespace weir::flow
