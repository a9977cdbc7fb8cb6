#include "actors/pipeline/remote/deployment.hpp"

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/pipeline/remote/line.hpp"
#include "actors/pipeline/remote/signals.hpp"
#include "core/overloaded.hpp"

namespace weir::remote {

Deployment::Deployment(Setup setup)
    : setup_{std::move(setup)}, crew_{setup_.tenure, setup_.report, setup_.saved_policy} {}

void Deployment::carry_out(std::vector<RunEffect> effects) {
  std::vector<RunEffect> local;
  local.reserve(effects.size());
  for (RunEffect& effect : effects) {
    const std::optional<std::size_t> region = region_of(effect);
    if (std::holds_alternative<OpenRegion>(effect)) open(*region, local);
    const bool closes = std::holds_alternative<CloseRegion>(effect);
    const auto away = region ? away_.find(*region) : away_.end();
    if (away == away_.end()) {
      if (closes) here_.erase(*region);
      local.push_back(std::move(effect));
    } else {
      forward(away->second, std::move(effect));
      if (closes) away_.erase(away);
    }
  }
  crew_.carry_out(std::move(local));
  flush();
  look_for_nodes();
}

std::optional<std::size_t> Deployment::region_of(const RunEffect& effect) const {
  using Found = std::optional<std::size_t>;
  return std::visit(
      Overloaded{[](const OpenRegion& open) -> Found { return open.region; },
                 [](const CloseRegion& close) -> Found { return close.region; },
                 [](const Notice& /*notice*/) -> Found { return std::nullopt; },
                 [this](const auto& order) -> Found { return graph().tasks[order.task].region; }},
      effect);
}

/// Runs are spread evenly themselves, so one region of each stays, and costs nothing more than it would
/// alone.
void Deployment::open(std::size_t region, std::vector<RunEffect>& local) {
  if (auto before = away_.extract(region)) forward(before.mapped(), CloseRegion{region});
  here_.erase(region);
  const RegionInfo& info = graph().regions[region];
  const bool fits = has_labels(tenure().node->labels(), info.on);
  if (!fits || (!here_.empty() && !info.with_owner)) {
    local.emplace_back(CloseRegion{region});
    away_[region].stage = suspended_ ? Away::Stage::lost : Away::Stage::unplaced;
    return;
  }
  if (setup_.spreads) here_.insert(region);
  if (!info.on.empty()) setup_.report(RegionPlaced{region, {tenure().node->name()}});
}

void Deployment::forward(Away& away, RunEffect effect) {
  const auto* const start = std::get_if<StartAttempt>(&effect);
  if (start != nullptr) attempts_[start->task] = Reported::nothing;
  if (away.stage == Away::Stage::sent) return links_.at(away.line).line->send(order_signal(effect));
  if (away.stage == Away::Stage::lost) {
    if (start != nullptr) cut_off(start->task);
    return;
  }
  const auto* const stop = std::get_if<StopAttempt>(&effect);
  if (stop == nullptr) return away.held.push_back(std::move(effect));
  std::erase_if(away.held, [stop](const RunEffect& held) {
    const auto* const withdrawn = std::get_if<StartAttempt>(&held);
    return withdrawn != nullptr && withdrawn->task == stop->task;
  });
  cut_off(stop->task);
}

void Deployment::dispatch(std::size_t region, Away& away) {
  const Link& link = links_.at(away.line);
  away.stage = Away::Stage::sent;
  setup_.report(RegionPlaced{region, {link.node.name}});
  // Whoever ran the pipeline here would look here for what it prints.
  if (!setup_.spreads) tell_user(region, "runs on " + link.node.name);
  for (const std::size_t task : graph().regions[region].tasks) {
    if (!graph().tasks[task].per_item || !has_policy(graph().tasks[task].options)) continue;
    crew_.forget_policy(task);
    link.line->send(policy_signal(task, setup_.saved_policy(task)));
  }
  for (auto& [source, checkpoint] : std::get<OpenRegion>(away.held.front()).checkpoints)
    link.line->send(checkpoint_signal(source, std::move(checkpoint)));
  for (const RunEffect& effect : std::exchange(away.held, {})) link.line->send(order_signal(effect));
}

/// What is said of a region that has since closed or moved counts for nothing.
void Deployment::accept(const Link& link, Signal& signal) {
  const std::size_t task = signal.subject();
  if (task >= graph().tasks.size()) return;
  const auto away = away_.find(graph().tasks[task].region);
  if (away == away_.end() || away->second.line != link.line->id()) return;

  if (signal.has_checkpoint()) tenure().progress->checkpoint(task, std::move(*signal.mutable_checkpoint()));
  if (signal.kind_case() == Signal::kPolicy) tenure().progress->policy(task, signal.policy());
  if (signal.kind_case() == Signal::kBan) away->second.restart_forbidden = signal.ban();
  if (signal.has_figures()) tenure().board->show_remote(task, link.line->id(), from_stored(signal.figures()));
  std::optional<RunInput> input = report_in(signal, graph());
  const auto attempt = attempts_.find(task);
  if (!input || attempt == attempts_.end()) return;
  if (!signal.has_notice()) attempt->second = signal.has_ended() ? Reported::end : Reported::start;
  setup_.report(std::move(*input));
}

void Deployment::cut_off(std::size_t task) {
  const auto attempt = attempts_.find(task);
  if (attempt == attempts_.end()) return;
  const Reported before = std::exchange(attempt->second, Reported::end);
  if (before == Reported::nothing && !suspended_) setup_.report(AttemptStarted{task});
  if (before == Reported::end) return;
  setup_.report(AttemptEnded{.task = task,
                             .state = State::cancelled,
                             .restart_forbidden = away_.at(graph().tasks[task].region).restart_forbidden});
}

void Deployment::attempt_ended(std::size_t task) {
  crew_.attempt_ended(task);
  attempts_.erase(task);
}

void Deployment::suspend(SuspendAttempt suspend) {
  crew_.suspend(suspend);
  suspended_ = true;
  for (const auto& [region, away] : away_) {
    if (away.stage == Away::Stage::unplaced) give_up(region);
  }
  // The other nodes watch the lease themselves, and could not be heard without it.
  if (suspend.reason == StopReason::lease_lost) return handle(GraceEnded{});
  Signal signal;
  signal.set_suspend_within_seconds(suspend.grace.count());
  for (const auto& [id, link] : links_) link.line->send(signal);
  flush();
  if (links_.empty()) return;
  grace_ = tenure().clock.at(later(tenure().clock.now(), suspend.grace),
                             [tell = setup_.tell] { tell(GraceEnded{}); });
}

std::shared_ptr<CallGate> Deployment::route(std::size_t task, BreakerCommand command) {
  const auto away = away_.find(graph().tasks[task].region);
  if (away == away_.end() || away->second.stage != Away::Stage::sent) return crew_.gate(task);
  Signal signal = signal_about(task);
  signal.set_breaker_command(static_cast<int>(command));
  links_.at(away->second.line).line->send(std::move(signal));
  flush();
  return nullptr;
}

void Deployment::tell_user(std::size_t region, std::string_view what) const {
  const TaskId& first = graph().tasks[graph().regions[region].tasks.front()].name;
  tenure().services->log(LogLevel::info,
                         fmt::format(R"(the region of task "{}" in run "{}" {})", first, tenure().id, what));
}

void Deployment::flush() const {
  for (const auto& [id, link] : links_) link.line->flush();
}

void Deployment::hang_up() {
  for (const auto& [id, link] : links_) link.line->drop();
}

}  // namespace weir::remote
