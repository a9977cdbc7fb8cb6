// What TaskWorker does for a resumable source.

#include "actors/pipeline/task_worker.hpp"

namespace weir {

template <class Done>
void TaskWorker::pause_until(Done done) {
  if (done()) return;
  region_.source_paused(true);
  const auto done_or_stopped = [&] { return done() || control_.stopped(); };
  if (!put_yielder_.yield_until(done_or_stopped))
    control_.wait_until(never, ports_.ledger->waiters(), done_or_stopped);
  region_.source_paused(false);
  if (control_.stopped()) throw_stopped();
}

Claim TaskWorker::admit_item() {
  pause_until([this] { return ports_.ledger->on_their_way() < limits::unfinished_items; });
  return ports_.ledger->admit();
}

void TaskWorker::checkpoint(std::string position) {
  if (control_.stopped()) throw_stopped();
  messages::Checkpoint checkpoint;
  checkpoint.set_position(std::move(position));
  // Behind a worker that holds its items to the end, checkpoints would pile up. Skipping one is always safe.
  if (ports_.ledger->spans_waiting() > limits::unfinished_items) return;

  std::optional<messages::Checkpoint> whole = with_hook_states(std::move(checkpoint));
  if (!whole) return;
  limits::value_size.check(whole->ByteSizeLong(), "the checkpoint");
  ports_.ledger->seal(std::move(whole));
}

std::optional<messages::Checkpoint> TaskWorker::with_hook_states(messages::Checkpoint checkpoint) {
  const std::vector<std::size_t>& hooked = attempt_.plan().hooked;
  if (hooked.empty()) return checkpoint;

  Ledger& ledger = *ports_.ledger;
  ledger.seal(std::nullopt);
  pause_until([&] { return ledger.on_their_way() == 0; });
  // A loop worker holds items that it has not finished, so the hooks may not have seen all that came before.
  if (ledger.spans_waiting() > 0) return std::nullopt;

  for (const std::size_t task : hooked) {
    TaskPorts& other = region_.ports(task);
    const auto gone = [&] { return other.input->discarding() || other.input->drained(); };
    other.hook.ask();
    other.input->readers().wake_all();
    const auto done = [&] { return other.hook.answered() || gone() || control_.stopped(); };
    if (!put_yielder_.yield_until(done)) control_.wait_until(never, other.hook.waiters(), done);
    if (control_.stopped()) throw_stopped();
    if (!other.hook.answered()) return std::nullopt;
    auto* const saved = checkpoint.add_hooks();
    saved->set_task(attempt_.tenure->plan->graph.tasks[task].name);
    saved->set_state(other.hook.state.value_or(""));
  }
  return checkpoint;
}

void TaskWorker::await_unfinished_items() {
  close_output();
  ports_.ledger->seal(std::nullopt);
  pause_until([this] { return ports_.ledger->spans_waiting() == 0; });
}

}  // namespace weir
