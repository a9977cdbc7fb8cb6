#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <weir/error.hpp>
#include <weir/pipeline.hpp>

namespace weir {

/// What the commands of a pipeline file read and write. The descriptors must stay open while it runs.
struct StandardStreams {
  /// Read by the task that has `stdin: true`.
  int input = 0;
  /// Written by the tasks that have no subscribers.
  int output = 1;
  /// Gets each line of a task's standard error, without its newline, from any thread. A nested task is named
  /// "outer/inner". If null, the lines go to this process's standard error, labelled.
  std::function<void(const TaskId& task, std::string_view line)> on_error_line = nullptr;
};

/// A definition file was refused. The message has the form "FILE:LINE: cause".
struct FileError : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// Reads and checks a pipeline file, and those that it includes. It runs nothing. Throws FileError.
Pipeline load_pipeline(const std::string& path, const StandardStreams& streams = {});

}  // namespace weir
