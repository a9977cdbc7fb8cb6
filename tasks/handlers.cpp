#include "tasks/handlers.hpp"

#include <filesystem>
#include <future>

#include "tasks/conduit.hpp"
#include "tasks/feeder.hpp"
#include "tasks/job/command_job.hpp"

namespace weir::tasks {
namespace {

void forbid_restart(const TaskContext& context) {
  context.forbid_restart("it has read the standard input, which cannot be read again");
}

/// Calls `print`, for which a closed output is no failure.
template <class Print>
bool reaches_reader(const Print& print) {
  try {
    print();
    return true;
  } catch (const ReaderLeft&) {
    return false;
  }
}

/// The number of a descriptor that stays open for as long as anything refers to it.
std::shared_ptr<const int> share(Descriptor descriptor) {
  const auto both = std::make_shared<std::pair<int, Descriptor>>(descriptor.get(), std::move(descriptor));
  return {both, &both->first};
}

/// The task's child, whose tasks have inherited its variables and directory.
CommandPipeline child_of(const TaskContext& context, const CommandTask& task) {
  const Params variables = task_variables(context, task);
  CommandPipeline child = *task.child;
  for (CommandTask& inner : child.tasks) {
    inner.env.insert(variables.begin(), variables.end());
    inner.dir = inner.dir.empty() ? task.dir : (std::filesystem::path{task.dir} / inner.dir).string();
  }
  return child;
}

}  // namespace

void WorkerPrinter::print(const TaskContext& context, const Chunk& chunk) {
  if (!spools_) return printer_->print(writer_, chunk.bytes(), context.stop_token());
  if (!spool_) {
    spool_ = std::make_shared<Spool>();
    context.on_region_completed(
        [spool = spool_, printer = printer_, writer = writer_](const std::stop_token& stop) {
          reaches_reader([&] {
            for (const Chunk& held : *spool) printer->print(writer, held.bytes(), stop);
            printer->finish(writer, stop);
          });
        });
  }
  spool_->add(chunk);
}

void WorkerPrinter::finish(const TaskContext& context) {
  if (!spools_) printer_->finish(writer_, context.stop_token());
}

void Handlers::handle_stream(const TaskContext& context, Source<Chunk>* in, Sink<Chunk>* out) {
  if (in == nullptr) {
    const Input input = task_.reads_standard_input ? surroundings_->input : nullptr;
    if (input) forbid_restart(context);
    return produce(context, input, out);
  }
  if (task_.role == Role::standard_output) {
    WorkerPrinter own = printer();
    const auto print = [&] {
      for (const Chunk& chunk : *in) {
        own.print(context, chunk);
        if (task_.tracked) in->finish();
      }
    };
    if (!reaches_reader(print)) in->close();
    return;
  }
  Pipe pipe = task_.reads_conduit ? Conduit::receive(*in) : Pipe::open();
  Feeder feeder{*in, std::move(pipe.writer)};
  produce(context, share(std::move(pipe.reader)), out);
  if (is_last_to_finish(context)) in->close();
  feeder.finish();
}

Spool Handlers::handle_line(const TaskContext& context, const Chunk& line) const {
  Spool output;
  Framer framer{task_.framing, [&](const Chunk& chunk) { output.add(chunk); }};
  run_in_shell(context, task_,
               {.line = line.bytes().substr(0, line.bytes().size() - 1),
                .timeout = task_.prints_per_line() ? task_.options.timeout : forever,
                .on_output = [&](const Chunk& chunk) { framer.write(chunk); },
                .on_error_line = error_reporter(context)});
  // Which calls share a worker is a matter of chance, which must not show in the output.
  task_.prints() && task_.options.workers == 1 ? framer.flush() : framer.finish();
  return output;
}

void Handlers::print_line(const TaskContext& context, const Chunk& line, WorkerPrinter& printer) const {
  Spool output = handle_line(context, line);
  try {
    for (const Chunk& chunk : output) printer.print(context, chunk);
    printer.finish(context);
  } catch (const ReaderLeft&) {
    context.close_input();
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    throw PermanentError{error.what()};  // A retry would repeat what has been printed.
  }
}

/// Returns normally, having stopped the work, if nobody is left to read its output.
void Handlers::produce(const TaskContext& context, const Input& input, Sink<Chunk>* out) const {
  // A child that a later attempt resumes skips its completed regions, so each must release its own output.
  if (task_.nests() && task_.prints() && task_.from.empty() && !task_.options.finally) {
    return run_child(context, input, surroundings_->output, {task_.framing, task_.spools});
  }
  if (task_.writes_conduit) return run_into_conduit(context, input, *out);
  WorkerPrinter own = printer();
  Framer framer{task_.framing,
                [&](const Chunk& chunk) { out != nullptr ? out->put(chunk) : own.print(context, chunk); }};
  const auto finish_printing = [&] {
    framer.flush();
    own.finish(context);
  };
  try {
    run_into(context, input, [&](const Chunk& chunk) { framer.write(chunk); });
    task_.prints() ? finish_printing() : framer.finish();
  } catch (const ReaderLeft&) {
    return;
  } catch (const CommandFailed&) {
    // A person may want a failed command's last words, but a reader must not take them for a whole line.
    if (task_.prints()) reaches_reader(finish_printing);
    throw;
  }
}

void Handlers::run_into_conduit(const TaskContext& context, const Input& input, Sink<Chunk>& out) const {
  Conduit conduit{out, context.stop_token()};
  ShellCall call = stream_call(context, input, [&](const Chunk& chunk) { conduit.write(chunk); });
  call.take_output = [&](int pipe) { return conduit.splice(pipe); };
  run_in_shell(context, task_, call);
}

ShellCall Handlers::stream_call(const TaskContext& context, const Input& input, ChunkHandler deliver) const {
  return {.input = input ? std::optional{*input} : std::nullopt,
          .on_output = std::move(deliver),
          .on_error_line = error_reporter(context)};
}

void Handlers::run_into(const TaskContext& context, const Input& input, const ChunkHandler& deliver) const {
  if (task_.role == Role::standard_input) return read_standard_input(context, deliver);
  if (task_.nests()) return run_child_into(context, input, deliver);
  run_in_shell(context, task_, stream_call(context, input, deliver));
}

void Handlers::read_standard_input(const TaskContext& context, const ChunkHandler& deliver) const {
  if (!surroundings_->input) return;
  bool has_read = false;
  read_all(*surroundings_->input, StopEvent{context.stop_token()}, [&](const Chunk& chunk) {
    if (!std::exchange(has_read, true)) forbid_restart(context);
    deliver(chunk);
  });
  if (context.stop_requested()) throw Stopped{};
}

void Handlers::run_child(const TaskContext& context, const Input& input, std::shared_ptr<Printer> output,
                         Printing printing) const {
  auto on_error_line = [outer = surroundings_, prefix = task_.name + '/'](
                           const TaskContext& inner, const TaskId& task, std::string_view line) {
    outer->on_error_line(inner, prefix + task, line);
  };
  if (task_.job) {
    CommandSite site{std::move(output), std::bind_front(on_error_line, context),
                     task_variables(context, task_), task_.dir, task_.options.stop_timeout};
    site.variables.insert(context.params().begin(), context.params().end());
    return context.run_nested(make_job(*task_.job, std::move(site)), context.params());
  }
  context.run_nested(
      make_pipeline_in(child_of(context, task_), {input, std::move(output), printing, on_error_line}),
      context.params());
}

/// The child prints to a pipe, so that none of its workers uses this one's Sink or can outlive it.
void Handlers::run_child_into(const TaskContext& context, const Input& input,
                              const ChunkHandler& deliver) const {
  Pipe pipe = Pipe::open();
  const auto output = std::make_shared<Printer>(std::move(pipe.writer));
  std::stop_source child_ended;
  const StopEvent end{child_ended.get_token()};
  auto relay = std::async(std::launch::async, [&] {
    const Descriptor reader = std::move(pipe.reader);
    try {
      read_all(reader.get(), end, deliver);
    } catch (const Stopped&) {
      read_all(reader.get(), end, [](const Chunk&) {});  // The child's `finally` tasks may still print.
      throw;
    }
  });
  try {
    run_child(context, input, output, {});
  } catch (...) {
    child_ended.request_stop();
    throw;
  }
  child_ended.request_stop();
  relay.get();
}

std::function<void(std::string_view)> Handlers::error_reporter(const TaskContext& context) const {
  return [&](std::string_view line) { surroundings_->on_error_line(context, task_.name, line); };
}

bool Handlers::is_last_to_finish(const TaskContext& context) {
  if (task_.options.workers == 1) return true;
  const std::lock_guard lock{mutex_};
  std::erase_if(finished_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<int>& known = finished_[{context.run_id(), context.attempt()}];
  std::shared_ptr<int> count = known.lock();
  if (!count) {
    known = count = std::make_shared<int>(0);
    // The region keeps the count, so that it is gone when the region ends or starts over.
    context.on_region_completed([count](const std::stop_token&) {});
  }
  return ++*count == task_.options.workers;
}

}  // namespace weir::tasks
