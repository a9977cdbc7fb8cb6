#include "config/pipeline_reader.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>
#include <unordered_map>

#include <weir/limits.hpp>

#include "config/policy_keys.hpp"
#include "config/refusal.hpp"

namespace weir::config {
namespace {

using tasks::CommandKind;
using tasks::CommandTask;

bool is_variable_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return name.find_first_not_of(allowed) == std::string_view::npos && (name[0] < '0' || name[0] > '9');
}

Params read_variables(const Field& field) {
  Params variables;
  for (const Field& entry : field.entries()) {
    if (!is_variable_name(entry.name())) {
      refuse(entry.line(), "{} cannot name a variable: use letters, digits and _, and no digit first",
             in_quotes(entry.name()));
    }
    at_line(entry.line(), [&] { limits::name_size.check(entry.name().size(), "a variable's name"); });
    variables.emplace(entry.name(), entry.text());
  }
  return variables;
}

int read_workers(const Field& field) {
  const int workers = field.positive_integer();
  at_line(field.line(), [&] { limits::workers.check(static_cast<std::size_t>(workers), "the task"); });
  return workers;
}

Labels read_labels(const Field& field) {
  Labels labels;
  for (const Field& item : field.items()) {
    if (item.filled_text().contains(','))
      refuse(item.line(), "the label {} has a comma (write a list as [a, b])", in_quotes(item.text()));
    labels.push_back(item.text());
  }
  if (labels.empty()) field.mismatch("a label, or a list of labels");
  return labels;
}

/// No other node hosts the child, so it runs whole where its task does.
void adopt(CommandTask& task, std::shared_ptr<const tasks::CommandPipeline> child) {
  std::set<std::string> labels{task.options.on.begin(), task.options.on.end()};
  for (const CommandTask& inner : child->tasks) {
    labels.insert(inner.options.on.begin(), inner.options.on.end());
    task.options.with_owner = task.options.with_owner || inner.options.with_owner;
  }
  task.options.on.assign(labels.begin(), labels.end());
  task.child = std::move(child);
}

class PipelineReader {
 public:
  explicit PipelineReader(std::string default_name) : pipeline_{.name = std::move(default_name)} {}

  PipelineFile read(const Yaml& document, const Includer& include) && {
    std::vector<Key> keys{
        {"name", [&](const Field& value) { read_name(value); }},
        {"params", [&](const Field& value) { read_params(value); }},
        {"tasks", [&](const Field& value) { declare_tasks(value); }},
        {"parallel", [&](const Field& value) { pipeline_.options.parallel = value.positive_integer(); }},
        {"keep_going", [&](const Field& value) { pipeline_.options.keep_going = value.flag(); }},
        {"with_owner", [&](const Field& value) { defaults_.with_owner = value.flag(); }},
    };
    add_policy_keys(keys, defaults_);
    Field{"a pipeline file", document.line, document}.read(keys);

    // Tasks come last, since the defaults and the tasks that they name may be anywhere in the file.
    pipeline_.tasks.reserve(declared_.size());
    for (const Field& task : declared_) pipeline_.tasks.push_back(read_task(task, include));
    check_graph();
    // Files are included only now, or each check would go through all that lies below it once more.
    for (const auto& [task, path] : inclusions_) adopt(pipeline_.tasks[task], include.pipeline(path));
    return {std::make_shared<const tasks::CommandPipeline>(std::move(pipeline_)), params_line_};
  }

 private:
  void read_name(const Field& field) {
    pipeline_.name = field.filled_text();
    at_line(field.line(), [&] { limits::name_size.check(pipeline_.name.size(), "the pipeline's name"); });
  }

  void read_params(const Field& field) {
    pipeline_.options.params = read_variables(field);
    params_line_ = field.line();
  }

  void declare_tasks(const Field& field) {
    tasks_line_ = field.line();
    declared_ = field.entries();
    at_line(tasks_line_, [&] { limits::tasks.check(declared_.size(), "the pipeline"); });
    for (const Field& task : declared_) lines_.emplace(task.name(), task.line());
  }

  CommandTask read_task(const Field& field, const Includer& include) {
    if (!field.is_map()) field.mismatch("a map, such as {run: COMMAND}");
    CommandTask task{.name = TaskId{field.name()}, .options = defaults_};
    std::optional<Field> work;
    std::optional<Field> artifacts;
    // Each with the kind of source that it is for, or none for either.
    std::vector<std::pair<Field, std::optional<CommandKind>>> source_keys;
    const auto taking = [&](const Field& value) {
      return source_keys.emplace_back(value, CommandKind::queue).first;
    };
    const auto work_of_kind = [&](CommandKind kind) {
      return [&, kind](const Field& value) {
        if (work)
          refuse(value.line(), "task {} has both {} and {}", in_quotes(task.name), work->name(),
                 value.name());
        work = value;
        task.kind = kind;
      };
    };
    std::vector<Key> keys{
        {"run", work_of_kind(CommandKind::run)},
        {"each", work_of_kind(CommandKind::each)},
        {"pipeline", work_of_kind(CommandKind::pipeline)},
        {"job", work_of_kind(CommandKind::job)},
        {"artifacts", [&](const Field& value) { artifacts = value; }},
        {"queue", work_of_kind(CommandKind::queue)},
        {"log", work_of_kind(CommandKind::log)},
        {"processor",
         [&](const Field& value) {
           task.reading.processor = source_keys.emplace_back(value, CommandKind::log).first.filled_text();
         }},
        {"segments",
         [&](const Field& value) {
           task.reading.segments = source_keys.emplace_back(value, CommandKind::log).first.positive_integer();
         }},
        {"drain",
         [&](const Field& value) {
           task.taking.drain = source_keys.emplace_back(value, std::nullopt).first.flag();
         }},
        {"in_flight", [&](const Field& value) { task.taking.in_flight = taking(value).positive_integer(); }},
        {"visibility", [&](const Field& value) { task.taking.visibility = taking(value).duration(); }},
        {"max_deliveries",
         [&](const Field& value) { task.taking.retry.attempts = taking(value).positive_integer(); }},
        {"from", [&](const Field& value) { task.from = read_links(value); }},
        {"needs", [&](const Field& value) { task.needs = read_links(value); }},
        {"stdin", [&](const Field& value) { task.reads_standard_input = claim_standard_input(value); }},
        {"workers", [&](const Field& value) { task.options.workers = read_workers(value); }},
        {"ordered", [&](const Field& value) { task.options.ordered = value.flag(); }},
        {"finally", [&](const Field& value) { task.options.finally = value.flag(); }},
        {"env", [&](const Field& value) { task.env = read_variables(value); }},
        {"dir", [&](const Field& value) { task.dir = value.filled_text(); }},
        {"on", [&](const Field& value) { task.options.on = read_labels(value); }},
        {"with_owner", [&](const Field& value) { task.options.with_owner = value.flag(); }},
    };
    add_policy_keys(keys, task.options);
    field.read(keys);

    if (!work)
      refuse(field.line(), "task {} needs one of run, each, pipeline, job, queue and log",
             in_quotes(task.name));
    if (artifacts && task.kind != CommandKind::job)
      refuse(artifacts->line(), "only a job task can have artifacts");
    const bool is_source = (task.kind == CommandKind::queue || task.kind == CommandKind::log) &&
                           !task.reads_standard_input && task.from.empty();
    for (const auto& [key, kind] : source_keys) {
      if (is_source && kind.value_or(task.kind) == task.kind) continue;
      refuse(key.line(), "only a {} task without input can have {}",
             !kind                      ? "log or queue"
             : kind == CommandKind::log ? "log"
                                        : "queue",
             key.name());
    }
    if (task.kind == CommandKind::pipeline) {
      task.child = std::make_shared<const tasks::CommandPipeline>();
      inclusions_.emplace_back(pipeline_.tasks.size(), *work);
    } else if (task.kind == CommandKind::job) {
      task.job = include.job(*work, artifacts);
    } else {
      task.command = work->filled_text();
    }
    check_keys_agree(task, field.line());
    return task;
  }

  std::vector<TaskId> read_links(const Field& field) const {
    std::vector<TaskId> links;
    for (const Field& item : field.items()) {
      if (!lines_.contains(item.filled_text())) {
        const bool meant_a_list = item.text().contains(',');
        refuse(item.line(), "{}{}",
               unknown_name("task", item.text(), std::views::transform(declared_, &Field::name)),
               meant_a_list ? " (write a list as [a, b])" : "");
      }
      links.push_back(item.text());
    }
    return links;
  }

  bool claim_standard_input(const Field& field) {
    if (!field.flag()) return false;
    if (stdin_line_)
      refuse(field.line(), "only one task can have stdin: true, and line {} has it", *stdin_line_);
    stdin_line_ = field.line();
    return true;
  }

  static void check_keys_agree(const CommandTask& task, int line) {
    const auto require = [&](bool condition, std::string_view complaint) {
      if (!condition) refuse(line, "task {} {}", in_quotes(task.name), complaint);
    };
    const bool has_input = task.reads_standard_input || !task.from.empty();
    require(!task.reads_standard_input || task.from.empty(),
            "has both from and stdin: true, but only one input");
    require(task.kind != CommandKind::each || has_input,
            "runs for each line of its input, so it needs from or stdin: true");
    require(task.kind != CommandKind::job || !has_input,
            "is a job, which takes no input; use needs, and pass data in files");
    require(task.kind == CommandKind::each || !task.options.ordered,
            "is ordered, which only an each task can be");
  }

  void check_graph() const {
    try {
      tasks::make_pipeline(pipeline_, {}).graph();
    } catch (const InvalidPipeline& error) {
      const auto task = error.tasks.empty() ? lines_.end() : lines_.find(error.tasks.front());
      throw Refusal{task == lines_.end() ? tasks_line_ : task->second, error.what()};
    }
  }

  tasks::CommandPipeline pipeline_;
  TaskOptions defaults_;
  std::vector<Field> declared_;
  /// The index of each `pipeline` task, and its path.
  std::vector<std::pair<std::size_t, Field>> inclusions_;
  std::unordered_map<std::string_view, int> lines_;
  int params_line_ = 1;
  int tasks_line_ = 1;
  std::optional<int> stdin_line_;
};

}  // namespace

PipelineFile read_pipeline(const Yaml& document, std::string default_name, const Includer& include) {
  return PipelineReader{std::move(default_name)}.read(document, include);
}

}  // namespace weir::config
