#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <weir/pipeline.hpp>

#include "tasks/plan.hpp"
#include "tasks/printer.hpp"
#include "tasks/shell.hpp"
#include "tasks/spool.hpp"

namespace weir::tasks {

/// What a pipeline's commands are joined to: the standard streams, or those of the task that nests it.
struct Surroundings {
  /// Null if it is empty.
  std::shared_ptr<const int> input = nullptr;
  std::shared_ptr<Printer> output = nullptr;
  Printing printing = {};
  std::function<void(const TaskContext&, const TaskId& task, std::string_view line)> on_error_line = nullptr;
};

Pipeline make_pipeline_in(const CommandPipeline& commands, Surroundings surroundings);

/// One worker's way to the standard output.
class WorkerPrinter {
 public:
  WorkerPrinter(std::shared_ptr<Printer> printer, bool spools)
      : printer_{std::move(printer)}, writer_{printer_->new_writer()}, spools_{spools} {}

  /// Throws ReaderLeft if the standard output has been closed.
  void print(const TaskContext& context, const Chunk& chunk);
  /// Says that a command has printed all that it will. Throws as `print` does.
  void finish(const TaskContext& context);

 private:
  std::shared_ptr<Printer> printer_;
  Printer::Writer writer_;
  bool spools_;
  std::shared_ptr<Spool> spool_;
};

/// What the workers of one task do. They share it, across runs too.
class Handlers {
 public:
  Handlers(PlannedTask task, std::shared_ptr<const Surroundings> surroundings)
      : task_{std::move(task)}, surroundings_{std::move(surroundings)} {}

  const PlannedTask& task() const { return task_; }
  WorkerPrinter printer() const { return {surroundings_->output, task_.spools}; }

  /// One worker of any task but an `each`. An end that the task lacks is null.
  void handle_stream(const TaskContext& context, Source<Chunk>* in, Sink<Chunk>* out);

  /// One call of an `each` task, which gives the command's output.
  Spool handle_line(const TaskContext& context, const Chunk& line) const;
  void print_line(const TaskContext& context, const Chunk& line, WorkerPrinter& printer) const;

 private:
  using Input = std::shared_ptr<const int>;

  void produce(const TaskContext& context, const Input& input, Sink<Chunk>* out) const;
  void run_into_conduit(const TaskContext& context, const Input& input, Sink<Chunk>& out) const;
  ShellCall stream_call(const TaskContext& context, const Input& input, ChunkHandler deliver) const;
  void run_into(const TaskContext& context, const Input& input, const ChunkHandler& deliver) const;
  void read_standard_input(const TaskContext& context, const ChunkHandler& deliver) const;
  void run_child(const TaskContext& context, const Input& input, std::shared_ptr<Printer> output,
                 Printing printing) const;
  void run_child_into(const TaskContext& context, const Input& input, const ChunkHandler& deliver) const;
  std::function<void(std::string_view)> error_reporter(const TaskContext& context) const;
  bool is_last_to_finish(const TaskContext& context);

  PlannedTask task_;
  std::shared_ptr<const Surroundings> surroundings_;
  std::mutex mutex_;
  /// For each run and attempt, the workers that have finished.
  std::map<std::pair<std::string, int>, std::weak_ptr<int>> finished_;
};

}  // namespace weir::tasks
