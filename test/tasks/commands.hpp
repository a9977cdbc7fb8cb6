#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <boost/test/unit_test.hpp>

#include <weir/runtime.hpp>

#include "tasks/command_pipeline.hpp"
#include "tasks/descriptor.hpp"
#include "test/support/eventually.hpp"
#include "test/support/temp_dir.hpp"

namespace weir::test {

using Lines = std::vector<std::string>;
using Tasks = std::vector<tasks::CommandTask>;

inline constexpr auto each = tasks::CommandKind::each;

/// A retry with no wait.
Retry attempts(int count);

/// The task, made to run a pipeline of these tasks.
tasks::CommandTask nesting(tasks::CommandTask task, Tasks inner, PipelineOptions options = {});

/// A command that waits until the file exists.
std::string await(std::string_view file);

Lines sorted_lines(std::string_view text);

/// What `seq` prints.
std::string numbers(int count);

/// Runs commands in a folder of their own, with the file "stdout" there as their standard output.
class Commands {
 public:
  Commands();

  Pipeline pipeline(Tasks tasks) const;
  RunHandle start(Tasks tasks, Params params = {});
  Outcome run(Tasks tasks, Params params = {});

  /// Requires the run to complete, and gives all that has been printed.
  std::string output_of(Tasks tasks, Params params = {});
  /// Requires the run to fail, and gives the cause.
  Failure failure_of(Tasks tasks);
  /// Requires the run to end as cancelled.
  static void cancel(const RunHandle& run);

  std::string output() const { return dir.read("stdout"); }
  /// Each as "task: line".
  Lines error_lines() const;
  /// Whether the file comes to hold a whole line.
  [[nodiscard]] bool appears(std::string_view file) const;
  /// Whether the process whose id is in the file comes to an end.
  [[nodiscard]] bool dies(std::string_view pid_file) const;
  TaskStatus status(std::string_view task) const;

  /// Makes the standard input a file.
  void give_input(std::string_view bytes);
  /// These make a standard stream a pipe, and give its other end.
  tasks::Descriptor pipe_input();
  tasks::Descriptor pipe_output();

  TempDir dir;
  StandardStreams streams;
  PipelineOptions options;

 private:
  tasks::Descriptor input_;
  tasks::Descriptor output_;
  mutable std::mutex mutex_;
  Lines error_lines_;

 public:
  Runtime runtime{{.store = ":memory:"}};
};

}  // namespace weir::test
