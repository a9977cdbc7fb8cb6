// TaskWorker's takes and puts, where typed code cannot use a ring directly.

#include <algorithm>

#include <fmt/core.h>

#include "actors/pipeline/task_worker.hpp"

namespace weir {

using detail::Port;
using detail::TaskKind;

TakeStatus TaskWorker::take(void* slot, Duration limit, const std::stop_token& give_up) {
  InputQueue& queue = *ports_.input;
  if (attempt_.plan().tracked) let_go_of_last_item();
  std::optional<TakeStatus> status = try_take(slot);
  if (status) return *status;

  if (!control_.paused()) waits_.raise();
  const auto done = [&] { return (status = try_take(slot)).has_value() || give_up.stop_requested(); };
  if (!(limit > Duration::zero())) return TakeStatus::nothing_yet;
  if (take_yielder_.yield_until(done)) return status.value_or(TakeStatus::nothing_yet);
  const std::stop_callback wake{give_up, [this] { control_.signal().raise(); }};
  control_.wait_until(limit == forever ? never : later(now(), limit), queue.readers(), done);
  // A wake-up for an item that is still there may have been spent on this worker.
  if (queue.depth() > 0) queue.readers().wake_one();
  return status.value_or(TakeStatus::nothing_yet);
}

std::optional<TakeStatus> TaskWorker::try_take(void* slot) {
  if (control_.stopped()) {
    control_.tell_handler();
    return TakeStatus::stopped;
  }
  InputQueue& queue = *ports_.input;
  if (control_.retiring() || queue.discarding()) return TakeStatus::end_of_stream;
  ports_.hook.answer(attempt_.info().options.hook);
  if (control_.paused()) return std::nullopt;

  if (Receipt receipt; queue.pop(slot, receipt)) {
    consumed_.raise();
    turn_ = receipt.turn;
    if (!receipt.claim) return TakeStatus::item;
    const std::lock_guard lock{claims_lock_};
    claims_.push_back(std::move(receipt.claim));
    return TakeStatus::item;
  }
  if (queue.drained()) {
    ports_.saw_end = true;
    return TakeStatus::end_of_stream;
  }
  const bool should_flush =
      kind() == TaskKind::batch && region_.flushing() && consumed_.value() != finished_through_;
  return should_flush ? std::optional{TakeStatus::nothing_yet} : std::nullopt;
}

void TaskWorker::let_go_of_last_item() {
  if (kind() != TaskKind::loop) return;
  const std::lock_guard lock{claims_lock_};
  for (Claim& claim : claims_) {
    // What the worker made of the item is in the state that its hook saves.
    if (attempt_.info().options.hook.save) claim.finish();
    backlog_.absorb(std::move(claim));
  }
  claims_.clear();
}

void TaskWorker::for_each_claim(const std::function<void(const Claim&)>& visit) {
  const std::lock_guard lock{claims_lock_};
  for (const Claim& claim : claims_) visit(claim);
  visit(backlog_.watched());
}

Claim TaskWorker::hand_over_claim() {
  const std::lock_guard lock{claims_lock_};
  Claim claim = claims_.empty() ? Claim{} : std::move(claims_.back());
  claims_.clear();
  return claim;
}

void TaskWorker::finish_items() {
  finished_through_ = consumed_.value();
  if (!attempt_.plan().tracked) return;
  const std::lock_guard lock{claims_lock_};
  backlog_.finish();
  for (Claim& claim : claims_) claim.finish();
  claims_.clear();
}

void TaskWorker::close_input() {
  if (!ports_.input) return;
  control_.insist();
  region_.close_input(attempt_.start.task);
}

void TaskWorker::close_output() {
  control_.insist();
  ports_.main.close();
}

bool TaskWorker::may_put() const {
  if (!control_.stopped()) return true;
  // The whole result of a call is worth delivering while there is room, as the item then need not be
  // repeated.
  return kind() == TaskKind::per_item && !control_.may_have_quit_early() && !control_.abandoned();
}

bool TaskWorker::put(Port port, void* item, bool wait) {
  const Output& output = port == Port::main ? ports_.main : ports_.dead_letters;
  if (!await_leave_to_put(output, wait)) return false;

  Claim claim = claim_for_output();
  bool delivered = wait || output.closed || std::ranges::all_of(output.queues, &InputQueue::has_room);
  if (!delivered) stalls_.raise();
  // Once the first subscriber has the item, the others must get it too.
  for (auto queue = output.queues.begin(); delivered && queue != output.queues.end(); ++queue) {
    delivered = deliver(**queue, output, item, claim, wait || queue != output.queues.begin());
  }
  claim.finish();
  if (!delivered) return false;
  if (port == Port::main) produced_.raise();
  if (!ports_.input && control_.retiring()) throw_stopped();
  return true;
}

void TaskWorker::put_watched(void* item, std::shared_ptr<ItemWatcher> watcher) {
  watcher_ = std::move(watcher);
  try {
    put(Port::main, item, true);
  } catch (...) {
    watcher_ = nullptr;
    throw;
  }
}

bool TaskWorker::await_leave_to_put(const Output& output, bool wait) {
  const auto may_go = [&] {
    const bool held = ports_.input ? ports_.hook.answered() : control_.paused();
    return !held || control_.stopped() || output.closed;
  };
  if (!may_go()) {
    if (!wait) return false;
    control_.wait_until(never, ports_.hook.waiters(), may_go);
  }
  if (!may_put()) throw_stopped();
  return kind() != TaskKind::resumable_source || await_room_for_item(wait);
}

bool TaskWorker::deliver(InputQueue& queue, const Output& output, void* item, const Claim& claim, bool wait) {
  using Push = InputQueue::Push;
  const bool copy = &queue != output.queues.back();
  Push result = queue.push(item, copy, claim, output.closed);
  if (result == Push::full) {
    stalls_.raise();
    if (!wait) return false;
    const auto done = [&] {
      return control_.stopped() || (result = queue.push(item, copy, claim, output.closed)) != Push::full;
    };
    if (!put_yielder_.yield_until(done)) control_.wait_until(never, queue.writers(), done);
    // A wake-up for room that is still there may have been spent on this worker.
    if (queue.has_room()) queue.writers().wake_one();
  }
  if (result == Push::full) throw_stopped();
  if (result == Push::accepted) return true;
  throw OutputClosed{fmt::format(R"(the output of task "{}" is closed)", attempt_.info().name)};
}

Claim TaskWorker::claim_for_output() {
  // What a loop with a hook emits comes from its state, so it is a new item to the source's ledger.
  if (ports_.ledger && kind() != TaskKind::per_item && kind() != TaskKind::batch)
    return ports_.ledger->admit(std::move(watcher_));
  if (!attempt_.plan().tracked) return {};
  const std::lock_guard lock{claims_lock_};
  if (kind() == TaskKind::per_item) return claims_.empty() ? Claim{} : claims_.front().fork();
  std::vector<Claim> parts;
  parts.reserve(claims_.size());
  for (const Claim& claim : claims_) parts.push_back(claim.fork());
  backlog_.derive(parts);
  return Claim::join(std::move(parts));
}

}  // namespace weir
