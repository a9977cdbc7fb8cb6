// What TaskWorker does for a resumable source.

#include "actors/pipeline/task_worker.hpp"

namespace weir {

template <class Done>
void TaskWorker::await_ledger(Done done) {
  const auto done_or_stopped = [&] { return done() || control_.stopped(); };
  if (done()) return;
  if (!put_yielder_.yield_until(done_or_stopped))
    control_.wait_until(never, ports_.ledger->waiters(), done_or_stopped);
  if (control_.stopped()) throw_stopped();
}

void TaskWorker::set_pausing(bool pausing) {
  if (std::exchange(pausing_, pausing) != pausing) region_.source_paused(pausing);
}

bool TaskWorker::await_room_for_item(bool wait) {
  const Ledger& ledger = *ports_.ledger;
  if (ledger.on_their_way() >= limits::unfinished_items) {
    set_pausing(true);
    if (!wait) return false;
    // Going on at the first free place would pause again at once, and flush ever smaller batches.
    await_ledger([&] { return ledger.on_their_way() <= limits::unfinished_items / 2; });
  }
  set_pausing(false);
  return true;
}

/// Waits until no item is on its way. False if a loop worker holds some that it has not finished.
bool TaskWorker::await_quiet() {
  Ledger& ledger = *ports_.ledger;
  ledger.seal(std::nullopt);
  set_pausing(true);
  await_ledger([&] { return ledger.on_their_way() == 0; });
  set_pausing(false);
  return ledger.spans_waiting() == 0;
}

bool TaskWorker::try_checkpoint(std::string position) {
  if (control_.stopped()) throw_stopped();
  // Behind a worker that holds its items to the end, checkpoints would pile up. Skipping one is always safe.
  if (ports_.ledger->spans_waiting() > limits::unfinished_items) return false;
  messages::Checkpoint checkpoint;
  checkpoint.set_position(std::move(position));

  // A hooked task may emit as it saves, so each is asked only when all that is upstream of it has settled.
  const std::vector<std::size_t>& hooked = attempt_.plan().hooked;
  const bool exact = hooked.empty() || (await_quiet() && std::ranges::all_of(hooked, [&](std::size_t task) {
                                          return add_hook_state(task, checkpoint) && await_quiet();
                                        }));
  const std::size_t size = checkpoint.ByteSizeLong();
  if (exact && size <= limits::value_size.most) ports_.ledger->seal(std::move(checkpoint));
  for (const std::size_t task : hooked) region_.ports(task).hook.release();
  limits::value_size.check(size, "the checkpoint");
  return exact;
}

/// False if the task has left.
bool TaskWorker::add_hook_state(std::size_t task, messages::Checkpoint& checkpoint) {
  TaskPorts& other = region_.ports(task);
  other.hook.ask();
  other.input->readers().wake_all();
  const auto done = [&] { return other.hook.answered() || other.input->discarding() || control_.stopped(); };
  if (!put_yielder_.yield_until(done)) control_.wait_until(never, other.hook.waiters(), done);
  if (control_.stopped()) throw_stopped();
  if (!other.hook.answered()) return false;
  auto* const saved = checkpoint.add_hooks();
  saved->set_task(attempt_.tenure->plan->graph.tasks[task].name);
  saved->set_state(other.hook.state.value_or(""));
  return true;
}

void TaskWorker::await_unfinished_items() {
  set_pausing(false);
  close_output();
  ports_.ledger->seal(std::nullopt);
  await_ledger([this] { return ports_.ledger->spans_waiting() == 0; });
}

}  // namespace weir
