#include "tasks/command_pipeline.hpp"

#include <chrono>

#include <fmt/core.h>
#include <unistd.h>

#include <weir/limits.hpp>

#include "tasks/handlers.hpp"
#include "tasks/log_task.hpp"
#include "tasks/queue_task.hpp"
#include "tasks/version.hpp"

namespace weir::tasks {
namespace {

using In = Source<Chunk>;
using Out = Sink<Chunk>;

/// A command is killed at its stop timeout. Its worker gets this much longer to see it die.
constexpr std::chrono::seconds time_to_die{5};

TaskOptions engine_options(const PlannedTask& task, Versions& versions) {
  TaskOptions options = task.options;
  options.stateless = task.tracked;
  options.capacity = limits::queued_chunks;
  options.version = versions.of(task);
  options.with_owner = options.with_owner || task.reads_standard_input;
  if (task.prints_per_line()) options.timeout = forever;  // Its handler times the command alone.
  if (task.nests()) {
    if (options.workers > 1) {
      throw InvalidPipeline{fmt::format("task \"{}\": a {} cannot have several workers", task.name,
                                        task.job ? "job" : "pipeline"),
                            {task.name}};
    }
    options.stop_timeout = forever;  // The child bounds its own stops.
  } else {
    options.stop_timeout += time_to_die;
  }
  return options;
}

void add_task(Pipeline& pipeline, const std::shared_ptr<Handlers>& handlers, const TaskOptions& options) {
  const PlannedTask& task = handlers->task();
  const Stream<Chunk> input = pipeline.from<Chunk>(task.from);

  if (task.kind == CommandKind::queue) {
    add_queue_task(pipeline, task, options);
  } else if (task.kind == CommandKind::log) {
    add_log_task(pipeline, task, options);
  } else if (task.prints_per_line()) {
    const auto make_handler = [handlers] {
      return [handlers, printer = handlers->printer()](TaskContext& context, const Chunk& line) mutable {
        handlers->print_line(context, line, printer);
      };
    };
    task.add_needs_to(input.sink(task.name, per_worker(make_handler), options));
  } else if (task.kind == CommandKind::each) {
    const auto handler = [=](TaskContext& context, const Chunk& line) {
      return handlers->handle_line(context, line);
    };
    task.add_needs_to(input.flat_map(task.name, handler, options));
  } else if (task.from.empty() && task.prints()) {
    const auto handler = [=](TaskContext& context) { handlers->handle_stream(context, nullptr, nullptr); };
    task.add_needs_to(pipeline.task(task.name, handler, options));
  } else if (task.from.empty()) {
    const auto handler = [=](TaskContext& context, Out& out) {
      handlers->handle_stream(context, nullptr, &out);
    };
    task.add_needs_to(pipeline.source<Chunk>(task.name, handler, options));
  } else if (task.prints()) {
    const auto handler = [=](TaskContext& context, In& in) {
      handlers->handle_stream(context, &in, nullptr);
    };
    task.add_needs_to(input.consume(task.name, handler, options));
  } else {
    const auto handler = [=](TaskContext& context, In& in, Out& out) {
      handlers->handle_stream(context, &in, &out);
    };
    task.add_needs_to(input.transform<Chunk>(task.name, handler, options));
  }
}

}  // namespace

Pipeline make_pipeline_in(const CommandPipeline& commands, Surroundings surroundings) {
  const auto shared = std::make_shared<const Surroundings>(std::move(surroundings));
  Pipeline pipeline{commands.name, commands.options};
  Versions versions;
  for (PlannedTask& task : plan(commands, shared->printing)) {
    const TaskOptions options = engine_options(task, versions);
    const auto handlers = std::make_shared<Handlers>(std::move(task), shared);
    try {
      add_task(pipeline, handlers, options);
    } catch (const InvalidArgument& error) {
      const TaskId& name = handlers->task().name;
      throw InvalidPipeline{fmt::format("task \"{}\": {}", name, error.what()), {name}};
    }
  }
  return pipeline;
}

Pipeline make_pipeline(const CommandPipeline& commands, const StandardStreams& streams) {
  auto on_error_line = [report = streams.on_error_line, printer = std::make_shared<Printer>(STDERR_FILENO)](
                           const TaskContext& context, const TaskId& task, std::string_view line) {
    report ? report(task, line)
           : printer->print_message(fmt::format("[{}] {}", task, line), context.stop_token());
  };
  return make_pipeline_in(commands, {.input = std::make_shared<const int>(streams.input),
                                     .output = std::make_shared<Printer>(streams.output),
                                     .on_error_line = std::move(on_error_line)});
}

}  // namespace weir::tasks
