#include "actors/job/execution.hpp"

#include <algorithm>

#include "actors/job/away/berth.hpp"
#include "actors/job/step_run.hpp"

namespace weir::job {
namespace {

const AttributeMap<messages::StepRecord> step_records{steps_map};
/// By split, the cursors of its flows that are over.
const ChannelMap<Cursor> finished_flows{"finished"};

const StepName<Cursor> running_step{"step"};
const StepName<Cursor> deciding{"decide"};
const StepName<Cursor> joining{"join"};
const StepName<Cursor> ending{"end"};
const StepName<> announcing{"announce"};

/// A process that is to leave the job to another starts no more of it.
void check_wanted(const Context& context) {
  if (context.stop_requested()) throw Stopped{};
}

}  // namespace

/// The job as the artifacts of one handler see it.
class Execution::Call {
 public:
  Call(Execution& execution, const Context& context, const Cursor& cursor, std::optional<std::size_t> element)
      : on_suspension_{context.stop_token(),
                       [stop = stop_, interrupt = interrupt_] {
                         stop.request_stop();
                         interrupt.request_stop();
                       }},
        on_abandon_{execution.abandoned_.get_token(), [interrupt = interrupt_] { interrupt.request_stop(); }},
        // From the pool, so that one artifact's slow stop hook holds up no other's.
        on_stop_{execution.stopping_.get_token(),
                 [stop = stop_, pool = execution.setup_.services->callbacks] { pool.raise(stop); }},
        scope_{std::make_shared<detail::JobScope>(detail::JobScope{
            .facts = execution.setup_.facts,
            .stop = stop_.get_token(),
            .abandon = execution.abandoned_.get_token(),
            .element = element ? cursor.at() : "",
            .transient =
                execution.transient_of(element ? execution.plan_.links(*element).branch : std::nullopt),
            .exit_status = cursor.exit_status(),
            .interrupt = interrupt_.get_token(),
            .resumed = context.attempt() > 1})} {
    if (execution.stopping_.stop_requested()) stop_.request_stop();
  }

  const std::shared_ptr<detail::JobScope>& scope() const { return scope_; }

  /// The cursor with what the artifacts have made of the exit status.
  Cursor update(Cursor cursor) const {
    cursor.set_exit_status(scope_->exit_status);
    return cursor;
  }

 private:
  std::stop_source stop_;
  std::stop_source interrupt_;
  const std::stop_callback<std::function<void()>> on_suspension_;
  const std::stop_callback<std::function<void()>> on_abandon_;
  const std::stop_callback<std::function<void()>> on_stop_;
  const std::shared_ptr<detail::JobScope> scope_;
};

Flow<Cursor, Cursor> Execution::flow(std::string type) {
  Flow<Cursor, Cursor> flow{std::move(type), {.retention = forever, .stop_timeout = time_to_stop}};
  const auto self = shared_from_this();
  const auto handle = [&](const Step<Cursor>& step, Decision (Execution::*handler)(Context&, const Cursor&)) {
    return step.retry({.attempts = 1}).execute([self, handler](Context& context, const Cursor& cursor) {
      self->announce_end_of_predecessor(context);
      return ((*self).*handler)(context, cursor);
    });
  };
  handle(flow.start_step("begin"), &Execution::begin);
  handle(flow.step<Cursor>(running_step.name), &Execution::step);
  handle(flow.step<Cursor>(deciding.name), &Execution::decide);
  handle(flow.step<Cursor>(ending.name), &Execution::end);
  handle(flow.step<Cursor>(joining.name), &Execution::join)
      .wait_for([](Context& /*context*/, const Cursor& split) {
        return finished_flows[split.at()].exactly(split.flows());
      });
  flow.step(announcing.name).execute([self](Context& context) {
    self->announce_end_of_predecessor(context);
    return dead_end();
  });
  return flow;
}

void Execution::abandon() { setup_.services->callbacks.raise(abandoned_); }

Decision Execution::begin(Context& context, const Cursor& cursor) {
  const Call call{*this, context, cursor, std::nullopt};
  Trial trial{*call.scope()};
  HandlerSpan span = begin_span(context);
  const TraceScope traced{span.trace()};
  trial.attempt([&] {
    for (const auto& [listener, properties] : job_listeners()) {
      check_wanted(context);
      JobContext own{call.scope(), properties};
      listener->before_job(own);
    }
  });
  span.end(trial.failure());
  return carry_out(context, controller_.begin(call.update(cursor), trial.failure(), moment()));
}

Decision Execution::step(Context& context, const Cursor& cursor) {
  const std::size_t index = controller_.element_at(cursor, jsl::Element::Kind::step);
  const Call call{*this, context, cursor, index};
  const StepSite site{plan_,
                      index,
                      *setup_.services->clock,
                      [&](const messages::StepRecord& record) { context.checkpoint(record); },
                      [&] { check_wanted(context); },
                      setup_.reach.get()};
  std::optional<messages::StepRecord> saved = context.last_heartbeat<messages::StepRecord>();
  if (!saved) saved = context.get(step_records, cursor.at());
  setup_.listeners->announce(
      {.kind = NoticeKind::task_started, .task = cursor.at(), .attempt = context.attempt()});

  HandlerSpan span = begin_span(context, cursor.at());
  messages::StepRecord record =
      span.enter([&] { return run_step(site, std::move(saved.value()), call.scope()); });
  span.end(record.has_failure() ? std::optional{from_stored(record.failure())} : std::nullopt);
  const JobController::Moment ended = moment();
  record.set_ended(to_stored(ended.now));
  context.set(step_records, cursor.at(), record);
  Decision decision = carry_out(context, controller_.after_step(call.update(cursor), record, ended));
  if (setup_.listeners->empty()) return decision;

  const StepExecution result = step_execution(record);
  const std::lock_guard lock{mutex_};
  unannounced_[context.execution_id()] = {.kind = NoticeKind::task_ended,
                                          .task = result.name,
                                          .attempt = context.attempt(),
                                          .state = run_state(result.batch_status),
                                          .failure = result.failure,
                                          .exit_status = result.exit_status};
  if (decision.next.empty() || decision.next.front().step == joining.name) decision.and_go_to(announcing);
  return decision;
}

Decision Execution::decide(Context& context, const Cursor& cursor) {
  const std::size_t index = controller_.element_at(cursor, jsl::Element::Kind::decision);
  const Call call{*this, context, cursor, index};
  std::vector<StepExecution> last;
  for (const std::string& name : cursor.last_steps()) {
    const std::optional<messages::StepRecord> in_this_execution = context.get(step_records, name);
    last.push_back(step_execution(in_this_execution ? *in_this_execution : setup_.past.at(name).latest));
  }

  const jsl::Element& decision = plan_.element(index);
  JobContext own{call.scope(), std::make_shared<const Params>(values_of(decision.artifact.properties))};
  Trial trial{*call.scope()};
  std::string answer;
  const auto ask = [&] {
    const auto decider = plan_.catalogue().find(decision.artifact, detail::roles_of<Decider>).make();
    std::string given = dynamic_cast<Decider&>(*decider).decide(own, last);
    limits::exit_status_size.check(given.size(), "the decider's answer");
    answer = std::move(given);
  };
  HandlerSpan span = begin_span(context, cursor.at());
  if (trial.is_going_well()) trial.attempt([&] { span.enter(ask); });
  span.end(std::nullopt);
  return carry_out(context,
                   controller_.after_decision(call.update(cursor), answer, trial.failure(), moment()));
}

Decision Execution::join(Context& context, const Cursor& cursor) {
  return carry_out(context,
                   controller_.after_split(cursor, context.received(finished_flows[cursor.at()]), moment()));
}

Decision Execution::end(Context& context, const Cursor& cursor) {
  const Call call{*this, context, cursor, std::nullopt};
  Trial trial{*call.scope()};
  std::vector<JobListenerInUse> listeners;
  HandlerSpan span = begin_span(context);
  const TraceScope traced{span.trace()};
  trial.attempt([&] { listeners = job_listeners(); });
  for (const JobListenerInUse& listener : listeners) {
    span.enter([&] { check_wanted(context); });
    call.scope()->status = trial.failure() ? BatchStatus::failed : batch_status(cursor.ending().status());
    JobContext own{call.scope(), listener.properties};
    trial.attempt([&] { listener.object->after_job(own); });
  }
  span.end(trial.failure());
  Cursor last = call.update(cursor);
  if (trial.failure() && !last.ending().has_failure()) {
    last.clear_ending();
    last.mutable_ending()->set_status(messages::BATCH_FAILED);
    *last.mutable_ending()->mutable_failure() = to_stored(*trial.failure());
  }
  return complete(last);
}

HandlerSpan Execution::begin_span(const Context& context, std::string_view element) const {
  if (element.empty() && plan_.document().listeners.empty()) return {};
  return {*setup_.reach->node,
          {HandlerCall::Kind::job, plan_.document().id.value, element, setup_.facts->run_id,
           context.attempt(), setup_.trace}};
}

Decision Execution::carry_out(Context& context, Moves moves) const {
  for (const messages::StepRecord& record : moves.started) context.set(step_records, record.name(), record);
  for (HistoryEntry& entry : moves.history) context.record("job", to_stored(std::move(entry)));
  Decision decision;
  for (const auto& [kind, cursor] : moves.next) {
    switch (kind) {
      case Move::Kind::run_step:
        decision.and_go_to(running_step, cursor);
        break;
      case Move::Kind::decide:
        decision.and_go_to(deciding, cursor);
        break;
      case Move::Kind::join:
        decision.and_go_to(joining, cursor);
        break;
      case Move::Kind::end_job:
        decision.and_go_to(ending, cursor);
        break;
      case Move::Kind::report:
        const std::size_t flow = controller_.element_at(cursor, jsl::Element::Kind::flow);
        context.publish(finished_flows[plan_.element(*plan_.element(flow).parent).id.value], cursor);
        break;
    }
  }
  return decision;
}

std::shared_ptr<std::any> Execution::transient_of(std::optional<std::size_t> branch) {
  const std::lock_guard lock{mutex_};
  std::shared_ptr<std::any>& value = transients_[branch];
  if (!value) value = std::make_shared<std::any>();
  return value;
}

std::vector<Execution::JobListenerInUse> Execution::job_listeners() {
  const std::lock_guard lock{mutex_};
  if (job_listeners_) return *job_listeners_;
  job_listeners_.emplace();
  for (const jsl::Artifact& listener : plan_.document().listeners) {
    const auto object = plan_.catalogue().find(listener, detail::roles_of<JobListener>).make();
    job_listeners_->push_back({std::dynamic_pointer_cast<JobListener>(object),
                               std::make_shared<const Params>(values_of(listener.properties))});
  }
  return *job_listeners_;
}

void Execution::announce_end_of_predecessor(const Context& context) {
  const std::lock_guard lock{mutex_};
  if (auto ended = unannounced_.extract(context.scheduled_by()))
    setup_.listeners->announce(std::move(ended.mapped()));
}

}  // namespace weir::job
