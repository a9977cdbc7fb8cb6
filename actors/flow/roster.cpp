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
  const bool terminates = delivery.call.kind() == messages::FlowCall::TERMINATE;
  const auto broken = broken_.find(run);
  if (broken == broken_.end() || runs_.contains(run)) {
    auto header = unseen ? std::optional{first_header(delivery.call)} : std::nullopt;
    auto copy = terminates ? std::make_unique<Delivery>(delivery) : nullptr;
    Active& active = tell(run, std::move(delivery), std::move(header));
    active.receipts.insert(receipt);
    if (copy) active.terminate = std::move(copy);
  } else if (terminates) {
    write_off(std::move(delivery));
  } else if (broken->second.empty()) {
    broken->second.insert(receipt);
    writer.shelve(receipt);
  } else {
    // The oldest keeps them all, and more would in the end stop the shard from taking calls.
    writer.return_receipt(receipt);
  }
}

void Roster::write_off(Delivery terminate) {
  const messages::RunRef to = terminate.call.to();
  Active& active = runs_[to.run()];
  active.actor = spawn_salvager(tenure_, to.run(), to.id(), flush_);
  active.receipts.insert(terminate.receipt);
  tell(to.run(), std::move(terminate), std::nullopt);
}

void Roster::take_back(Flush& flush, ShardWriter& writer) {
  flush.receipts.append_range(broken_.extract(flush.run).mapped());
  // What was salvaged does not tell under which state the run is listed.
  for (const FlowState state : {FlowState::paused, FlowState::idle, FlowState::blocked, FlowState::failed}) {
    if (state != flush.update.after.state)
      writer.add(store::RemoveMember{ShardLayout::listing(state), flush.run});
  }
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
            .end = {},
            .terminate = nullptr};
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
  if (broken_.contains(flush.run)) take_back(flush, writer);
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

void Roster::set_aside(const std::string& run, ShardWriter& writer) {
  const auto found = runs_.find(run);
  if (found == runs_.end()) return;
  Active& active = found->second;
  if (active.is_new) return turn_down(run);
  const auto [broken, is_first_failure] = broken_.try_emplace(run);
  const std::unique_ptr<Delivery> terminate = std::move(active.terminate);
  // A run may be found to be damaged only by the call that terminates it, or with that behind others.
  const bool is_to_end =
      is_first_failure && !suspended_ && terminate && active.receipts.erase(terminate->receipt) > 0;
  for (const std::uint64_t receipt : active.receipts) writer.shelve(receipt);
  broken->second.merge(active.receipts);
  let_go(active);
  runs_.erase(run);
  if (is_to_end) write_off(std::move(*terminate));
}

void Roster::let_go(Active& active) {
  if (!active.id.empty()) active.end = desk_->forget(std::exchange(active.id, {}));
  if (active.end) std::exchange(active.end, std::nullopt)->set_value();
}

}  // namespace weir::flow
