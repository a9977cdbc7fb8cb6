#include "actors/flow/roster.hpp"

namespace weir::flow {

Roster::Roster(std::shared_ptr<const ShardTenure> tenure, std::function<void(Flush)> flush,
               std::function<void(messages::FlowCall)> start)
    : tenure_{std::move(tenure)},
      flush_{std::move(flush)},
      desk_{std::make_shared<FrontDesk>(tenure_->services, std::move(start))} {
  tenure_->services->desks->add(tenure_->layout.scope(), desk_);
}

Roster::~Roster() {
  // In this order, so that no call can pass a start that is still at the desk.
  desk_->close();
  tenure_->services->desks->remove(tenure_->layout.scope(), *desk_);
  for (const auto& [run, active] : runs_) {
    active.actor.send(SuspendFlow{{}, true});
    if (active.end) active.end->set_value();
  }
}

void Roster::wake(const std::string& run) {
  if (!broken_.contains(run)) tell(run, Wake{}, std::nullopt);
}

void Roster::deliver(Delivery delivery, bool unseen, ShardWriter& writer) {
  const std::string run = delivery.call.to().run();
  const std::uint64_t receipt = delivery.receipt;
  const auto broken = broken_.find(run);
  if (broken == broken_.end()) {
    auto header = unseen ? std::optional{first_header(delivery.call)} : std::nullopt;
    tell(run, std::move(delivery), std::move(header)).receipts.insert(receipt);
  } else if (delivery.call.kind() == messages::FlowCall::TERMINATE) {
    write_off(delivery, writer);
  } else if (broken->second.empty()) {
    broken->second.insert(receipt);
  } else {
    // The oldest keeps them all, and more would in the end stop the shard from taking calls.
    writer.return_receipt(receipt);
  }
}

void Roster::write_off(const Delivery& terminate, ShardWriter& writer) {
  const messages::RunRef& run = terminate.call.to();
  const std::int64_t now = to_stored(tenure_->clock.now());
  messages::FlowHeader header;
  header.set_id(run.id());
  header.set_state(messages::FLOW_TERMINATED);
  header.mutable_outcome()->set_state(messages::FLOW_TERMINATED);
  header.set_created(now);
  header.set_ended(now);
  header.set_due(to_stored(later(time_of(now), tenure_->plan().options().retention)));
  header.set_begun(true);
  header.set_inbox_major(terminate.major);
  header.set_inbox_minor(terminate.minor);

  const std::set<std::uint64_t> receipts = std::move(broken_.extract(run.run()).mapped());
  Flush flush{.run = run.run(),
              .update = {.parts = {{"", header.SerializeAsString()}},
                         .after = placement_of(header),
                         .flow_id = run.id()},
              .receipts = {receipts.begin(), receipts.end()}};
  flush.receipts.push_back(terminate.receipt);
  flush.update.head.emplace().set_run(run.run());
  flush.update.head->set_state(messages::FLOW_TERMINATED);
  for (const FlowState state : {FlowState::paused, FlowState::idle, FlowState::blocked})
    writer.add(store::RemoveMember{ShardLayout::listing(state), run.run()});
  writer.add(std::move(flush));
}

Roster::Active& Roster::tell(const std::string& run, FlowMessage message,
                             std::optional<messages::FlowHeader> header) {
  const auto [entry, added] = runs_.try_emplace(run);
  Active& active = entry->second;
  if (added) {
    active.actor = spawn_flow(tenure_, run, std::move(header), flush_);
    if (runs_.size() > limits::active_flows) active.actor.send(Defer{});
  }
  ++active.told;
  active.actor.send(std::move(message));
  return active;
}

void Roster::start(messages::FlowCall call) {
  if (suspended_ || runs_.size() >= limits::active_flows) return desk_->decline(call.to().id());
  const auto entry = runs_.try_emplace(call.to().run()).first;
  Active& active = entry->second;
  active = {.actor = spawn_flow(tenure_, entry->first, first_header(call), flush_),
            .told = 1,
            .receipts = {},
            .id = call.to().id(),
            .is_new = true,
            .opening = {},
            .end = {}};
  add_opening(call, active.opening);
  active.actor.send(Delivery{std::move(call)});
}

void Roster::suspend(StopHandler stop) {
  // A drain must not soften a stop that is under way.
  if (std::exchange(suspended_, true) && stop.reason == StopReason::none) return;
  for (const auto& [run, active] : runs_) active.actor.send(SuspendFlow{stop});
}

void Roster::pass_on(Flush flush, ShardWriter& writer) {
  Active& active = runs_.at(flush.run);
  for (const std::uint64_t receipt : flush.receipts) active.receipts.erase(receipt);
  if (flush.outcome && !active.id.empty()) {
    active.end = desk_->forget(active.is_new ? active.id : std::exchange(active.id, {}));
  } else if (flush.closes) {
    let_go(active);
  }
  if (active.is_new) return writer.add_new(std::move(flush), std::move(active.opening));
  writer.add(std::move(flush));
}

void Roster::committed(ShardWriter::Entry entry) {
  const auto found = runs_.find(entry.run);
  if (found == runs_.end()) return;
  Active& active = found->second;
  const bool leaves = entry.idle_after == active.told;
  active.actor.send(Committed{leaves, runs_.size() <= limits::active_flows});
  if (std::exchange(active.is_new, false)) desk_->accept(active.id);
  if (entry.outcome) {
    active.id.clear();
    if (active.end) std::exchange(active.end, std::nullopt)->set_value(std::move(entry.outcome));
  }
  if (!leaves) return;
  let_go(active);
  runs_.erase(found);
}

void Roster::turn_down(const std::string& run) {
  const auto found = runs_.find(run);
  if (found == runs_.end()) return;
  Active& active = found->second;
  active.actor.send(Committed{true});
  desk_->decline(std::exchange(active.id, {}));
  let_go(active);
  runs_.erase(found);
}

void Roster::set_aside(const std::string& run) {
  const auto found = runs_.find(run);
  if (found == runs_.end()) return;
  Active& active = found->second;
  if (active.is_new) return turn_down(run);
  broken_[run] = std::move(active.receipts);
  let_go(active);
  runs_.erase(run);
}

void Roster::let_go(Active& active) {
  if (!active.id.empty()) active.end = desk_->forget(std::exchange(active.id, {}));
  if (active.end) std::exchange(active.end, std::nullopt)->set_value();
}

}  // namespace weir::flow
