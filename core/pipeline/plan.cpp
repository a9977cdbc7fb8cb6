#include "core/pipeline/plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include "core/names.hpp"
#include "core/pipeline/ordering.hpp"
#include "core/pipeline/task_checks.hpp"

namespace weir {
namespace {

using detail::Port;
using detail::TaskKind;

void sort_unique(auto& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// Checks a definition while turning it into a plan, one concern at a time.
class Planner {
 public:
  explicit Planner(const detail::Definition& definition) : definition_{definition} {}

  Plan make() && {
    add_tasks();
    for (std::size_t task = 0; task < size(); ++task) link(task);
    for (std::size_t task = 0; task < size(); ++task) check_ends(task);
    const std::vector<std::size_t> upstream_first = order_tasks();
    form_regions();
    link_regions();
    trace_checkpoints(upstream_first);
    return std::move(plan_);
  }

 private:
  std::size_t size() const { return definition_.tasks.size(); }
  const TaskId& name(std::size_t task) const { return definition_.tasks[task].name; }

  /// The message's first argument is the task's name.
  template <class... Extra>
  [[noreturn]] void refuse(std::string_view message, std::size_t task, const Extra&... extra) const {
    throw InvalidPipeline{fmt::format(fmt::runtime(message), name(task), extra...), {name(task)}};
  }

  template <class... Extra>
  [[noreturn]] void refuse_link(std::string_view message, std::size_t task, const TaskId& other,
                                const Extra&... extra) const {
    throw InvalidPipeline{fmt::format(fmt::runtime(message), name(task), other, extra...),
                          {name(task), other}};
  }

  void add_tasks() {
    try {
      check_name(definition_.name, "the pipeline's name");
      if (definition_.options.parallel < 1) throw InvalidArgument{"parallel must be at least 1"};
      if (definition_.tasks.empty()) throw InvalidArgument{"the pipeline has no tasks"};
    } catch (const InvalidArgument& error) {
      throw InvalidPipeline{error.what(), {}};
    }
    for (std::size_t index = 0; index < size(); ++index) {
      const detail::TaskDefinition& task = definition_.tasks[index];
      check_task(task);
      if (!graph_.indexes.emplace(task.name, index).second) refuse(R"(two tasks are named "{}")", index);
      graph_.tasks.push_back(
          {.name = task.name, .options = task.options, .per_item = task.body.kind == TaskKind::per_item});
      plan_.tasks.push_back({task.body});
    }
  }

  std::size_t resolve(std::size_t task, const TaskId& other) const {
    const auto found = graph_.indexes.find(other);
    if (found == graph_.indexes.end()) refuse_link(R"(task "{}" names the unknown task "{}")", task, other);
    return found->second;
  }

  void link(std::size_t task) {
    TaskInfo& info = graph_.tasks[task];
    std::set<std::pair<std::size_t, Port>> edges;
    for (const detail::Outlet& outlet : definition_.tasks[task].from) {
      const std::size_t source = resolve(task, outlet.task);
      if (!edges.emplace(source, outlet.port).second) continue;
      check_edge(source, outlet.port, task);
      TaskPlan& from = plan_.tasks[source];
      (outlet.port == Port::main ? from.main_edges : from.dead_letter_edges).push_back(task);
      auto& subscribers = graph_.tasks[source].subscribers;
      if (!subscribers.empty() && subscribers.back() == task) continue;
      subscribers.push_back(task);
      info.sources.push_back(source);
    }
    for (const TaskId& needed : definition_.tasks[task].needs) info.needs.push_back(resolve(task, needed));
    sort_unique(info.needs);
  }

  void check_edge(std::size_t source, Port port, std::size_t task) const {
    const detail::TaskBody& from = plan_.tasks[source].body;
    const detail::ItemType& input = *plan_.tasks[task].body.input;
    if (graph_.tasks[source].options.finally != graph_.tasks[task].options.finally) {
      refuse_link(R"(task "{}" reads from "{}", but only one of them is a finally task)", task, name(source));
    }
    if (port == Port::dead_letters) {
      if (from.kind != TaskKind::per_item)
        refuse(R"(task "{}" has no dead letters, as it is not per-item)", source);
      if (!from.can_keep_item) {
        refuse(R"(task "{}" has dead letters, so it must take its move-only item by const reference)",
               source);
      }
    } else if (from.output == nullptr) {
      refuse_link(R"(task "{}" reads from "{}", which has no output)", task, name(source));
    } else if (from.output->id != input.id) {
      refuse_link(R"(task "{}" reads from "{}", which emits {} and not {})", task, name(source),
                  boost::core::demangle(from.output->id.name()), boost::core::demangle(input.id.name()));
    }
  }

  void check_ends(std::size_t task) const {
    const TaskPlan& own = plan_.tasks[task];
    if (own.body.input != nullptr && graph_.tasks[task].sources.empty()) {
      refuse(R"(task "{}" has an input with no source)", task);
    }
    if (own.body.output != nullptr && own.main_edges.empty())
      refuse(R"(task "{}" has an output with no subscriber)", task);
    for (const auto* edges : {&own.main_edges, &own.dead_letter_edges}) {
      if (edges->size() > 1 && !plan_.tasks[edges->front()].body.input->copyable) {
        refuse(R"(task "{}" has several subscribers, but its items cannot be copied)", task);
      }
    }
  }

  std::vector<std::size_t> order_tasks() const {
    Prerequisites before;
    for (const TaskInfo& task : graph_.tasks) {
      before.push_back(task.sources);
      before.back().insert(before.back().end(), task.needs.begin(), task.needs.end());
    }
    Ordering ordering = order_nodes(before);
    if (ordering.cycle.empty()) return std::move(ordering.order);
    std::vector<TaskId> names;
    names.reserve(ordering.cycle.size());
    for (const std::size_t task : ordering.cycle) names.push_back(name(task));
    throw InvalidPipeline{
        fmt::format("the tasks form a cycle: {} -> {}", fmt::join(names, " -> "), names.front()), names};
  }

  void form_regions() {
    std::vector<bool> placed(size());
    for (std::size_t first = 0; first < size(); ++first) {
      if (placed[first]) continue;
      RegionInfo region{.tasks = {first}, .finally = graph_.tasks[first].options.finally};
      placed[first] = true;
      for (std::size_t next = 0; next < region.tasks.size(); ++next) {
        TaskInfo& task = graph_.tasks[region.tasks[next]];
        task.region = graph_.regions.size();
        for (const auto* neighbours : {&task.sources, &task.subscribers}) {
          for (const std::size_t neighbour : *neighbours) {
            if (!placed[neighbour]) region.tasks.push_back(neighbour);
            placed[neighbour] = true;
          }
        }
      }
      std::ranges::sort(region.tasks);
      gather_placement(region);
      graph_.regions.push_back(std::move(region));
    }
  }

  void gather_placement(RegionInfo& region) const {
    for (const std::size_t task : region.tasks) {
      const TaskOptions& options = graph_.tasks[task].options;
      region.on.insert(region.on.end(), options.on.begin(), options.on.end());
      region.with_owner = region.with_owner || options.with_owner;
      if (region.with_owner && !region.on.empty()) {
        refuse(
            R"(the region of task "{}" must stay with the run's owner, as one that reads standard input does, so it cannot be on "{}")",
            task, region.on.front());
      }
    }
    sort_unique(region.on);
  }

  void link_regions() {
    Prerequisites before(graph_.regions.size());
    for (std::size_t task = 0; task < size(); ++task) {
      const TaskInfo& info = graph_.tasks[task];
      for (const std::size_t needed : info.needs) {
        if (graph_.tasks[needed].options.finally && !info.options.finally) {
          refuse_link(R"(task "{}" needs "{}", a finally task, which runs after it)", task, name(needed));
        }
        // A finally task comes after the others anyway, and runs whether or not they complete.
        if (info.options.finally && !graph_.tasks[needed].options.finally) continue;
        before[info.region].push_back(graph_.tasks[needed].region);
      }
    }
    if (const Ordering ordering = order_nodes(before); !ordering.cycle.empty())
      refuse_waiting(ordering.cycle);
    for (std::size_t region = 0; region < before.size(); ++region) {
      sort_unique(before[region]);
      for (const std::size_t needed : before[region]) graph_.regions[needed].needed_by.push_back(region);
      graph_.regions[region].needs = std::move(before[region]);
    }
  }

  [[noreturn]] void refuse_waiting(const std::vector<std::size_t>& regions) const {
    std::vector<TaskId> names;
    std::vector<std::string> links;
    for (std::size_t step = 0; step < regions.size(); ++step) {
      const auto [task, needed] = need_between(regions[(step + 1) % regions.size()], regions[step]);
      names.insert(names.end(), {name(task), name(needed)});
      links.push_back(fmt::format(R"("{}" needs "{}")", name(task), name(needed)));
    }
    throw InvalidPipeline{
        fmt::format("{}, but tasks joined by edges start together, so they would wait for themselves",
                    fmt::join(links, " and ")),
        names};
  }

  std::pair<std::size_t, std::size_t> need_between(std::size_t waiting, std::size_t awaited) const {
    for (const std::size_t task : graph_.regions[waiting].tasks) {
      for (const std::size_t needed : graph_.tasks[task].needs) {
        if (graph_.tasks[needed].region == awaited) return {task, needed};
      }
    }
    throw std::logic_error{"linked regions have no linked tasks"};
  }

  /// A hook's state is stored with one source's checkpoint, so it must not hold another source's items.
  void trace_checkpoints(const std::vector<std::size_t>& upstream_first) {
    constexpr auto several = static_cast<std::size_t>(-1);
    std::vector<std::size_t> origin(size());
    for (const std::size_t task : upstream_first) {
      const TaskInfo& info = graph_.tasks[task];
      TaskPlan& own = plan_.tasks[task];
      origin[task] = info.sources.empty() ? task : origin[info.sources.front()];
      for (const std::size_t source : info.sources) {
        const TaskPlan& from = plan_.tasks[source];
        own.tracked = own.tracked || from.tracked || from.body.kind == TaskKind::resumable_source;
        if (origin[source] != origin[task]) origin[task] = several;
      }
      if (info.options.hook.save) {
        if (!own.tracked)
          refuse(R"(task "{}" has a checkpoint hook, but no resumable source feeds it)", task);
        if (origin[task] == several)
          refuse(R"(task "{}" has a checkpoint hook, so only one source may feed it)", task);
        plan_.tasks[origin[task]].hooked.push_back(task);
      } else if (own.tracked && !info.options.stateless) {
        refuse(
            R"(task "{}" is downstream of a resumable source, so it must be stateless or have a checkpoint hook)",
            task);
      }
    }
  }

  const detail::Definition& definition_;
  Plan plan_{.graph = {.name = definition_.name, .options = definition_.options},
             .tasks = {},
             .controller = definition_.controller,
             .listeners = definition_.listeners};
  Graph& graph_ = plan_.graph;
};

}  // namespace

std::shared_ptr<const Plan> make_plan(const Pipeline& pipeline) {
  return std::make_shared<const Plan>(Planner{pipeline.definition()}.make());
}

}  // namespace weir
