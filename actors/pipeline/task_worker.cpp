#include "actors/pipeline/task_worker.hpp"

#include "actors/handler_span.hpp"

namespace weir {

using detail::TaskKind;

std::shared_ptr<TaskWorker> TaskWorker::make(Attempt attempt, const std::shared_ptr<Region>& region,
                                             WorkerId id, std::function<void(WorkerEnd)> on_end) {
  std::shared_ptr<TaskWorker> worker{new TaskWorker{std::move(attempt), region, id, std::move(on_end)}};
  worker->control_.set_owner(worker);
  worker->attempt_.tenure->board->worker_started(worker->attempt_.start.task, *worker);
  return worker;
}

TaskWorker::TaskWorker(Attempt attempt, const std::shared_ptr<Region>& region, WorkerId id,
                       std::function<void(WorkerEnd)> on_end)
    : attempt_{std::move(attempt)},
      id_{id},
      on_end_{std::move(on_end)},
      weak_region_{region},
      region_{*region},
      ports_{region->ports(attempt_.start.task)},
      control_{
          attempt_.tenure, attempt_.info().options.stop_timeout, needs_engine_,
          [this] {
            report({id_, State::failed,
                    Failure{"stop timeout: a worker went on after it was asked to stop, and was abandoned",
                            FailureKind::stop_timeout},
                    true});
          }},
      attempt_number_{kind() == TaskKind::per_item ? 1 : attempt_.start.attempt} {}

void TaskWorker::work_alone() {
  const TaskOptions& options = attempt_.info().options;
  alone_for_good_ =
      !attempt_.tenure->plan->controller && !options.controller && options.autoscale.max_workers == 0;
  if (options.ordered || !(alone_for_good_ || has_process_barrier())) return;
  const bool guarded_calls = kind() == TaskKind::per_item && (attempt_.gate || options.timeout != forever ||
                                                              !ports_.dead_letters.queues.empty());
  if (ports_.input && !attempt_.plan().tracked && !guarded_calls) direct_input_ = &ports_.input->ring();
  if (ports_.private_edge && !ports_.main.closed) direct_output_ = &ports_.main.queues.front()->ring();
}

void TaskWorker::share_rings() {
  const std::lock_guard lock{sharing_};
  if (shared_ || (direct_input_ == nullptr && direct_output_ == nullptr)) return;
  control_.insist();
  process_barrier();
  while (taking_ || putting_) std::this_thread::yield();
  shared_ = true;
}

void TaskWorker::run(const std::shared_ptr<TaskWorker>& earlier) {
  WorkerEnd end{id_};
  bool finished_its_items = false;
  const Tenure& tenure = *attempt_.tenure;
  HandlerSpan span{*tenure.node,
                   {HandlerCall::Kind::pipeline, tenure.plan->graph.name, attempt_.info().name, tenure.id,
                    attempt_.start.attempt, tenure.trace}};
  try {
    const TraceScope scope{span.trace()};
    if (control_.stopped()) throw Stopped{};
    if (earlier) earlier->share_rings();
    if (const CheckpointHook& hook = attempt_.info().options.hook; hook.restore) ports_.hook.restore(hook);
    attempt_.plan().body.run(*this);
    if (control_.may_have_quit_early()) throw Stopped{};
    if (kind() == TaskKind::resumable_source) await_unfinished_items();
    finished_its_items = true;
    if (control_.retiring()) end.state = State::cancelled;
  } catch (const Stopped&) {
    finished_its_items = control_.stop_reason() == StopReason::no_readers;
    if (finished_its_items) for_each_claim([](const Claim& claim) { claim.fork().skip(); });
    end.state = finished_its_items ? State::completed : State::cancelled;
  } catch (ItemFailed& failed) {
    end = {id_, State::failed, std::move(failed.failure)};
  } catch (...) {
    end = {id_, State::failed, Failure::from(std::current_exception())};
  }
  span.end(end.failure);

  if (finished_its_items && !control_.abandoned()) {
    finish_items();
  } else {
    end.dropped_items = dropped_items();
    if (end.failure) for_each_claim([&](const Claim& claim) { claim.blame(*end.failure); });
    claims_.clear();
    backlog_ = {};
  }
  control_.end();
  report(std::move(end));
}

bool TaskWorker::dropped_items() const {
  // A source's replacement would emit again what this one has, and a hook's state may be half changed.
  if (!ports_.input) return produced_.value() > 0 && !control_.retiring();
  return consumed_.value() != finished_through_ || attempt_.info().options.hook.save;
}

void TaskWorker::report(WorkerEnd end) {
  if (reported_.exchange(true)) return;
  attempt_.tenure->board->worker_ended(attempt_.start.task, *this, end.state);
  on_end_(std::move(end));
}

void TaskWorker::throw_stopped() {
  control_.tell_handler();
  throw Stopped{};
}

void TaskWorker::add_figures(TaskMetrics& metrics) const {
  metrics.consumed += consumed_.value();
  metrics.produced += produced_.value();
  metrics.waits += waits_.value();
  metrics.stalls += stalls_.value();
  metrics.held_by_policy = metrics.held_by_policy || held_by_policy_;
}

}  // namespace weir
