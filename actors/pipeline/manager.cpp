#include "actors/pipeline/manager.hpp"

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/pipeline/remote/deployment.hpp"
#include "actors/pipeline/run_writer.hpp"
#include "controllers/pipeline/run_machine.hpp"
#include "persistence/pipeline/line_layout.hpp"

namespace weir {
namespace manager_actor {
namespace {

class PipelineManager final : public Actor<ManagerMessage> {
 public:
  explicit PipelineManager(ManagerSetup setup)
      : setup_{std::move(setup)},
        layout_{setup_.request.id},
        clock_{services()->clock, setup_.claimed.granted} {}

  ~PipelineManager() override { controller_.send(Dismissal{}); }

 private:
  enum class Stage {
    running,
    /// The tasks are stopping, and the run will be left to be resumed.
    suspending,
    /// As `suspending`, and nothing can be committed any more.
    disowned,
    /// The end is stored, and the controller is hearing of it.
    closing,
  };

  void start() override {
    ClaimedRun& claimed = setup_.claimed;
    const std::optional<messages::RunHeader> header = claimed.read.run.header;
    std::vector<store::Write> keep_hosts_away;
    if (setup_.request.parent.empty())
      keep_hosts_away.push_back(layout_.mark_owned(pipeline(), claimed.lease.period));
    lease_ = std::make_shared<Lease>(services(), claimed.lease);
    lease_->keep(keep_hosts_away, self().sender(LeaseInDoubt{}),
                 [board = setup_.board, layout = layout_, clock = clock_](std::vector<store::Write>& writes) {
                   messages::RunFigures figures = board->figures();
                   figures.set_measured(to_stored(clock.now()));
                   writes.emplace_back(store::Put{layout.figures(), figures.SerializeAsString()});
                 });
    writer_.emplace(lease_, layout_, std::move(claimed.read.header_bytes),
                    header ? std::optional{from_stored(header->state())} : std::nullopt, keep_hosts_away);

    if (header && header->state() == messages::RUNNING)
      erase_lines(services()->store, layout_, claimed.lease.fence);

    setup_.board->show(claimed.read.run);
    setup_.request.node = setup_.node->name();
    machine_.emplace(setup_.plan, setup_.request, std::move(claimed.read.run), claimed.crashed, clock_.now(),
                     [board = setup_.board](std::size_t task) { return board->metrics(task); });
    const auto tenure = std::make_shared<const Tenure>(
        Tenure{setup_.node, services(), setup_.plan, layout_.id(), machine_->journal().header().round(),
               machine_->view()->params(), clock_, setup_.board, setup_.listeners, progress(),
               TraceContext::from_text(machine_->journal().header().trace())});
    crew_.emplace(remote::Deployment::Setup{
        tenure, claimed.lease, setup_.request.hosted,
        [self = self()](RunInput input) { self.send(std::move(input)); },
        [self = self()](remote::News news) { self.send(std::move(news)); },
        [this](std::size_t task) { return machine_->journal().state().task(task).policy; }});
    controller_ =
        spawn_controller(tenure, machine_->journal().controller(),
                         [self = self()](ControllerAnswer answer) { self.send(std::move(answer)); });

    if (header) inbox_position_ = {header->inbox_major(), header->inbox_minor()};
    // Stored before the controller is asked anything, so that the run can be terminated if that blocks.
    writer_->add(machine_->take_changes());
    accept(claimed.inbox);
    inbox_watch_ = services()->store->watch(layout_.scope(), layout_.inbox(), self().sender(InboxWoke{}));
    advance();
  }

  void receive(Message& message) override {
    std::visit([this](auto& alternative) { handle(alternative); }, message);
    if (!ended_) advance();
  }

  void crashed(std::exception_ptr error) override {
    if (crew_) crew_->suspend({StopReason::lease_lost});
    setup_.ended.set_error(std::move(error));
  }

  void handle(const SuspendAttempt& suspend) {
    if (stage_ == Stage::closing) return;
    if (stage_ == Stage::running) stage_ = Stage::suspending;
    machine_->suspend();
    crew_->suspend(suspend);
    patience_ends_ = std::min(patience_ends_, later(clock_.now(), suspend.grace));
  }

  void handle(const LocalRequest& local) {
    InboxEntry entry{inbox_position_, {}};
    entry.request.set_kind(local.kind);
    accept({entry});
  }

  void handle(RunInput& input) {
    if (const auto* const ended = std::get_if<AttemptEnded>(&input)) crew_->attempt_ended(ended->task);
    machine_->report(std::move(input));
  }

  void handle(ControllerAnswer& answer) {
    if (controller_given_up_) return;
    if (stage_ == Stage::closing) return end(machine_->outcome());
    consulting_ = false;
    save_progress();
    machine_->decide(std::move(answer.decision), clock_.now());
    await_heartbeat(answer.heartbeat);
    writer_->add(machine_->take_changes());
  }

  void handle(const Committed& committed) {
    try {
      if (committed.result.get().status != store::CommitStatus::applied) return disown();
    } catch (const Error&) {
      error_ = std::current_exception();
      return disown();
    }
    RunChanges changes = writer_->committed();
    setup_.board->show(changes.update);
    setup_.stored.set_value();
    carry_out(std::move(changes.effects));
  }

  void handle(InboxWoke /*woke*/) {
    inbox_stale_ = std::exchange(reading_inbox_, true);
    if (inbox_stale_) return;
    expect<InboxRead>(read_inbox(services()->store, layout_, inbox_position_));
  }

  void handle(const InboxRead& read) {
    reading_inbox_ = false;
    try {
      const std::vector<InboxEntry> entries = read.entries.get();
      accept(entries);
      if (entries.empty() && !inbox_stale_) return;
    } catch (const OutcomeUnknown&) {
      services()->log(LogLevel::debug, "the store is away, so a run's inbox will be read again");
    } catch (const Error& error) {
      return services()->log(LogLevel::warning,
                             fmt::format(R"(the inbox of run "{}": {})", layout_.id(), error.what()));
    }
    handle(InboxWoke{});
  }

  void handle(LeaseInDoubt /*doubt*/) {
    if (stage_ != Stage::running || machine_->outcome()) return;
    services()->log(
        LogLevel::warning,
        fmt::format(R"(the lease on run "{}" was not renewed in time, so its tasks stop until it is)",
                    layout_.id()));
    handle(SuspendAttempt{StopReason::lease_lost});
  }

  /// News can start tasks too.
  void handle(remote::News& news) {
    if (!lease_->certain()) handle(LeaseInDoubt{});
    crew_->hear(std::move(news));
  }

  void handle(ProgressReady /*ready*/) {}
  void handle(Tick /*tick*/) { tick_due_ = Time{}; }

  void accept(const std::vector<InboxEntry>& entries) {
    for (const InboxEntry& entry : entries) {
      inbox_position_ = entry.position;
      if (entry.request.kind() != messages::Request::TERMINATE) {
        machine_->report(InboxRequest{entry.request, entry.position.major, entry.position.minor});
      } else if (stage_ == Stage::running) {
        controller_given_up_ = controller_given_up_ || std::exchange(consulting_, false);
        machine_->terminate(clock_.now());
      }
    }
  }

  void disown() {
    handle(SuspendAttempt{StopReason::lease_lost});
    stage_ = Stage::disowned;
  }

  void advance() {
    if (stage_ == Stage::closing) return;
    if (stage_ == Stage::disowned) {
      if (crew_->idle()) end(std::nullopt);
      return;
    }
    if (!consulting_) consult();
    write();
    if (writer_->released()) return close();
    const Time due = consulting_ || stage_ != Stage::running ? never : machine_->next_due();
    const Time wake = std::min(due, clock_.now() < patience_ends_ ? patience_ends_ : never);
    if (wake != std::exchange(tick_due_, wake)) tick_ = clock_.at(wake, self().sender(Tick{}));
  }

  /// The default controller does nothing on a heartbeat, and a long row of them is routine.
  void await_heartbeat(Duration interval) {
    constexpr int most_exact = 60;
    if (!setup_.plan->controller) return;
    heartbeat_due_ = later(clock_.now(), interval);
    const auto wake = self().sender(Tick{});
    heartbeat_ =
        heartbeats_in_a_row_ < most_exact ? clock_.at(heartbeat_due_, wake) : clock_.poll(interval, wake);
  }

  void consult() {
    save_progress();
    const Time now = clock_.now();
    std::optional<PipelineEvent> event = machine_->next(now);
    if (event) heartbeats_in_a_row_ = 0;
    if (!event && now >= heartbeat_due_) {
      ++heartbeats_in_a_row_;
      heartbeat_due_ = never;
      event = machine_->heartbeat(now);
    }
    if (!event) return writer_->add(machine_->take_changes());

    const auto* const breaker = std::get_if<BreakerRequested>(&*event);
    auto gate = breaker != nullptr ? crew_->route(setup_.plan->graph.index(breaker->task), breaker->command)
                                   : nullptr;
    cancel_in_hand_ = std::holds_alternative<CancelRequested>(*event);
    consulting_ = true;
    controller_.send(Consultation{std::move(*event), machine_->view(), std::move(gate)});
  }

  void save_progress() {
    Progress::Latest latest = progress_->take();
    for (auto& [source, checkpoint] : latest.checkpoints)
      machine_->save_checkpoint(source, std::move(checkpoint));
    for (auto& [task, saved] : latest.policies) machine_->save_policy(task, std::move(saved));
  }

  void write() {
    if (machine_->outcome()) {
      crew_->hang_up();
      writer_->release({});
    } else if (stage_ == Stage::suspending && crew_->idle() &&
               (!consulting_ || clock_.now() >= patience_ends_)) {
      crew_->hang_up();
      writer_->release(setup_.request.parent.empty() ? layout_.offer(pipeline())
                                                     : std::vector<store::Write>{});
    } else if (consulting_ && (cancel_in_hand_ || machine_->cancel_waiting())) {
      // The answer to the cancel request joins this commit, so that nothing is started only to be stopped.
      return;
    }
    carry_out(writer_->take_unwritten_effects());
    if (const auto sent = writer_->send()) expect<Committed>(*sent);
  }

  void carry_out(std::vector<RunEffect> effects) {
    if (effects.empty()) return;
    // After a freeze, a commit's answer can arrive before the timer that says that the lease has run out.
    if (!lease_->certain()) handle(LeaseInDoubt{});
    crew_->carry_out(std::move(effects));
  }

  void close() {
    if (!machine_->outcome() || controller_given_up_) return end(machine_->outcome());
    stage_ = Stage::closing;
    controller_.send(Consultation{Ended{*machine_->outcome()}, machine_->view()});
  }

  void end(std::optional<Outcome> outcome) {
    ended_ = true;
    inbox_watch_.reset();
    if (error_) setup_.ended.set_error(error_);
    setup_.ended.set_value(std::move(outcome));
    quit();
  }

  std::shared_ptr<Progress> progress() {
    return progress_ = std::make_shared<Progress>(self().sender(ProgressReady{}));
  }
  const std::shared_ptr<Services>& services() const { return setup_.node->services(); }
  const std::string& pipeline() const { return setup_.plan->graph.name; }

  ManagerSetup setup_;
  const RunLayout layout_;
  const RunClock clock_;
  std::shared_ptr<Lease> lease_;
  std::optional<RunMachine> machine_;
  std::optional<RunWriter> writer_;
  std::optional<remote::Deployment> crew_;
  std::shared_ptr<Progress> progress_;
  Stage stage_ = Stage::running;
  bool ended_ = false;
  std::exception_ptr error_;

  Address<ControllerMessage> controller_;
  bool consulting_ = false;
  bool cancel_in_hand_ = false;
  bool controller_given_up_ = false;
  Time heartbeat_due_ = never;
  std::int64_t heartbeats_in_a_row_ = 0;
  Timer heartbeat_;
  /// When a suspension stops waiting for the controller.
  Time patience_ends_ = never;
  Time tick_due_ = never;
  Timer tick_;

  store::Watch inbox_watch_;
  store::Position inbox_position_;
  bool reading_inbox_ = false;
  bool inbox_stale_ = false;
};

}  // namespace
}  // namespace manager_actor

Address<ManagerMessage> spawn_manager(ManagerSetup setup) {
  ActorSystem& actors = setup.node->actors();
  return actors.spawn<manager_actor::PipelineManager>(std::move(setup));
}

}  // namespace weir
