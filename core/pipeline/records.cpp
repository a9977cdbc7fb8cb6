#include "core/pipeline/records.hpp"

#include <algorithm>
#include <iterator>

#include <weir/error.hpp>
#include <weir/limits.hpp>

namespace weir {
namespace {

static_assert(static_cast<int>(State::cancelled) == messages::CANCELLED);
static_assert(static_cast<int>(FailureKind::controller) == messages::Failure::CONTROLLER);

std::optional<Time> optional_time(std::int64_t stored) {
  return stored == 0 ? std::nullopt : std::optional{time_of(stored)};
}

template <class T>
void replace_if_set(std::optional<T>& older, std::optional<T>& newer) {
  if (newer) older = std::move(newer);
}

template <class Map>
void replace_entries(Map& older, Map& newer) {
  for (auto& [key, value] : newer) older.insert_or_assign(key, std::move(value));
}

}  // namespace

void RunUpdate::add(RunUpdate next) {
  replace_if_set(header, next.header);
  replace_if_set(setup, next.setup);
  replace_entries(tasks, next.tasks);
  replace_entries(checkpoints, next.checkpoints);
  replace_if_set(timers, next.timers);
  replace_if_set(controller, next.controller);
  std::ranges::move(next.history, std::back_inserter(history));
}

messages::HistoryEntry next_history_entry(messages::RunHeader& header, HistoryEntry entry) {
  header.set_history_length(header.history_length() + 1);
  entry.number = header.history_length();
  return to_stored(std::move(entry));
}

static void fill(messages::HistoryEntry& stored, HistoryEntry entry) {
  if (entry.detail.size() > limits::failure_message_size) entry.detail.resize(limits::failure_message_size);
  stored.set_number(entry.number);
  stored.set_time(to_stored(entry.time));
  stored.set_event(std::move(entry.event));
  stored.set_task(std::move(entry.task));
  stored.set_attempt(entry.attempt);
  stored.set_detail(std::move(entry.detail));
  stored.set_payload(std::move(entry.payload));
}

messages::HistoryEntry to_stored(HistoryEntry entry) {
  messages::HistoryEntry stored;
  fill(stored, std::move(entry));
  return stored;
}

std::string encode(HistoryEntry entry) {
  // A new message would allocate each of its strings.
  thread_local messages::HistoryEntry stored;
  fill(stored, std::move(entry));
  std::string bytes = stored.SerializeAsString();
  std::string{}.swap(*stored.mutable_payload());
  return bytes;
}

messages::Failure to_stored(const Failure& failure) {
  messages::Failure stored;
  stored.set_message(failure.message.substr(0, limits::failure_message_size));
  stored.set_kind(static_cast<messages::Failure::Kind>(failure.kind));
  stored.set_task(failure.task.substr(0, limits::name_size.most));
  stored.set_attempts(failure.attempts);
  stored.set_permanent(!failure.retryable);
  stored.set_output(failure.output.substr(0, limits::error_output_size));
  return stored;
}

messages::TaskFigures to_stored(const TaskMetrics& metrics) {
  messages::TaskFigures figures;
  figures.set_live_workers(metrics.live_workers);
  figures.set_queue_depth(metrics.queue_depth);
  figures.set_held_by_policy(metrics.held_by_policy);
  for (const auto counter : task_counters) figures.add_counters(metrics.*counter);
  for (const auto& [name, value] : metrics.custom) {
    figures.add_custom_names(name);
    figures.add_custom_values(value);
  }
  figures.set_breaker(static_cast<std::uint32_t>(metrics.breaker.position));
  figures.set_breaker_until(to_stored(metrics.breaker.until));
  return figures;
}

messages::RunSetup::Shape shape_of(const TaskInfo& task) {
  messages::RunSetup::Shape shape;
  for (const std::size_t source : task.sources) shape.add_sources(static_cast<std::uint32_t>(source));
  for (const std::size_t needed : task.needs) shape.add_needs(static_cast<std::uint32_t>(needed));
  shape.set_workers(task.options.workers);
  if (!task.sources.empty()) shape.set_capacity(task.options.capacity);
  shape.set_region(static_cast<std::uint32_t>(task.region));
  shape.set_finally(task.options.finally);
  shape.set_has_breaker(task.options.breaker.enabled);
  return shape;
}

messages::RunSetup to_stored(const Params& params) {
  messages::RunSetup setup;
  for (const auto& [name, value] : params) {
    auto* const param = setup.add_params();
    param->set_name(name);
    param->set_value(value);
  }
  limits::value_size.check(setup.ByteSizeLong(), "the encoding of the params");
  return setup;
}

State from_stored(messages::State state) {
  if (!messages::State_IsValid(state)) throw DecodeError{"a stored run or task has an unknown state"};
  return static_cast<State>(state);
}

Failure from_stored(const messages::Failure& failure) {
  return {.message = failure.message(),
          .kind = static_cast<FailureKind>(failure.kind()),
          .task = failure.task(),
          .attempts = failure.attempts(),
          .retryable = !failure.permanent(),
          .output = failure.output()};
}

TaskMetrics from_stored(const messages::TaskFigures& figures) {
  using Position = BreakerStatus::Position;
  TaskMetrics metrics{figures.live_workers(), figures.queue_depth(), figures.held_by_policy()};
  for (int at = 0; at < std::min<int>(figures.counters_size(), task_counters.size()); ++at)
    metrics.*task_counters[at] = figures.counters(at);
  for (int at = 0; at < std::min(figures.custom_names_size(), figures.custom_values_size()); ++at)
    metrics.custom[figures.custom_names(at)] = figures.custom_values(at);
  if (figures.breaker() <= static_cast<std::uint32_t>(Position::half_open))
    metrics.breaker = {static_cast<Position>(figures.breaker()), time_of(figures.breaker_until())};
  return metrics;
}

TaskShape shape_of(const messages::RunSetup& setup, int task) {
  if (task >= setup.shapes_size()) return {};
  const auto names = [&](const auto& links) {
    std::vector<TaskId> linked;
    for (const std::uint32_t link : links) {
      if (link >= static_cast<std::uint32_t>(setup.tasks_size()))
        throw DecodeError{"a stored task is linked to one that its run lacks"};
      linked.push_back(setup.tasks(static_cast<int>(link)));
    }
    return linked;
  };
  const messages::RunSetup::Shape& shape = setup.shapes(task);
  return {names(shape.sources()), names(shape.needs()), shape.workers(),    shape.capacity(),
          shape.region(),         shape.finally(),      shape.has_breaker()};
}

HistoryEntry from_stored(const messages::HistoryEntry& entry) {
  return {entry.number(),  time_of(entry.time()), entry.event(),  entry.task(),
          entry.attempt(), entry.detail(),        entry.payload()};
}

Params params_of(const messages::RunSetup& setup) {
  Params params;
  for (const auto& param : setup.params()) params.emplace(param.name(), param.value());
  return params;
}

Outcome outcome_of(const messages::RunHeader& header) {
  Outcome outcome{from_stored(header.verdict())};
  for (const auto& failure : header.failures()) outcome.failures.push_back(from_stored(failure));
  return outcome;
}

RunSummary summary_of(const std::string& id, const messages::RunHeader& header) {
  return {.id = id,
          .pipeline = header.pipeline(),
          .state = from_stored(header.state()),
          .created = time_of(header.created()),
          .ended = optional_time(header.ended()),
          .parent = header.parent(),
          .failures = outcome_of(header).failures,
          .is_job = !header.executions().empty()};
}

TaskStatus status_of(const TaskId& task, const messages::TaskRecord& record) {
  const bool waits = record.state() == messages::RUNNING && !record.waiting().empty();
  return {.name = task,
          .state = waits ? State::ready : from_stored(record.state()),
          .attempts = record.attempt(),
          .paused = record.paused(),
          .started = optional_time(record.started()),
          .ended = optional_time(record.ended()),
          .restart_due = optional_time(record.restart_due()),
          .failure = record.has_failure() ? std::optional{from_stored(record.failure())} : std::nullopt,
          .metrics = {.consumed = record.consumed(), .produced = record.produced()},
          .node = record.node(),
          .waiting = waits ? record.waiting() : ""};
}

}  // namespace weir
