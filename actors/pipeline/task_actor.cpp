#include "actors/pipeline/task_actor.hpp"

#include <map>

#include <fmt/format.h>

#include "actors/node.hpp"
#include "controllers/pipeline/consulting.hpp"
#include "core/overloaded.hpp"

namespace weir {
namespace task_actor {
namespace {

/// Makes a task's controller when it is first needed, and keeps what it throws from the actor.
class ControllerSlot {
 public:
  explicit ControllerSlot(const TaskControllerFactory& factory) : factory_{factory} {}

  Decided consult(const TaskView& view, const TaskEvent& event) {
    try {
      if (!controller_) controller_ = factory_ ? factory_() : std::make_unique<DefaultTaskController>();
      if (!controller_) throw Error{"the task controller's factory returned null"};
      Decided decided{{controller_->on_event(view, event)}, controller_->heartbeat_interval()};
      check_heartbeat_interval(decided.heartbeat);
      return decided;
    } catch (...) {
      return {{.error = Failure::from(std::current_exception())}};
    }
  }

  void dismiss(const TaskView& view, const Outcome& outcome) {
    if (controller_) consult(view, Ended{outcome});
    controller_.reset();
  }

 private:
  const TaskControllerFactory& factory_;
  std::unique_ptr<TaskController> controller_;
};

class TaskActor final : public Actor<TaskMessage> {
 public:
  TaskActor(Attempt attempt, std::shared_ptr<Region> region, std::optional<StopReason> stop,
            std::function<void(RunInput)> report)
      : attempt_{std::move(attempt)},
        region_{std::move(region)},
        report_{std::move(report)},
        machine_{attempt_.info().name, attempt_.start.attempt, attempt_.start.workers, most_workers()} {
    if (stop) machine_.force_stop(*stop);
  }

  ~TaskActor() override {
    for (const auto& [id, worker] : workers_) worker->control().abandon();
  }

 private:
  enum class Stage { working, dismissing, completing };

  std::size_t most_workers() const {
    const detail::TaskBody& body = attempt_.plan().body;
    const bool one = !body.concurrent || body.kind == detail::TaskKind::resumable_source;
    return one ? 1 : limits::workers.most;
  }

  void start() override {
    report_(AttemptStarted{task()});
    if (!ports_.main.queues.empty()) {
      on_unread_.emplace(ports_.unread.get_token(),
                         self().sender(StopAttempt{task(), StopReason::no_readers, true}));
    }
    advance();
  }

  void receive(Message& message) override {
    std::visit(Overloaded{
                   [this](const StopAttempt& stop) { this->stop(stop); },
                   [this](const AdjustAttempt& adjust) { this->adjust(adjust); },
                   [this](const SuspendAttempt& suspend) { this->suspend(suspend); },
                   [this](WorkerEnd& end) {
                     workers_.erase(end.worker);
                     all_workers_completed_ =
                         all_workers_completed_.value_or(true) && end.state == State::completed;
                     machine_.worker_ended(std::move(end));
                   },
                   [this](Decided& decided) { decide(std::move(decided)); },
                   [](Tick) {},
                   [this](ControllerDismissed) {
                     if (stage_ == Stage::dismissing) complete();
                   },
                   [this](RegionActionsRan& ran) { end(ran.end.state, std::move(ran.end.failure)); },
               },
               message);
    if (stage_ == Stage::working) advance();
  }

  void crashed(std::exception_ptr error) override { end(State::failed, Failure::from(std::move(error))); }

  void stop(const StopAttempt& stop) {
    if (stop.forced) {
      machine_.force_stop(stop.reason);
      if (stop.reason == StopReason::terminated) patience_ends_ = Time::min();
    } else {
      machine_.request_cancel();
    }
    if (stop.reason == StopReason::no_readers) return;
    if (stage_ == Stage::completing) tenure().services->callbacks.raise(actions_stop_);
    if (stage_ != Stage::working && stop.reason == StopReason::terminated)
      end(State::cancelled, std::nullopt);
  }

  void suspend(const SuspendAttempt& suspend) {
    grace_ = suspend.grace;
    suspended_ = true;
    patience_ends_ = std::min(patience_ends_, later(tenure().clock.now(), grace_));
    stop({task(), suspend.reason, true});
    for (const auto& [id, worker] : workers_) worker->control().stop(suspend.reason, grace_);
  }

  void adjust(const AdjustAttempt& adjust) {
    machine_.scale(adjust.workers);
    paused_ = adjust.paused;
    for (const auto& [id, worker] : workers_) worker->control().set_paused(paused_);
  }

  void advance() {
    while (!consulting_ || machine_.concluded()) {
      const Time now = tenure().clock.now();
      std::optional<TaskEvent> event = machine_.next(now);
      if (!event && !machine_.concluded() && now >= heartbeat_due_) event = Heartbeat{};
      if (!event) break;
      consult(std::move(*event));
    }
    std::vector<TaskEffect> effects = machine_.take_effects();
    const auto launches = [](const TaskEffect& effect) {
      return std::holds_alternative<LaunchWorker>(effect);
    };
    const auto launching = std::ranges::count_if(effects, launches);
    launches_alone_ = launching == 1 && workers_.empty();
    if (ports_.input && launching > 0) ports_.input->offer_failed_items_again();
    for (TaskEffect& effect : effects) carry_out(effect);
    const bool patient = consulting_ && tenure().clock.now() < patience_ends_;
    if (machine_.outcome() && !patient) return dismiss_controller();
    Time wake = patient ? patience_ends_ : never;
    if (!consulting_ && !machine_.concluded()) wake = std::min(heartbeat_due_, machine_.next_due());
    tick_ = tenure().clock.at(wake, self().sender(Tick{}));
  }

  /// The default controller is not users' code, so it is called right here.
  void consult(TaskEvent event) {
    if (!attempt_.info().options.controller) return decide(controller_->consult(machine_.view(), event));
    consulting_ = true;
    tenure().services->callbacks.run([tenure = attempt_.tenure, controller = controller_,
                                      view = machine_.view(), event = std::move(event),
                                      self = self()] { self.send(controller->consult(view, event)); });
  }

  void decide(Decided decided) {
    const Time now = tenure().clock.now();
    consulting_ = false;
    // The default controller does nothing on a heartbeat.
    if (attempt_.info().options.controller) heartbeat_due_ = later(now, decided.heartbeat);
    machine_.decide(std::move(decided.decision), now);
  }

  void carry_out(TaskEffect& effect) {
    std::visit(Overloaded{
                   [this](const LaunchWorker& launch) { this->launch(launch.worker); },
                   [this](const HaltWorker& halt) {
                     const auto found = workers_.find(halt.worker);
                     if (found == workers_.end()) return;
                     if (halt.reason == StopReason::scaled_down)
                       return found->second->control().retire(!ports_.input);
                     found->second->control().stop(halt.reason, grace_);
                   },
                   [this](Notice& notice) {
                     if (!tenure().listeners->empty()) report_(std::move(notice));
                   },
               },
               effect);
  }

  void launch(WorkerId id) {
    const auto worker = TaskWorker::make(attempt_, region_, id,
                                         [self = self()](WorkerEnd end) { self.send(std::move(end)); });
    workers_.emplace(id, worker);
    if (paused_) worker->control().set_paused(true);
    const std::shared_ptr<TaskWorker> earlier = launches_alone_ ? nullptr : lone_worker_.lock();
    if (launches_alone_) {
      worker->work_alone();
      lone_worker_ = worker;
    }
    try {
      tenure().node->start_worker(tenure().id, attempt_.info().name,
                                  [worker, earlier, region = region_] { worker->run(earlier); });
    } catch (const std::exception&) {
      worker->fail(Failure::from(std::current_exception()));
    }
  }

  void dismiss_controller() {
    stage_ = Stage::dismissing;
    tick_ = {};
    if (!attempt_.info().options.controller || consulting_) return complete();
    tenure().services->callbacks.run([tenure = attempt_.tenure, controller = controller_,
                                      view = machine_.view(), outcome = *machine_.outcome(), self = self()] {
      controller->dismiss(view, outcome);
      self.send(ControllerDismissed{});
    });
  }

  void complete() {
    const Outcome outcome = *machine_.outcome();
    // Work that ran to its end during a shutdown need not be repeated, unless a controller wanted more of it.
    const bool finished_anyway =
        suspended_ && all_workers_completed_ == true && !attempt_.info().options.controller;
    if (!outcome.completed() && !finished_anyway) return end(outcome.state, joined(outcome.failures));
    if (left_input_unread()) return end(State::failed, early_exit());

    stage_ = Stage::completing;
    std::vector<Region::Action> actions = region_->task_completed();
    if (actions.empty()) return end(State::completed, std::nullopt);
    tenure().services->callbacks.run(
        [actions = std::move(actions), stop = actions_stop_.get_token(), self = self()] {
          RegionActionsRan ran;
          try {
            for (const Region::Action& action : actions) action(stop);
          } catch (const Stopped&) {
            ran.end.state = State::cancelled;
          } catch (...) {
            ran.end = {.state = State::failed, .failure = Failure::from(std::current_exception())};
          }
          self.send(std::move(ran));
        });
  }

  bool left_input_unread() const {
    if (!ports_.input || ports_.input->discarding() || ports_.unread.stop_requested()) return false;
    return !ports_.saw_end || !ports_.input->drained() || ports_.input->holds_failed_items();
  }

  Failure early_exit() const {
    std::vector<std::string> sources;
    for (const std::size_t source : attempt_.info().sources)
      sources.push_back(tenure().plan->graph.tasks[source].name);
    return {fmt::format(R"(early exit: it returned before the end of its input from "{}")",
                        fmt::join(sources, R"(", ")")),
            FailureKind::early_exit};
  }

  /// The first failure, with the messages of later ones that say something else.
  static std::optional<Failure> joined(const std::vector<Failure>& failures) {
    if (failures.empty()) return std::nullopt;
    Failure cause = failures.front();
    for (const Failure& other : failures) {
      if (other.message != failures.front().message) cause.message += "; also: " + other.message;
    }
    return cause;
  }

  void end(State state, std::optional<Failure> failure) {
    const TaskMetrics totals = tenure().board->metrics(task());
    AttemptEnded ended{.task = task(),
                       .state = state,
                       .failure = std::move(failure),
                       .restartable_alone = attempt_.info().per_item && !machine_.dropped_items() &&
                                            stage_ != Stage::completing,
                       .restart_forbidden = region_->restart_forbidden(),
                       .consumed = totals.consumed - earlier_.consumed,
                       .produced = totals.produced - earlier_.produced};
    // Reported first, so that the manager hears of this end before any that it causes.
    report_(std::move(ended));
    if (state == State::completed) {
      ports_.main.close();
      ports_.dead_letters.close();
      if (ports_.input) region_->close_input(task());
    }
    stage_ = Stage::completing;
    quit();
  }

  std::size_t task() const { return attempt_.start.task; }
  const Tenure& tenure() const { return *attempt_.tenure; }

  const Attempt attempt_;
  const std::shared_ptr<Region> region_;
  const std::function<void(RunInput)> report_;
  TaskPorts& ports_ = region_->ports(task());
  const TaskMetrics earlier_ = tenure().board->metrics(task());
  TaskMachine machine_;
  const std::shared_ptr<ControllerSlot> controller_ =
      std::make_shared<ControllerSlot>(attempt_.info().options.controller);
  std::map<WorkerId, std::shared_ptr<TaskWorker>> workers_;
  /// The last worker that started with no other beside it.
  std::weak_ptr<TaskWorker> lone_worker_;
  bool launches_alone_ = false;
  /// Unset until one has ended.
  std::optional<bool> all_workers_completed_;
  std::optional<std::stop_callback<std::function<void()>>> on_unread_;
  std::stop_source actions_stop_;
  Stage stage_ = Stage::working;
  bool paused_ = attempt_.start.paused;
  bool consulting_ = false;
  bool suspended_ = false;
  /// When a controller that has not answered is no longer waited for.
  Time patience_ends_ = never;
  Duration grace_ = forever;
  Time heartbeat_due_ = never;
  Timer tick_;
};

}  // namespace
}  // namespace task_actor

Address<TaskMessage> spawn_task(Attempt attempt, std::shared_ptr<Region> region,
                                std::optional<StopReason> stop, std::function<void(RunInput)> report) {
  ActorSystem& actors = attempt.tenure->node->actors();
  return actors.spawn<task_actor::TaskActor>(std::move(attempt), std::move(region), stop, std::move(report));
}

}  // namespace weir
