#include "actors/pipeline/region.hpp"

#include <algorithm>

namespace weir {
namespace {

std::size_t edges_into(const Plan& plan, std::size_t task) {
  std::size_t edges = 0;
  for (const std::size_t source : plan.graph.tasks[task].sources) {
    edges += std::ranges::binary_search(plan.tasks[source].main_edges, task) ? 1 : 0;
    edges += std::ranges::binary_search(plan.tasks[source].dead_letter_edges, task) ? 1 : 0;
  }
  return edges;
}

}  // namespace

void Output::close() {
  if (closed.exchange(true)) return;
  for (InputQueue* const queue : queues) {
    queue->close_edge();
    queue->writers().wake_all();
  }
}

void HookExchange::restore(const CheckpointHook& hook) {
  const std::lock_guard lock{restoring_};
  if (!restored_) hook.restore(state);
  restored_ = true;
}

void HookExchange::ask() { asked_ = true; }

void HookExchange::release() {
  asked_ = false;
  answered_ = false;
  waiters_.wake_all();
}

void HookExchange::answer(const CheckpointHook& hook) {
  if (!asked_ || !asked_.exchange(false)) return;
  state = hook.save();
  answered_ = true;
  waiters_.wake_all();
}

std::shared_ptr<Region> Region::open(const Tenure& tenure, OpenRegion setup) {
  return {new Region{tenure, std::move(setup)}, [pool = tenure.services->callbacks](Region* region) {
            if (region->ports_.size() == 1 && region->completion_actions_.empty()) return delete region;
            pool.run([region] { delete region; });
          }};
}

Region::~Region() {
  for (auto& [task, ports] : ports_) {
    if (ports.ledger) ports.ledger->abandon();
  }
}

Region::Region(const Tenure& tenure, OpenRegion setup)
    : plan_{tenure.plan},
      inputs_fingerprint_{std::move(setup.inputs_fingerprint)},
      tasks_left_{plan_->graph.regions[setup.region].tasks.size()} {
  const std::vector<std::size_t>& tasks = plan_->graph.regions[setup.region].tasks;
  for (const std::size_t task : tasks) {
    const TaskPlan& own = plan_->tasks[task];
    TaskPorts& made = ports_[task];
    if (own.body.input == nullptr) continue;
    const TaskOptions& options = plan_->graph.tasks[task].options;
    const auto most_workers =
        static_cast<std::size_t>(std::max(options.workers, options.autoscale.max_workers));
    if (options.ordered) made.turn_waiters = std::vector<WaitList>(most_workers);
    auto ring = own.body.input->make_ring(static_cast<std::size_t>(options.capacity));
    made.input = std::make_shared<InputQueue>(std::move(ring), edges_into(*plan_, task), own.tracked);
    tenure.board->set_queue(task, made.input);
    if (own.body.kind == detail::TaskKind::batch) batch_inputs_.push_back(made.input.get());
  }
  for (const std::size_t task : tasks) {
    connect(task);
    if (plan_->tasks[task].body.kind != detail::TaskKind::resumable_source) continue;
    const auto checkpoint = setup.checkpoints.find(task);
    resume_source(tenure, task, checkpoint == setup.checkpoints.end() ? nullptr : &checkpoint->second);
  }
}

void Region::connect(std::size_t task) {
  const TaskPlan& own = plan_->tasks[task];
  TaskPorts& from = ports(task);
  for (const std::size_t subscriber : own.main_edges)
    from.main.queues.push_back(ports(subscriber).input.get());
  for (const std::size_t subscriber : own.dead_letter_edges)
    from.dead_letters.queues.push_back(ports(subscriber).input.get());
  from.readers = own.main_edges.size();
  from.private_edge = own.main_edges.size() == 1 && !plan_->tasks[own.main_edges.front()].tracked &&
                      plan_->graph.tasks[own.main_edges.front()].sources.size() == 1 &&
                      own.dead_letter_edges.empty();
}

void Region::resume_source(const Tenure& tenure, std::size_t source, const messages::Checkpoint* checkpoint) {
  ports(source).ledger =
      std::make_shared<Ledger>([progress = tenure.progress, source](messages::Checkpoint safe) {
        progress->checkpoint(source, std::move(safe));
      });
  for (const std::size_t hooked : plan_->tasks[source].hooked) ports(hooked).ledger = ports(source).ledger;
  if (checkpoint == nullptr) return;

  std::map<std::size_t, std::string> states;
  for (const std::size_t hooked : plan_->tasks[source].hooked) {
    const auto saved = std::ranges::find(checkpoint->hooks(), plan_->graph.tasks[hooked].name,
                                         &messages::Checkpoint::Hook::task);
    // A task that has gained its hook since has no state for the items before the checkpoint.
    if (saved == checkpoint->hooks().end()) return;
    states[hooked] = saved->state();
  }
  ports(source).resume_position = checkpoint->position();
  for (auto& [hooked, state] : states) ports(hooked).hook.state = std::move(state);
}

void Region::close_input(std::size_t task) {
  if (!ports(task).input->discard()) return;
  ports(task).hook.waiters().wake_all();
  for (const std::size_t source : plan_->graph.tasks[task].sources) {
    const bool is_main = std::ranges::binary_search(plan_->tasks[source].main_edges, task);
    // One that closed its own output expects to lose its readers, and may have more to do.
    TaskPorts& from = ports(source);
    if (is_main && --from.readers == 0 && !from.main.closed) from.unread.request_stop();
  }
}

void Region::source_paused(bool paused) {
  paused_sources_ += paused ? 1 : -1;
  if (!paused) return;
  for (InputQueue* const queue : batch_inputs_) queue->readers().wake_all();
}

void Region::on_completed(Action action) {
  const std::lock_guard lock{mutex_};
  completion_actions_.push_back(std::move(action));
}

std::vector<Region::Action> Region::task_completed() {
  const std::lock_guard lock{mutex_};
  if (--tasks_left_ > 0) return {};
  return std::exchange(completion_actions_, {});
}

void Region::forbid_restart(std::string reason) {
  const std::lock_guard lock{mutex_};
  restart_forbidden_ = reason.empty() ? "a task forbade it" : std::move(reason);
}

std::string Region::restart_forbidden() const {
  const std::lock_guard lock{mutex_};
  return restart_forbidden_;
}

}  // namespace weir
