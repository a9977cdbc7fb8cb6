#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/pipeline.hpp>
#include <weir/pipeline_file.hpp>

namespace weir::tasks {

struct CommandJob;
struct CommandPipeline;

enum class CommandKind {
  /// One command for the whole stream.
  run,
  /// One command for each line.
  each,
  /// Another pipeline file.
  pipeline,
  /// A JSL file.
  job,
  /// A queue, which `command` names: its messages or, with input, its lines.
  queue,
  /// The same for a log.
  log,
};

/// One task of a pipeline file.
struct CommandTask {
  TaskId name = {};
  CommandKind kind = CommandKind::run;
  std::string command = {};
  std::shared_ptr<const CommandPipeline> child = nullptr;
  std::shared_ptr<const CommandJob> job = nullptr;
  /// For a queue that is a source.
  QueueSourceOptions taking = {};
  /// For a log that is one, beside `taking.drain`.
  LogSourceOptions reading = {};
  std::vector<TaskId> from = {};
  std::vector<TaskId> needs = {};
  Params env = {};
  /// Empty for the caller's directory.
  std::string dir = {};
  bool reads_standard_input = false;
  /// With the file's defaults applied. `capacity` and `version` are left to `make_pipeline`.
  TaskOptions options = {};

  /// Whether it is a run of its own.
  bool nests() const { return child || job; }
};

/// A pipeline file, read but not yet checked as a graph.
struct CommandPipeline {
  std::string name = {};
  PipelineOptions options = {};
  std::vector<CommandTask> tasks = {};
};

/// The pipeline that runs these commands. Its `graph()` checks the links.
Pipeline make_pipeline(const CommandPipeline& commands, const StandardStreams& streams);

}  // namespace weir::tasks
