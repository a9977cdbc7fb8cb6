// The half of Deployment that finds nodes for regions, and gives them up.

#include <algorithm>

#include <fmt/core.h>

#include "actors/node.hpp"
#include "actors/pipeline/remote/candidates.hpp"
#include "actors/pipeline/remote/deployment.hpp"
#include "actors/pipeline/remote/line.hpp"
#include "actors/pipeline/remote/signals.hpp"

namespace weir::remote {

void Deployment::hear(News news) {
  std::visit([this](const auto& alternative) { handle(alternative); }, news);
}

void Deployment::look_for_nodes() {
  const auto homeless = [](const auto& entry) {
    return entry.second.stage == Away::Stage::unplaced && entry.second.line.empty() &&
           entry.second.waiting.empty();
  };
  if (std::ranges::any_of(away_, homeless)) handle(LookForNodes{});
}

void Deployment::handle(LookForNodes /*look*/) {
  if (std::exchange(reading_nodes_, true)) return;
  live_nodes(*tenure().node).then([tell = setup_.tell](std::vector<NodeStatus> nodes) {
    tell(NodesRead{std::move(nodes)});
  });
}

void Deployment::handle(const NodesRead& read) {
  reading_nodes_ = false;
  std::vector<Candidate> nodes = trusted(read.nodes);
  std::vector<std::size_t> homeless;
  for (const auto& [region, away] : away_) {
    if (away.stage == Away::Stage::unplaced && away.line.empty()) homeless.push_back(region);
  }
  // Those with less choice go first.
  std::ranges::sort(homeless, {}, [this](std::size_t region) {
    return std::pair{graph().regions[region].on.empty(), region};
  });
  for (const std::size_t region : homeless) place(region, nodes);
  flush();
}

std::vector<Candidate> Deployment::trusted(const std::vector<NodeStatus>& nodes) {
  std::vector<Candidate> found = candidates(*tenure().node, graph(), nodes, Share::regions);
  shunned_.remove_from(found, tenure().clock.now());
  // A node's own count lags behind what it has just been given.
  std::map<std::string, std::set<std::size_t>> given;
  for (const auto& [task, reported] : attempts_) {
    const auto away = away_.find(graph().tasks[task].region);
    if (away != away_.end() && !away->second.line.empty())
      given[links_.at(away->second.line).node.id].insert(away->first);
  }
  for (Candidate& node : found) node.load = std::max(node.load, given[node.id].size());
  return found;
}

void Deployment::place(std::size_t region, std::vector<Candidate>& nodes) {
  Away& away = away_.at(region);
  const RegionInfo& info = graph().regions[region];
  const Candidate* const chosen = choose(nodes, info.on);
  if (chosen == nullptr) {
    const Duration pause = std::min<Duration>(setup_.lease.period / 4, std::chrono::seconds{1});
    next_look_ = tenure().services->clock->after(pause, [tell = setup_.tell] { tell(LookForNodes{}); });
    const std::string why = why_unplaced(nodes, info.on);
    if (std::exchange(away.waiting, why) == why) return;
    setup_.report(RegionPlaced{region, {.waiting = why}});
    tell_user(region, "waits: " + why);
  } else if (chosen->id == tenure().node->id()) {
    setup_.report(RegionPlaced{region, {chosen->name}});
    for (const std::size_t task : info.tasks) {
      if (attempts_.contains(task) && attempts_[task] == Reported::nothing) attempts_.erase(task);
    }
    here_.insert(region);
    crew_.carry_out(std::move(away_.extract(region).mapped().held));
  } else {
    const Link& link = link_to(*chosen);
    away.line = link.line->id();
    away.waiting.clear();
    if (link.answered) dispatch(region, away);
  }
}

const Deployment::Link& Deployment::link_to(const Candidate& node) {
  for (const auto& [id, link] : links_) {
    if (link.node.id == node.id) return link;
  }
  const LineTerms terms = owners_terms(tenure().id, setup_.lease);
  const std::string& id = terms.layout.id;
  const auto line = std::make_shared<Line>(
      tenure().services, terms,
      Line::Ear{[tell = setup_.tell, id](std::vector<Signal> signals) {
                  tell(Heard{id, std::make_shared<std::vector<Signal>>(std::move(signals))});
                },
                [tell = setup_.tell, id](std::string why) { tell(LineBroke{id, std::move(why)}); }});
  Signal briefing;
  briefing.mutable_briefing()->set_round(tenure().round);
  *briefing.mutable_briefing()->mutable_setup() = to_stored(tenure().params);
  briefing.mutable_briefing()->set_trace(std::string{tenure().trace.text()});
  line->send(std::move(briefing));
  line->invite(graph().name, node.id);
  return links_[id] = {line, node};
}

void Deployment::handle(const Heard& heard) {
  const auto link = links_.find(heard.line);
  if (link == links_.end()) return;
  for (Signal& signal : *heard.signals) {
    if (signal.left()) return lose(heard.line, false);
    accept(link->second, signal);
  }
  if (std::exchange(link->second.answered, true)) return;
  for (auto& [region, away] : away_) {
    if (away.line == heard.line) dispatch(region, away);
  }
  flush();
}

void Deployment::handle(const LineBroke& broke) {
  const auto link = links_.find(broke.line);
  if (link == links_.end()) return;
  tenure().services->log(LogLevel::warning, fmt::format(R"(run "{}" gives up node {}: {})", tenure().id,
                                                        link->second.node.name, broke.why));
  lose(broke.line, true);
}

void Deployment::handle(GraceEnded /*ended*/) {
  while (!links_.empty()) lose(std::string{links_.begin()->first}, false);
}

void Deployment::lose(const std::string& line, bool crashed) {
  const Link link = std::move(links_.extract(line).mapped());
  link.line->drop();
  tenure().board->forget_remote(line);
  shunned_.add(link.node, tenure().clock.now(), setup_.lease.period);

  NodeGone gone{.node = link.node.name, .crashed = crashed};
  for (auto& [region, away] : away_) {
    if (away.line != line) continue;
    away.line.clear();
    if (away.stage == Away::Stage::sent) gone.regions.push_back(region);
  }
  if (!gone.regions.empty()) setup_.report(gone);
  for (const std::size_t region : gone.regions) give_up(region);
  look_for_nodes();
}

void Deployment::give_up(std::size_t region) {
  Away& away = away_.at(region);
  const bool had_node = away.stage == Away::Stage::sent;
  away = {.stage = Away::Stage::lost, .restart_forbidden = std::move(away.restart_forbidden)};
  for (const std::size_t task : graph().regions[region].tasks) {
    if (had_node && attempts_.contains(task)) tenure().board->strand(task);
    cut_off(task);
  }
}

}  // namespace weir::remote
