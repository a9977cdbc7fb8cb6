#include "actors/schedule/scheduler.hpp"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include <weir/job.hpp>
#include <weir/runtime.hpp>

#include "actors/node.hpp"
#include "controllers/schedule/schedule_controller.hpp"
#include "core/names.hpp"
#include "persistence/pipeline/run_requests.hpp"

namespace weir {
namespace scheduler {

struct Reading {
  ScheduleView view;
  /// The record as it is stored, for a guard.
  std::optional<std::string> bytes;
  /// This process's clock, just before the store's was read.
  Time asked;
};

namespace {

using LastRun = ScheduleView::LastRun;
using messages::ScheduleTarget;
/// Starts the run with an id, unless it exists.
using Starter = std::function<Future<void>(const std::string&)>;

/// Bounds how long a jump of the store's clock, or another node's change of the rule, goes unseen.
constexpr Duration longest_sleep = std::chrono::minutes{1};
constexpr Duration pause_after_error = std::chrono::seconds{1};

Future<LastRun> find_run(std::shared_ptr<Services> services, messages::ScheduledRun run) {
  if (run.target().kind() == ScheduleTarget::PIPELINE) {
    const RunLayout layout{run.id()};
    const HeaderRead read = co_await read_header(services->store, layout);
    if (!read.bytes) co_return LastRun::absent;
    co_return has_ended(from_stored(read.header.state())) ? LastRun::closed : LastRun::open;
  }
  try {
    const AnyFlow flow{services, run.target().name(), run.id()};
    const FlowStatus status = co_await flow.status();
    co_return is_closed(status.state) ? LastRun::closed : LastRun::open;
  } catch (const NotFound&) {
    co_return LastRun::absent;
  }
}

Future<std::shared_ptr<const Reading>> read_schedule(std::shared_ptr<Services> services, std::string name) {
  const auto reading = std::make_shared<Reading>();
  const std::vector<std::string> keys{std::move(name)};
  const auto records = co_await services->store->get(scope, keys);
  reading->bytes = records.front();
  reading->asked = services->clock->now();
  ScheduleView& view = reading->view;
  view.now = co_await services->store->now();
  view.record = Codec<messages::ScheduleRecord>::decode(reading->bytes.value_or(""));
  if (view.record.has_last()) view.last_run = co_await find_run(services, view.record.last());
  co_return reading;
}

Future<store::CommitResult> replace_record(store::Store& store, const std::string& name,
                                           const std::optional<std::string>& old, const std::string& bytes) {
  return store.commit({.scope = scope,
                       .guards = {store::RecordIs{name, old}},
                       .writes = {store::Put{name, bytes}, store::SetScore{names_index, name}}});
}

/// A guard fails when another node has acted first, which leaves nothing to do.
Future<void> carry_out(StorePtr store, std::string name, std::optional<std::string> old,
                       ScheduleDecision decision, Starter start) {
  const std::string bytes = decision.record->SerializeAsString();
  const store::CommitResult result = co_await replace_record(*store, name, old, bytes);
  if (result.status != store::CommitStatus::applied || !decision.starts) co_return;
  co_await start(decision.record->last().id());
  const std::string started = ScheduleController::started(*decision.record).SerializeAsString();
  co_await replace_record(*store, name, bytes, started);
}

class Scheduler final : public Actor<SchedulerMessage> {
 public:
  Scheduler(std::shared_ptr<Services> services, ScheduleController controller, Starter start)
      : services_{std::move(services)}, controller_{std::move(controller)}, start_{std::move(start)} {}

 private:
  void start() override { handle(Look{}); }

  void receive(Message& message) override {
    try {
      std::visit([this](const auto& alternative) { handle(alternative); }, message);
    } catch (const ShutDown&) {
      quit();
    } catch (const Error& error) {
      if (std::exchange(last_error_, error.what()) != error.what())
        log(LogLevel::warning, "is held up", error.what());
      timer_ = services_->clock->after(pause_after_error, self().sender(Look{}));
    }
  }

  void crashed(std::exception_ptr error) override {
    log(LogLevel::error, "has stopped", Failure::from(std::move(error)).message);
  }

  void handle(Retire /*retire*/) { quit(); }

  void handle(Look /*look*/) { expect<Read>(read_schedule(services_, controller_.name())); }

  void handle(const Read& read) {
    const std::shared_ptr<const Reading> reading = read.reading.get();
    ScheduleDecision decision = controller_.decide(reading->view);
    if (decision.record) {
      return expect<Written>(
          carry_out(services_->store, controller_.name(), reading->bytes, std::move(decision), start_));
    }
    const Duration wait = decision.look_at - reading->view.now;
    recheck_ = wait > longest_sleep ? services_->clock->poll(longest_sleep, self().sender(Look{})) : Timer{};
    timer_ = services_->clock->at(later(reading->asked, wait), self().sender(Look{}));
  }

  void handle(const Written& written) {
    written.result.get();
    last_error_.clear();
    handle(Look{});
  }

  void log(LogLevel level, std::string_view what, std::string_view cause) const {
    services_->log(level, fmt::format(R"(schedule "{}" {}: {})", controller_.name(), what, cause));
  }

  const std::shared_ptr<Services> services_;
  ScheduleController controller_;
  const Starter start_;
  Timer timer_;
  Timer recheck_;
  /// An error that lasts is logged once.
  std::string last_error_;
};

void add_schedule(Node& node, const Schedule& schedule, ScheduleTarget::Kind kind, const std::string& name,
                  Starter start) {
  ScheduleTarget target;
  target.set_kind(kind);
  target.set_name(name);
  ScheduleController controller{schedule, std::move(target), node.lease_period()};
  node.schedule(schedule.name, [&] {
    return node.actors().spawn<Scheduler>(node.services(), std::move(controller), std::move(start));
  });
}

/// A run is submitted by name, and so alike for a pipeline and a job.
void add_runs(Node& node, const Schedule& schedule, const std::string& name, Params params) {
  to_stored(params);
  auto start = [store = node.services()->store, name, params = std::move(params)](const std::string& id) {
    return submit_run(store, RunLayout{id}, name, params).then([](bool /*is_new*/) {});
  };
  add_schedule(node, schedule, ScheduleTarget::PIPELINE, name, std::move(start));
}

}  // namespace
}  // namespace scheduler

// What a start would refuse is refused here, where the caller can hear of it.

void Runtime::schedule(const Schedule& schedule, const Pipeline& pipeline, Params params) {
  scheduler::add_runs(*node_, schedule, make_plan(pipeline)->graph.name, std::move(params));
}

void Runtime::schedule(const Schedule& schedule, const Job& job, Params params) {
  job.check(params);
  scheduler::add_runs(*node_, schedule, job.name(), std::move(params));
}

void Runtime::schedule_flow(const Schedule& schedule, const std::string& type, std::string input) {
  check_name(type, "the flow's type");
  limits::value_size.check(input.size(), "the flow's input");
  auto start = [services = services(), type, input = std::move(input)](const std::string& id) {
    return AnyFlow{services, type, id}.start(input).then([](const Started& /*started*/) {});
  };
  scheduler::add_schedule(*node_, schedule, messages::ScheduleTarget::FLOW, type, std::move(start));
}

}  // namespace weir
