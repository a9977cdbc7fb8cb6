#include "cli/pipeline/progress.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/pipeline/live_view.hpp"
#include "cli/pipeline/run_output.hpp"
#include "cli/text.hpp"

namespace weir::cli {
namespace {

std::string_view describe_stop(StopReason reason) {
  if (reason == StopReason::region_restart) return "was stopped, to restart with its region";
  if (reason == StopReason::shutdown || reason == StopReason::lease_lost) return "was stopped";
  return "was cancelled";
}

/// What the user types would be echoed into the live view.
bool reads_keyboard(const tasks::CommandPipeline& commands) {
  return ::isatty(STDIN_FILENO) == 1 &&
         std::ranges::any_of(commands.tasks, &tasks::CommandTask::reads_standard_input);
}

}  // namespace

Progress::Progress(const tasks::CommandPipeline& commands) : console_{!reads_keyboard(commands)} {
  for (const tasks::CommandTask& task : commands.tasks) {
    if (task.kind == tasks::CommandKind::each) per_line_.insert(task.name);
  }
}

StandardStreams Progress::streams(const std::shared_ptr<Progress>& progress) {
  return {.output = progress->relay_.descriptor(),
          .on_error_line = std::bind_front(&Progress::error_line, progress)};
}

void Progress::say(std::string_view text) { console_.write(fmt::format("weir: {}\n", printable(text))); }

RuntimeOptions Progress::logging_to(const std::shared_ptr<Progress>& progress, RuntimeOptions options) {
  options.log = [progress](LogLevel level, std::string_view text) {
    if (level >= LogLevel::info) progress->say(text);
  };
  return options;
}

void Progress::error_line(const TaskId& task, std::string_view line) {
  console_.write(fmt::format("[{}] {}\n", printable(task),
                             console_.is_terminal() ? error_line_for_terminal(line) : std::string{line}));
}

void Progress::hear(const Notice& notice) {
  if (notice.kind == NoticeKind::task_started) {
    has_run_a_task_ = true;
    if (console_.is_live()) return;
    say(fmt::format("{} started{}", notice.task,
                    notice.attempt > 1 ? fmt::format(" attempt {}", notice.attempt) : ""));
  } else if (notice.kind == NoticeKind::task_ended) {
    report_end(notice);
  } else if (notice.kind == NoticeKind::cancel_requested) {
    say("the run is being cancelled");
  }
}

void Progress::report_end(const Notice& notice) {
  if (notice.state == State::failed) {
    say(fmt::format("{} failed: {}{}", notice.task,
                    notice.failure ? notice.failure->message : "no cause given",
                    notice.restart_in ? "; trying again in " + format_duration(*notice.restart_in) : ""));
  } else if (!console_.is_live()) {
    say(fmt::format("{} {}", notice.task,
                    notice.state == State::completed ? "completed" : describe_stop(notice.reason)));
  }
}

Duration Progress::refresh(const RunHandle& run) {
  if (!console_.is_live()) return forever;
  const Duration before = elapsed();
  const std::optional<Window> window = console_.window();
  std::vector<std::string> view;
  if (window) view = draw_run(run.snapshot(), per_line_, current_time(), before, *window);
  // A snapshot costs in proportion to the tasks, so a large run is drawn less often.
  const Duration pause = std::clamp<Duration>(30 * (elapsed() - before), std::chrono::milliseconds{100},
                                              std::chrono::seconds{2});
  console_.show(std::move(view));
  return pause;
}

}  // namespace weir::cli
