#include "actors/job/job_manager.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "actors/flow/shard_keeper.hpp"
#include "actors/job/away/berth.hpp"
#include "actors/job/execution.hpp"
#include "actors/node.hpp"
#include "controllers/job/admission.hpp"
#include "core/job/outline.hpp"
#include "persistence/job/job_queries.hpp"
#include "persistence/pipeline/line_layout.hpp"
#include "persistence/placement.hpp"

namespace weir::job {
namespace {

/// Nothing announces that the engine has paused a flow for its crashes.
constexpr std::chrono::seconds look_interval{1};

Cursor failed_with(const messages::Failure& failure) {
  Cursor cursor;
  cursor.mutable_ending()->set_status(messages::BATCH_FAILED);
  *cursor.mutable_ending()->mutable_failure() = failure;
  return cursor;
}

/// How the job ended, if its flow will go no further.
std::optional<Cursor> end_of(const messages::FlowHeader& flow) {
  if (flow.state() == messages::FLOW_COMPLETED) return Codec<Cursor>::decode(flow.outcome().outputs(0));
  if (flow.outcome().has_failure())
    return failed_with(to_stored(Failure{flow.outcome().failure().message()}));
  if (flow.reason().empty()) return std::nullopt;
  return failed_with(to_stored(Failure{"the execution cannot go on: " + flow.reason()}));
}

/// It spends its time waiting for one thing after another, so it is plain code on a thread of its own.
class JobManager : public std::enable_shared_from_this<JobManager> {
 public:
  explicit JobManager(ManagerSetup setup) : setup_{std::move(setup)} {}

  void run() {
    setup_.ended.set_from([this] {
      try {
        std::optional<Outcome> outcome = manage();
        wind_down();
        return outcome;
      } catch (...) {
        wind_down();
        throw;
      }
    });
  }

  void suspend(StopHandler how) {
    const std::lock_guard lock{mutex_};
    suspended_ = how;
    if (keeper_) keeper_->stop(how);
    bell_->ring();
  }

  void request(messages::Request::Kind kind) {
    const std::lock_guard lock{mutex_};
    requests_.push_back(kind);
    bell_->ring();
  }

 private:
  /// Nothing if the run is to be claimed again, or left.
  std::optional<Outcome> manage() {
    lease_->keep(keep_hosts_away(), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->suspend({StopReason::lease_lost});
    });
    InstanceRead read = read_instance(services_->store, layout_).get();
    if (read.header_bytes != setup_.claimed.read.header_bytes) return std::nullopt;
    Instance& instance = read.instance;
    setup_.board->show(setup_.claimed.read.run);
    const Admission admission = admit(instance, setup_.claimed.read.run.setup, *setup_.plan->job,
                                      setup_.request, new_execution_id(layout_.id()), clock_.now());
    if (admission == Admission::nothing_to_run) {
      lease_->commit({}, true).get();
      setup_.stored.set_value();
      return outcome_of(instance.header());
    }

    const std::vector<store::Guard> unchanged{store::RecordIs{layout_.header(), read.header_bytes}};
    std::shared_ptr<const JobPlan> plan;
    try {
      plan = plan_for(instance.latest(), admission);
    } catch (const InvalidJob& error) {
      if (admission != Admission::submitted || setup_.by_caller) throw;
      return finish(instance, failed_with(to_stored(Failure{error.what()})), unchanged);
    }
    instance.take_up(plan->restartable(), clock_.now());
    store::Put outline{outline_record(layout_.id()), outline_of(plan->document()).SerializeAsString()};
    if (!commit(instance, unchanged, std::move(outline))) return std::nullopt;
    setup_.listeners->announce({.kind = admission == Admission::resumed ? NoticeKind::pipeline_resumed
                                                                        : NoticeKind::pipeline_started});

    if (const std::optional<Cursor> last = carry_out(instance, std::move(plan)))
      return finish(instance, *last, {});
    wind_down();
    if (lease_->certain())
      lease_->commit({.writes = is_nested() ? std::vector<store::Write>{} : layout_.offer(name())}, true)
          .get();
    return std::nullopt;
  }

  std::shared_ptr<const JobPlan> plan_for(const messages::JobExecution& execution,
                                          Admission admission) const {
    const Params parameters = params_of(execution.parameters());
    auto plan = std::make_shared<const JobPlan>(setup_.plan->job, parameters);
    plan->check_artifacts();
    if (admission == Admission::added && execution.instance() != execution.id() && !plan->restartable()) {
      throw RestartRefused{
          fmt::format(R"(run "{}" cannot be restarted: its job is not restartable)", layout_.id()),
          RestartRefused::Reason::not_restartable};
    }
    for (const std::string& warning : plan->warnings()) services_->log(LogLevel::warning, warning);
    const Params& given = setup_.request.params;
    if (!std::ranges::includes(parameters, given)) {
      services_->log(
          LogLevel::warning,
          fmt::format(
              R"(run "{}" has an execution that has not ended, which keeps the parameters that it had)",
              layout_.id()));
    }
    return plan;
  }

  Past read_past(const Instance& instance) const {
    Past past;
    for (const messages::JobExecution& earlier : instance.executions()) {
      if (&earlier == &instance.latest() || earlier.instance() != instance.latest().instance()) continue;
      for (messages::StepRecord& step : read_steps(services_->store, layout_.id(), earlier).get()) {
        PastStep& known = past[step.name()];
        known = {known.starts + 1, std::move(step)};
      }
    }
    return past;
  }

  /// Gives the cursor that ended the job, or nothing if this process is to leave it.
  std::optional<Cursor> carry_out(Instance& instance, std::shared_ptr<const JobPlan> plan) {
    const messages::JobExecution& latest = instance.latest();
    const auto facts = std::make_shared<const detail::JobFacts>(
        detail::JobFacts{name(), layout_.id(), latest.instance(), latest.id(), params_of(latest.parameters()),
                         values_of(plan->document().properties)});
    const auto reach = std::make_shared<const Reach>(
        Reach{setup_.node, setup_.plan, setup_.claimed.lease, setup_.request.hosted});
    erase_lines(services_->store, layout_, setup_.claimed.lease.fence);
    execution_ = std::make_shared<Execution>(
        Execution::Setup{services_, std::move(plan), facts, read_past(instance), clock_, setup_.listeners,
                         reach, TraceContext::from_text(instance.header().trace())});
    heed(setup_.claimed.inbox, instance);

    const std::string type = flow_type(latest.id());
    const Future<Started> started = start_flow(type, latest.begins_at());
    serve(type);
    const flow::RunPlace place{services_->store, flow::ShardLayout::of(type, layout_.id()),
                               started.get().run_id};
    const auto ring = ringer(bell_);
    const store::Watch ends = services_->store->watch(place.layout.scope(), flow::ShardLayout::ends, ring);
    const store::Watch requests = services_->store->watch(layout_.scope(), layout_.inbox(), ring);
    while (!is_suspended()) {
      try {
        const Future<messages::FlowHeader> header = flow::read_header(place);
        heed(read_inbox(services_->store, layout_, inbox_position_).get(), instance);
        if (std::optional<Cursor> last = end_of(header.get())) return last;
      } catch (const OutcomeUnknown&) {
        continue;
      }
      const Timer look_again = services_->clock->poll(look_interval, ring);
      bell_->next_ring().get();
    }
    return std::nullopt;
  }

  /// It starts nothing if an earlier owner did.
  Future<Started> start_flow(const std::string& type, const std::string& position) const {
    Cursor first;
    first.set_at(position);
    messages::FlowCall start;
    start.set_kind(messages::FlowCall::START);
    start.mutable_to()->set_type(type);
    start.mutable_to()->set_id(layout_.id());
    start.set_value(first.SerializeAsString());
    return flow::send_call(services_->store, std::move(start), clock_.now());
  }

  void serve(const std::string& type) {
    const auto plan = std::make_shared<const flow::FlowPlan>(execution_->flow(type).definition());
    const auto keeper = std::make_shared<flow::ShardKeeper>(
        setup_.node, std::make_shared<flow::HostedType>(services_, plan, false),
        store::place(layout_.id(), flow::ShardLayout::shard_count));
    const std::lock_guard lock{mutex_};
    if (suspended_) return;
    keeper_ = keeper;
    served_ = keeper_->begin();
  }

  void heed(const std::vector<InboxEntry>& inbox, Instance& instance) {
    std::unique_lock lock{mutex_};
    std::vector<messages::Request::Kind> kinds = std::exchange(requests_, {});
    lock.unlock();
    for (const InboxEntry& entry : inbox) {
      inbox_position_ = entry.position;
      kinds.push_back(entry.request.kind());
    }
    for (const messages::Request::Kind kind : kinds) {
      if (!asks_for_stop(kind)) continue;
      if (execution_->stop()) {
        instance.note("stop-requested", clock_.now());
        setup_.listeners->announce({.kind = NoticeKind::cancel_requested});
      }
      if (kind == messages::Request::TERMINATE) execution_->abandon();
    }
  }

  std::optional<Outcome> finish(Instance& instance, const Cursor& last,
                                const std::vector<store::Guard>& guards) {
    stop_serving();
    instance.end(last.ending(), last.exit_status(), clock_.now());
    return commit(instance, guards) ? std::optional{outcome_of(instance.header())} : std::nullopt;
  }

  /// An end also gives up the lease. False if the run has moved on, or is another's.
  bool commit(Instance& instance, const std::vector<store::Guard>& guards,
              std::optional<store::Put> also = {}) {
    const InstanceUpdate update = instance.take_update();
    store::Commit commit = commit_of(layout_, update);
    commit.guards.insert(commit.guards.end(), guards.begin(), guards.end());
    if (also) commit.writes.emplace_back(std::move(*also));
    if (instance.is_running()) std::ranges::move(keep_hosts_away(), std::back_inserter(commit.writes));
    if (lease_->commit(std::move(commit), !instance.is_running()).get().status !=
        store::CommitStatus::applied)
      return false;
    setup_.board->show(update.run);
    setup_.stored.set_value();
    return true;
  }

  void stop_serving() {
    const std::lock_guard lock{mutex_};
    if (keeper_ && !suspended_) keeper_->stop({StopReason::shutdown});
  }

  /// Returns once no handler is live, or those that are have been abandoned.
  void wind_down() {
    stop_serving();
    if (served_) served_->wait_for(forever);
    if (execution_) execution_->abandon();
    execution_.reset();
    const std::lock_guard lock{mutex_};
    keeper_.reset();
  }

  std::vector<store::Write> keep_hosts_away() const {
    if (is_nested()) return {};
    return {layout_.mark_owned(name(), setup_.claimed.lease.period)};
  }

  bool is_suspended() {
    const std::lock_guard lock{mutex_};
    return suspended_.has_value();
  }

  bool is_nested() const { return !setup_.request.parent.empty(); }
  const std::string& name() const { return setup_.plan->graph.name; }

  const ManagerSetup setup_;
  const std::shared_ptr<Services> services_ = setup_.node->services();
  const RunLayout layout_{setup_.request.id};
  const RunClock clock_{services_->clock, setup_.claimed.granted};
  const std::shared_ptr<Lease> lease_ = std::make_shared<Lease>(services_, setup_.claimed.lease);
  const std::shared_ptr<Doorbell> bell_ = std::make_shared<Doorbell>();
  std::shared_ptr<Execution> execution_;
  std::optional<Future<void>> served_;
  store::Position inbox_position_;

  std::mutex mutex_;
  std::shared_ptr<flow::ShardKeeper> keeper_;
  std::optional<StopHandler> suspended_;
  std::vector<messages::Request::Kind> requests_;
};

}  // namespace

std::function<void(const ManagerMessage&)> start_manager(ManagerSetup setup) {
  const std::shared_ptr<Node> node = setup.node;
  const std::string run = setup.request.id;
  const auto manager = std::make_shared<JobManager>(std::move(setup));
  node->start_worker(run, "job", [manager] { manager->run(); });
  return [weak = std::weak_ptr{manager}](const ManagerMessage& message) {
    const auto live = weak.lock();
    if (!live) return;
    if (const auto* const suspend = std::get_if<SuspendAttempt>(&message))
      live->suspend({suspend->reason, suspend->grace});
    if (const auto* const local = std::get_if<LocalRequest>(&message)) live->request(local->kind);
  };
}

}  // namespace weir::job
