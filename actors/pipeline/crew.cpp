#include "actors/pipeline/crew.hpp"

#include "actors/node.hpp"
#include "core/overloaded.hpp"

namespace weir {

Crew::Crew(std::shared_ptr<const Tenure> tenure, std::function<void(RunInput)> report,
           std::function<std::string(std::size_t)> saved_policy)
    : tenure_{std::move(tenure)}, report_{std::move(report)}, saved_policy_{std::move(saved_policy)} {}

Crew::~Crew() { tenure_->node->count_regions(-std::ssize(attempts_by_region_)); }

void Crew::carry_out(std::vector<RunEffect> effects) {
  // A task that is started and stopped in one commit, as on resuming a cancelled run, gets no worker.
  std::unordered_map<std::size_t, std::optional<StopReason>> starts;
  for (const RunEffect& effect : effects) {
    if (const auto* const start = std::get_if<StartAttempt>(&effect)) starts[start->task].reset();
    const auto* const stop = std::get_if<StopAttempt>(&effect);
    if (stop != nullptr && starts.contains(stop->task)) starts[stop->task] = stop->reason;
  }

  for (RunEffect& effect : effects) {
    std::visit(Overloaded{
                   [&](OpenRegion& open) {
                     const std::size_t region = open.region;
                     if (!suspended_) regions_[region] = Region::open(*tenure_, std::move(open));
                   },
                   [&](const CloseRegion& close) { regions_.erase(close.region); },
                   [&](const StartAttempt& attempt) {
                     if (!suspended_) start(attempt, starts[attempt.task]);
                   },
                   [&](const StopAttempt& stop) { tell(stop.task, stop); },
                   [&](const AdjustAttempt& adjust) { tell(adjust.task, adjust); },
                   [&](Notice& notice) { tenure_->listeners->announce(std::move(notice)); },
               },
               effect);
  }
}

void Crew::start(const StartAttempt& start, std::optional<StopReason> stop) {
  const std::size_t region = tenure_->plan->graph.tasks[start.task].region;
  attempts_[start.task] = spawn_task({tenure_, start, gate(start.task)}, regions_.at(region), stop, report_);
  count_attempt(start.task, +1);
}

void Crew::attempt_ended(std::size_t task) {
  if (attempts_.erase(task) > 0) count_attempt(task, -1);
}

void Crew::count_attempt(std::size_t task, int change) {
  const std::size_t region = tenure_->plan->graph.tasks[task].region;
  const std::ptrdiff_t before = std::ssize(attempts_by_region_);
  attempts_by_region_[region] += change;
  if (attempts_by_region_[region] == 0) attempts_by_region_.erase(region);
  tenure_->node->count_regions(std::ssize(attempts_by_region_) - before);
}

void Crew::tell(std::size_t task, TaskMessage message) const {
  if (const auto found = attempts_.find(task); found != attempts_.end())
    found->second.send(std::move(message));
}

void Crew::suspend(SuspendAttempt suspend) {
  suspended_ = true;
  for (const auto& [task, attempt] : attempts_) attempt.send(suspend);
}

std::shared_ptr<CallGate> Crew::gate(std::size_t task) {
  const TaskInfo& info = tenure_->plan->graph.tasks[task];
  if (!info.per_item || !has_policy(info.options)) return nullptr;
  std::shared_ptr<CallGate>& gate = gates_[task];
  if (!gate) gate = std::make_shared<CallGate>(tenure_, task, saved_policy_(task));
  return gate;
}

}  // namespace weir
