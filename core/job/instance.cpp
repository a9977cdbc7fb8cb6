#include "core/job/instance.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/job_instance.hpp>

namespace weir::job {

Instance::Instance(std::string id, std::optional<messages::RunHeader> header,
                   std::vector<messages::JobExecution> executions)
    : id_{std::move(id)}, executions_{std::move(executions)} {
  if (!header) return;
  header_ = std::move(*header);
  stored_state_ = from_stored(header_.state());
  // A run that has no owner is cancelled through its header alone.
  if (!has_ended(*stored_state_) || !is_running()) return;
  messages::JobExecution& cut_off = change_latest();
  cut_off.set_status(messages::BATCH_STOPPED);
  cut_off.set_exit_status(final_exit_status({}, BatchStatus::stopped));
  cut_off.set_ended(header_.ended());
}

void Instance::check_is_job() const {
  if (!exists()) throw NotFound{fmt::format(R"(there is no run "{}")", id_)};
  if (executions_.empty()) throw NotFound{fmt::format(R"(run "{}" is not known to be a job's)", id_)};
}

std::size_t Instance::index_of(std::optional<std::uint64_t> execution) const {
  check_is_job();
  const auto found =
      std::ranges::find(executions_, execution.value_or(latest().id()), &messages::JobExecution::id);
  if (found == executions_.end())
    throw NotFound{fmt::format(R"(run "{}" has no execution {})", id_, *execution)};
  return static_cast<std::size_t>(found - executions_.begin());
}

void Instance::check_restart(std::optional<std::uint64_t> execution) const {
  using Reason = RestartRefused::Reason;
  const messages::JobExecution& chosen = executions_[index_of(execution)];
  const auto refuse_if = [&](bool condition, Reason reason, std::string_view why) {
    if (condition) throw RestartRefused{fmt::format(R"(run "{}" cannot be restarted: {})", id_, why), reason};
  };
  refuse_if(chosen.status() == messages::BATCH_COMPLETED, Reason::already_complete, "it is already complete");
  refuse_if(&chosen != &latest(), Reason::not_the_latest, "that execution is not its latest");
  refuse_if(chosen.status() == messages::BATCH_ABANDONED, Reason::not_restartable, "it has been abandoned");
  refuse_if(is_running(), Reason::not_restartable, "it is running");
  refuse_if(chosen.forbids_restart(), Reason::not_restartable, "its job is not restartable");
}

void Instance::identify(const std::string& job, const std::string& parent, const std::string& fingerprint) {
  header_.set_pipeline(job);
  header_.set_parent(parent);
  header_.set_fingerprint(fingerprint);
}

void Instance::trace_as(std::string_view trace) {
  if (!trace.empty()) header_.set_trace(std::string{trace});
}

void Instance::start(std::uint64_t execution, const Params& parameters, Time now) {
  executions_.emplace_back();
  messages::JobExecution& added = change_latest();
  added.set_id(execution);
  added.set_instance(execution);
  added.set_created(to_stored(now));
  *added.mutable_parameters() = to_stored(parameters);
  update_.added = execution;
  update_.run.setup = added.parameters();

  if (!exists()) header_.set_created(to_stored(now));
  header_.add_executions(execution);
  header_.set_state(messages::READY);
  header_.clear_verdict();
  header_.clear_ended();
  header_.clear_failures();
  note("execution-created", now, std::to_string(execution));
}

void Instance::restart(std::uint64_t execution, const Params& parameters, Time now) {
  const messages::JobExecution before = latest();
  start(execution, parameters, now);
  change_latest().set_instance(before.instance());
  change_latest().set_begins_at(before.restart_at());
}

void Instance::take_up(bool restartable, Time now) {
  if (latest().status() == messages::BATCH_STARTED) return note("execution-resumed", now);
  messages::JobExecution& begun = change_latest();
  begun.set_status(messages::BATCH_STARTED);
  begun.set_started(to_stored(now));
  begun.set_forbids_restart(!restartable);
  header_.set_state(messages::RUNNING);
  note("execution-started", now);
}

void Instance::end(const messages::JobCursor::Ending& ending, const std::string& exit_status, Time now) {
  const BatchStatus status = batch_status(ending.status());
  messages::JobExecution& ended = change_latest();
  ended.set_status(ending.status());
  ended.set_exit_status(final_exit_status(exit_status, status));
  ended.set_ended(to_stored(now));
  ended.set_restart_at(ending.restart_at());
  if (ending.has_failure()) *header_.add_failures() = *ended.mutable_failure() = ending.failure();
  header_.set_state(to_stored(run_state(status)));
  header_.set_verdict(header_.state());
  header_.set_ended(to_stored(now));
  note("execution-ended", now, fmt::format("{}, exit status {}", to_string(status), ended.exit_status()));
}

void Instance::abandon(std::optional<std::uint64_t> execution, Time now) {
  const std::size_t index = index_of(execution);
  if (!has_ended(batch_status(executions_[index].status())))
    throw WrongState{fmt::format(R"(run "{}" is running; stop it first)", id_)};
  if (executions_[index].status() == messages::BATCH_ABANDONED) return;
  change(index).set_status(messages::BATCH_ABANDONED);
  note("execution-abandoned", now, std::to_string(executions_[index].id()));
}

void Instance::note(std::string event, Time now, std::string detail) {
  update_.run.history.push_back(next_history_entry(header_, {.time = now,
                                                             .event = std::move(event),
                                                             .attempt = header_.executions_size(),
                                                             .detail = std::move(detail)}));
}

messages::JobExecution& Instance::change(std::size_t index) {
  changed_.insert(index);
  return executions_[index];
}

InstanceUpdate Instance::take_update() {
  update_.run.header = header_;
  update_.state_before = std::exchange(stored_state_, from_stored(header_.state()));
  for (const std::size_t index : std::exchange(changed_, {}))
    update_.executions.push_back(executions_[index]);
  return std::exchange(update_, {});
}

}  // namespace weir::job
