#include "controllers/job/job_controller.hpp"

#include <algorithm>

#include <weir/limits.hpp>

#include "core/job/fault.hpp"
#include "core/job/pattern.hpp"

namespace weir::job {
namespace {

using Kind = jsl::Element::Kind;

/// A step runs at most once in an execution, so its place in the document makes its id unique.
constexpr int element_bits = 17;
static_assert(limits::job_elements.most <= 1U << element_bits);

/// Of the ends that the flows of a split came to, the gravest is the job's.
int gravity(const Cursor& flow) {
  if (!flow.has_ending()) return 0;
  if (flow.ending().status() == messages::BATCH_COMPLETED) return 1;
  return flow.ending().status() == messages::BATCH_STOPPED ? 2 : 3;
}

void forget_this_execution(messages::StepProgress& progress) {
  progress.clear_exit_status();
  progress.clear_metrics();
  progress.clear_retries();
}

/// What a new attempt at a step starts with.
messages::StepRecord inheritance(const messages::StepRecord& before) {
  messages::StepRecord record;
  if (before.status() == messages::BATCH_COMPLETED) {
    if (before.progress().has_persistent_data())
      record.mutable_progress()->set_persistent_data(before.progress().persistent_data());
    return record;
  }
  record = before;
  record.clear_ended();
  record.clear_failure();
  record.clear_plan();
  record.clear_job_exit_status();
  forget_this_execution(*record.mutable_progress());
  for (auto& open : *record.mutable_open_partitions()) forget_this_execution(*open.mutable_progress());
  return record;
}

}  // namespace

/// Carries one cursor forward until it comes to something that has to be run or waited for.
class JobController::Walk {
 public:
  Walk(const JobController& job, Cursor cursor, Moment moment, Moves& moves)
      : job_{job}, plan_{job.plan_}, cursor_{std::move(cursor)}, moment_{moment}, moves_{moves} {}

  Cursor& cursor() { return cursor_; }

  void go_to(std::optional<std::size_t> element) {
    while (element) element = arrive(*element);
  }

  /// Goes on from an element that has run. While the job is stopping, no transition is tried.
  void go_on_from(std::size_t element, const std::string& exit_status,
                  const std::optional<Failure>& failure) {
    if (!moment_.stopping) return go_to(leave(element, exit_status, failure));
    end_job(element, failure ? BatchStatus::failed : BatchStatus::stopped, failure);
  }

  std::nullopt_t end_job(std::size_t at, BatchStatus status, const std::optional<Failure>& failure = {}) {
    cursor_.mutable_ending()->set_status(stored_status(status));
    if (failure) *cursor_.mutable_ending()->mutable_failure() = to_stored(*failure);
    return finish(at);
  }

  /// Ends the flow of a split that the element is in, or else the job.
  std::nullopt_t finish(std::size_t at) {
    cursor_.clear_visited();
    if (const std::optional<std::size_t> branch = plan_.links(at).branch)
      return move(Move::Kind::report, *branch);
    if (!cursor_.has_ending()) cursor_.mutable_ending()->set_status(messages::BATCH_COMPLETED);
    cursor_.clear_last_steps();
    return move(Move::Kind::end_job, at);
  }

  void set_exit_status(const std::string& status) {
    if (status.empty()) return;
    cursor_.set_exit_status(status);
    cursor_.set_lasting_exit_status(status);
  }

  void set_last_step(std::size_t step) {
    cursor_.clear_last_steps();
    cursor_.add_last_steps(id(step));
  }

  void note(std::string event, std::size_t element, std::string detail = {}) {
    moves_.history.push_back({.event = std::move(event), .task = id(element), .detail = std::move(detail)});
  }

  std::nullopt_t fail(std::size_t at, std::string cause) {
    return end_job(at, BatchStatus::failed, Failure{.message = std::move(cause), .task = id(at)});
  }

 private:
  const std::string& id(std::size_t element) const { return plan_.element(element).id.value; }

  std::nullopt_t move(Move::Kind kind, std::size_t at) {
    cursor_.set_at(id(at));
    moves_.next.push_back({kind, std::move(cursor_)});
    return std::nullopt;
  }

  // These give the element to arrive at next, or nothing once the cursor has made its move.

  std::optional<std::size_t> arrive(std::size_t at) {
    if (plan_.links(at).may_recur) {
      if (std::ranges::contains(cursor_.visited(), id(at)))
        return fail(at, "the job came back here, and may not loop");
      cursor_.add_visited(id(at));
    }
    switch (plan_.element(at).kind) {
      case Kind::step:
        return arrive_at_step(at);
      case Kind::flow:
        return plan_.links(at).children.front();
      case Kind::split:
        return fork(at);
      case Kind::decision:
        break;
    }
    return move(Move::Kind::decide, at);
  }

  std::optional<std::size_t> arrive_at_step(std::size_t at) {
    const JobPlan::Links& rules = plan_.links(at);
    messages::StepRecord record;
    if (const auto found = job_.past_.find(id(at)); found != job_.past_.end()) {
      const auto& [starts, latest] = found->second;
      if (latest.status() == messages::BATCH_COMPLETED && !rules.starts_if_complete) {
        note("step-passed-over", at, "exit status " + latest.progress().exit_status());
        set_last_step(at);
        return leave(at, latest.progress().exit_status(), std::nullopt);
      }
      if (rules.start_limit != 0 && starts >= rules.start_limit)
        return fail(at, fmt::format("the step has reached its start-limit of {}", rules.start_limit));
      record = inheritance(latest);
    }
    cursor_.clear_last_steps();
    cursor_.set_order(cursor_.order() + 1);
    record.set_name(id(at));
    record.set_id(job_.execution_ << element_bits | at);
    record.set_status(messages::BATCH_STARTED);
    record.set_started(to_stored(moment_.now));
    record.set_order(cursor_.order());
    moves_.started.push_back(std::move(record));
    note("step-started", at);
    return move(Move::Kind::run_step, at);
  }

  std::nullopt_t fork(std::size_t split) {
    const std::vector<std::size_t>& flows = plan_.links(split).children;
    Cursor branch;
    branch.set_order(cursor_.order());
    for (const std::size_t flow : flows) Walk{job_, branch, moment_, moves_}.go_to(flow);
    cursor_.clear_last_steps();
    cursor_.set_flows(static_cast<std::uint32_t>(flows.size()));
    return move(Move::Kind::join, split);
  }

  /// An element with nowhere to go finishes its flow, which is then left with the same exit status.
  std::optional<std::size_t> leave(std::size_t at, const std::string& exit_status,
                                   const std::optional<Failure>& failure) {
    for (;; at = *plan_.element(at).parent) {
      const std::vector<jsl::Transition>& transitions = plan_.element(at).transitions;
      const JobPlan::Links& links = plan_.links(at);
      for (std::size_t index = 0; index < transitions.size(); ++index) {
        if (!matches(transitions[index].on.value, exit_status)) continue;
        return links.targets[index] ? links.targets[index]
                                    : terminate(at, transitions[index], exit_status, failure);
      }
      if (failure) return end_job(at, BatchStatus::failed, failure);
      if (links.next) return links.next;
      if (!plan_.element(at).parent || links.branch == at) return finish(at);
    }
  }

  std::nullopt_t terminate(std::size_t at, const jsl::Transition& transition, const std::string& exit_status,
                           const std::optional<Failure>& failure) {
    set_exit_status(transition.exit_status.value);
    if (transition.kind == jsl::Transition::Kind::end) return end_job(at, BatchStatus::completed);
    if (transition.kind == jsl::Transition::Kind::stop) {
      cursor_.mutable_ending()->set_restart_at(transition.target.value);
      return end_job(at, BatchStatus::stopped);
    }
    if (failure) return end_job(at, BatchStatus::failed, failure);
    return fail(at, fmt::format("the job fails on its exit status {}", in_quotes(exit_status)));
  }

  const JobController& job_;
  const JobPlan& plan_;
  Cursor cursor_;
  const Moment moment_;
  Moves& moves_;
};

std::size_t JobController::element_at(const Cursor& cursor, Kind kind) const {
  const std::optional<std::size_t> found = plan_.find(cursor.at());
  if (found && plan_.element(*found).kind == kind) return *found;
  throw PermanentError{fmt::format("the job was changed while it ran, and no longer has the {} {}",
                                   to_string(kind), in_quotes(cursor.at()))};
}

Moves JobController::begin(Cursor cursor, const std::optional<Failure>& failure, Moment moment) const {
  const std::string position = cursor.at();
  const std::optional<std::size_t> first = position.empty() ? 0 : plan_.find(position);
  Moves moves;
  Walk walk{*this, std::move(cursor), moment, moves};
  if (failure || moment.stopping) {
    walk.end_job(0, failure ? BatchStatus::failed : BatchStatus::stopped, failure);
  } else if (!first || plan_.element(*first).parent || plan_.element(*first).kind == Kind::decision) {
    walk.end_job(0, BatchStatus::failed,
                 Failure{fmt::format("it was to restart at {}, which the job no longer has at its top level",
                                     in_quotes(position))});
  } else {
    walk.go_to(first);
  }
  return moves;
}

Moves JobController::after_step(Cursor cursor, const messages::StepRecord& step, Moment moment) const {
  const std::size_t at = element_at(cursor, Kind::step);
  const StepExecution ended = step_execution(step);
  moment.stopping = moment.stopping || ended.batch_status == BatchStatus::stopped;
  Moves moves;
  Walk walk{*this, std::move(cursor), moment, moves};
  walk.note("step-ended", at,
            fmt::format("{}, exit status {}{}", to_string(ended.batch_status), ended.exit_status,
                        ended.failure ? ": " + ended.failure->message : ""));
  walk.set_last_step(at);
  walk.go_on_from(at, ended.exit_status, ended.failure);
  return moves;
}

Moves JobController::after_decision(Cursor cursor, const std::string& answer,
                                    const std::optional<Failure>& failure, Moment moment) const {
  const std::size_t at = element_at(cursor, Kind::decision);
  Moves moves;
  Walk walk{*this, std::move(cursor), moment, moves};
  if (failure) {
    walk.end_job(at, BatchStatus::failed, failure);
  } else if (answer.empty() && !moment.stopping) {
    walk.fail(at, "the decider gave no answer");
  } else {
    if (!answer.empty()) walk.note("decided", at, answer);
    walk.set_exit_status(answer);
    walk.go_on_from(at, answer, std::nullopt);
  }
  return moves;
}

Moves JobController::after_split(Cursor cursor, const std::vector<Cursor>& flows, Moment moment) const {
  const std::size_t at = element_at(cursor, Kind::split);
  std::vector<std::pair<std::size_t, const Cursor*>> in_order;
  in_order.reserve(flows.size());
  for (const Cursor& flow : flows) in_order.emplace_back(element_at(flow, Kind::flow), &flow);
  std::ranges::sort(in_order);

  const Cursor* gravest = in_order.front().second;
  for (const auto& [index, flow] : in_order) {
    cursor.mutable_last_steps()->MergeFrom(flow->last_steps());
    cursor.set_order(std::max(cursor.order(), flow->order()));
    if (gravity(*flow) > gravity(*gravest)) gravest = flow;
  }
  cursor.clear_flows();
  Moves moves;
  Walk walk{*this, std::move(cursor), moment, moves};
  if (gravest->has_ending()) {
    *walk.cursor().mutable_ending() = gravest->ending();
    walk.set_exit_status(gravest->lasting_exit_status());
    walk.finish(at);
  } else {
    walk.go_on_from(at, std::string{to_string(BatchStatus::completed)}, std::nullopt);
  }
  return moves;
}

}  // namespace weir::job
