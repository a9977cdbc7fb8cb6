#include "core/job/job_plan.hpp"

#include <algorithm>
#include <map>

#include "core/job/fault.hpp"
#include "core/job/settings.hpp"
#include "core/names.hpp"
#include "core/pipeline/ordering.hpp"

namespace weir::job {
namespace {

using ElementKind = jsl::Element::Kind;

/// Every character beyond ASCII is taken as a letter.
void check_id(const jsl::Text& id) {
  check_name(id.value, "its id");
  const auto begins_name = [](char letter) {
    return (letter & 0x80) != 0 || letter == '_' || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
  };
  const auto continues_name = [&](char letter) {
    return begins_name(letter) || letter == '-' || letter == '.' || (letter >= '0' && letter <= '9');
  };
  if (!begins_name(id.value.front()) || !std::ranges::all_of(id.value, continues_name))
    blame(id, "the id {} must begin with a letter or _, and have only those, digits, - and .",
          in_quotes(id.value));
}

void check_step(const jsl::Element& step) {
  if (step.artifact.given == step.chunk.has_value()) blame(step.id, "it needs either a batchlet or a chunk");
  if (step.chunk) {
    if (!step.chunk->reader.given || !step.chunk->writer.given)
      blame(step.id, "its chunk needs a reader and a writer");
    settings_of(*step.chunk);
  }
  if (!step.partition) return;
  const jsl::Partition& partition = *step.partition;
  if (partition.mapper.given &&
      !(partition.partitions.empty() && partition.threads.empty() && partition.properties.empty()))
    blame(partition.mapper.ref, "it has both a mapper and a plan");
  plan_in(partition);
}

/// The JSL reader lets none of these through, but the builder does.
void check_parts(const jsl::Element& element) {
  const auto forbid = [&](bool has_it, std::string_view part) {
    if (has_it) blame(element.id, "a {} cannot have {}", to_string(element.kind), part);
  };
  if (element.kind == ElementKind::step) return check_step(element);
  forbid(element.chunk || element.partition, "a chunk or partitions");
  forbid(!element.listeners.empty() || !element.properties.empty(), "listeners or properties");
  forbid(!element.start_limit.empty() || !element.allow_start_if_complete.empty(), "rules for its starts");
  if (element.kind == ElementKind::decision) {
    if (!element.artifact.given) blame(element.id, "it needs a decider");
    return forbid(!element.next.empty(), "a next attribute");
  }
  forbid(element.artifact.given, "a batchlet");
  forbid(element.kind == ElementKind::split && !element.transitions.empty(), "transitions");
}

/// For each node, whether it is on a cycle or can be reached from one.
std::vector<bool> at_or_after_cycles(const Prerequisites& before, const Prerequisites& after) {
  std::vector<bool> remains(before.size(), true);
  std::vector<std::size_t> waiting(before.size());
  std::vector<std::size_t> free;
  for (std::size_t node = 0; node < before.size(); ++node) {
    waiting[node] = before[node].size();
    if (waiting[node] == 0) free.push_back(node);
  }
  while (!free.empty()) {
    const std::size_t node = free.back();
    free.pop_back();
    remains[node] = false;
    for (const std::size_t next : after[node]) {
      if (--waiting[next] == 0) free.push_back(next);
    }
  }
  return remains;
}

}  // namespace

JobPlan::JobPlan(std::shared_ptr<const detail::JobDefinition> definition, std::optional<Params> parameters)
    : definition_{std::move(definition)},
      parameters_{std::move(parameters)},
      catalogue_{definition_->artifacts},
      substitution_{parameters_ ? &*parameters_ : nullptr,
                    parameters_ ? &definition_->system_properties : nullptr},
      document_{definition_->document},
      links_(document_.elements.size()) {
  checking(*definition_, nullptr, [&] {
    check_id(document_.id);
    if (links_.empty()) blame(document_.id, "the job has nothing to run");
    limits::job_elements.check(links_.size(), "the job");
    substitution_.apply(document_);
    restartable_ = truth_in(document_.restartable, "restartable", true);
  });
  for (std::size_t index = 0; index < links_.size(); ++index)
    checking(*definition_, &element(index), [&] { place(index); });
  for (std::size_t index = 0; index < links_.size(); ++index)
    checking(*definition_, &element(index), [&] { link(index); });
  check_loops();
}

void JobPlan::place(std::size_t index) {
  jsl::Element& placed = document_.elements[index];
  Links& links = links_[index];
  check_id(placed.id);
  if (placed.id == document_.id || !indexes_.emplace(placed.id.value, index).second)
    blame(placed.id, "its id is already in use");
  if (placed.partition) partitioned_.emplace(index, placed).first->second.partition->properties.clear();
  substitution_.apply(placed);
  check_parts(placed);
  links.start_limit = number_in(placed.start_limit, "start-limit", 0, 0);
  links.starts_if_complete = truth_in(placed.allow_start_if_complete, "allow-start-if-complete", false);

  if (const auto parent = placed.parent) {
    if (*parent >= index) blame(placed.id, "it comes before its parent");
    const ElementKind holder = element(*parent).kind;
    if (holder != ElementKind::flow && (holder != ElementKind::split || placed.kind != ElementKind::flow))
      blame(placed.id, "a {} cannot hold a {}", to_string(holder), to_string(placed.kind));
    links_[*parent].children.push_back(index);
    links.branch = holder == ElementKind::split ? index : links_[*parent].branch;
    limits::file_depth.check(links.depth = links_[*parent].depth + 1, "its nesting");
  }
  if (placed.kind == ElementKind::decision &&
      (placed.parent ? links_[*placed.parent].children.front() : 0) == index)
    blame(placed.id, "a decision cannot come first, as no step would have run for it to judge");
}

void JobPlan::link(std::size_t index) {
  const jsl::Element& linked = element(index);
  Links& links = links_[index];
  if ((linked.kind == ElementKind::flow || linked.kind == ElementKind::split) && links.children.empty())
    blame(linked.id, "it has nothing to run");
  if (!linked.next.empty()) links.next = target_of(linked.next, index);
  for (const jsl::Transition& transition : linked.transitions) {
    const bool leads_on = transition.kind == jsl::Transition::Kind::next;
    links.targets.push_back(leads_on ? target_of(transition.target, index) : std::nullopt);
    if (!leads_on) check_restart_position(transition.target);
    limits::exit_status_size.check(transition.exit_status.value.size(), "an exit-status");
  }
}

std::optional<std::size_t> JobPlan::target_of(const jsl::Text& target, std::size_t from) const {
  if (links_[from].branch == from)
    blame(target, "a flow of a split cannot go on to another element; the split can");
  if (target.open()) return std::nullopt;
  const std::optional<std::size_t> found = find(target.value);
  if (!found) blame(target, "it leads to {}, but no element has that id", in_quotes(target.value));
  if (element(*found).parent != element(from).parent)
    blame(target, "it leads to {}, but a transition cannot enter or leave a flow", describe(element(*found)));
  return found;
}

void JobPlan::check_restart_position(const jsl::Text& position) const {
  if (position.empty() || position.open()) return;
  const std::optional<std::size_t> found = find(position.value);
  if (!found || element(*found).parent || element(*found).kind == ElementKind::decision)
    blame(position, "restart must name a step, flow or split at the top level, not {}",
          in_quotes(position.value));
}

void JobPlan::check_loops() {
  Prerequisites certain(links_.size());
  Prerequisites possible(links_.size());
  Prerequisites successors(links_.size());
  for (std::size_t index = 0; index < links_.size(); ++index) {
    const std::vector<jsl::Transition>& transitions = element(index).transitions;
    std::vector<std::optional<std::size_t>> ways;
    bool falls_through = true;
    for (std::size_t at = 0; at < transitions.size() && falls_through; ++at) {
      const jsl::Text& on = transitions[at].on;
      ways.push_back(links_[index].targets[at]);
      falls_through = on.open() || on.empty() || on.value.find_first_not_of('*') != std::string::npos;
    }
    if (falls_through) ways.push_back(links_[index].next);
    for (const auto& way : ways) {
      if (!way) continue;
      possible[*way].push_back(index);
      successors[index].push_back(*way);
    }
    if (ways.front() && std::ranges::count(ways, ways.front()) == std::ssize(ways))
      certain[*ways.front()].push_back(index);
  }

  const auto tell = [&](const std::vector<std::size_t>& loop, std::string_view what) {
    constexpr std::size_t most_named = 10;
    std::string path;
    for (std::size_t at = 0; at < std::min(loop.size(), most_named); ++at)
      path += element(loop[at]).id.value + " > ";
    const jsl::Text& first = element(loop.front()).id;
    return located(
        *definition_, first.line,
        fmt::format("{}: {}{}{}", what, path, loop.size() > most_named ? "... > " : "", first.value));
  };
  if (const auto loop = order_nodes(certain).cycle; !loop.empty())
    throw InvalidJob{tell(loop, "the job has a loop")};
  if (const auto loop = order_nodes(possible).cycle; !loop.empty())
    warnings_.push_back(tell(loop, "the job fails if it takes this loop"));
  const std::vector<bool> after_loop = at_or_after_cycles(possible, successors);
  const std::vector<bool> before_loop = at_or_after_cycles(successors, possible);
  for (std::size_t index = 0; index < links_.size(); ++index)
    links_[index].may_recur = after_loop[index] && before_loop[index];
}

std::optional<std::size_t> JobPlan::find(const std::string& id) const {
  const auto found = indexes_.find(id);
  return found == indexes_.end() ? std::nullopt : std::optional{found->second};
}

void JobPlan::check_artifacts(Missing missing) const {
  checking(*definition_, nullptr, [&] { ArtifactCheck{catalogue_, missing}(document_); });
  for (const jsl::Element& checked : document_.elements)
    checking(*definition_, &checked, [&] { ArtifactCheck{catalogue_, missing}(checked); });
  check_outputs();
}

void JobPlan::check_outputs() const {
  // For a file and a split, the flow that writes it.
  std::map<std::pair<std::string, std::size_t>, std::size_t> writers;
  for (std::size_t index = 0; index < links_.size(); ++index) {
    const jsl::Element& step = element(index);
    const std::optional<std::string> path = catalogue_.output_of(step);
    if (!path) continue;
    checking(*definition_, &step, [&] {
      if (step.partition && plan_in(*step.partition).partitions > 1)
        blame(step.chunk->writer.ref, "all its partitions would write {}; take the path from partitionPlan",
              in_quotes(*path));
      for (auto flow = links_[index].branch; flow; flow = links_[*element(*flow).parent].branch) {
        const std::size_t first = writers.try_emplace({*path, *element(*flow).parent}, *flow).first->second;
        if (first != *flow)
          blame(step.chunk->writer.ref, "{} writes {} too", describe(element(first)), in_quotes(*path));
      }
    });
  }
}

void JobPlan::check_outputs(std::size_t step, const std::vector<Params>& partitions) const {
  if (!element(step).chunk) return;
  std::unordered_map<std::string, std::size_t> writers;
  for (std::size_t partition = 0; partition < partitions.size(); ++partition) {
    const std::optional<std::string> path = catalogue_.output_of(for_partition(step, partitions[partition]));
    const std::size_t first = path ? writers.try_emplace(*path, partition).first->second : partition;
    if (first == partition) continue;
    checking(*definition_, &element(step), [&] {
      blame(element(step).chunk->writer.ref, "partitions {} and {} would both write {}", first, partition,
            in_quotes(*path));
    });
  }
}

jsl::Element JobPlan::for_partition(std::size_t step, const Params& properties) const {
  jsl::Element copy = partitioned_.at(step);
  checking(*definition_, &copy, [&] {
    substitution_.apply(copy, &properties);
    ArtifactCheck{catalogue_, Missing::refused}(copy);
  });
  return copy;
}

}  // namespace weir::job
