#include <csignal>
#include <memory>
#include <optional>
#include <utility>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "cli/pipeline/progress.hpp"
#include "cli/pipeline/verbs.hpp"
#include "cli/signals.hpp"
#include "cli/text.hpp"
#include "config/pipeline_loader.hpp"
#include "tasks/process.hpp"

namespace weir::cli {
namespace {

/// Undoes what the caller may have left that would break commands.
void prepare_process() {
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, their exit codes are lost.
  tasks::raise_descriptor_limit();
  // The number of a closed standard stream would go to one of our own descriptors.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

/// The callbacks share `progress`, since a worker that was abandoned may outlive the run.
Pipeline make_reporting_pipeline(const tasks::CommandPipeline& commands,
                                 const std::shared_ptr<Progress>& progress) {
  const auto on_error_line = [progress](const TaskId& task, std::string_view line) {
    progress->error_line(task, line);
  };
  Pipeline pipeline =
      tasks::make_pipeline(commands, {.output = progress->output(), .on_error_line = on_error_line});
  pipeline.listen([progress](const Notice& notice) { progress->hear(notice); });
  return pipeline;
}

std::string resume_command(const Arguments& arguments) {
  std::string command =
      fmt::format("weir run {} --id {}", shell_word(arguments.file), shell_word(arguments.id));
  if (!arguments.store_given) return command;
  const bool may_hold_password = arguments.store.find('@') != std::string::npos;
  return command + " --store " + (may_hold_password ? "URL" : shell_word(arguments.store));
}

/// Stays with a run until it ends, and turns signals into requests.
class Attendant {
 public:
  Attendant(Runtime& runtime, RunHandle run, Progress& progress)
      : runtime_{runtime}, run_{std::move(run)}, progress_{progress} {}

  /// Nothing if the run was left to be resumed.
  std::optional<Outcome> wait() {
    const Future<Outcome> result = run_.result();
    result.on_ready([](const Future<Outcome>&) { signals::wake(); });
    while (!result.ready()) {
      if (const auto signal = signals::next(progress_.refresh(run_))) answer(*signal);
    }
    progress_.hide();
    try {
      return result.get();
    } catch (const ShutDown&) {
      return std::nullopt;
    }
  }

  /// The first that asked for an end.
  std::optional<int> signal() const { return signal_; }

 private:
  void answer(int signal) {
    if (signal == SIGTSTP) {
      progress_.hide();
      std::raise(SIGSTOP);
      return;
    }
    // Until the run is ours it may be a live process's, which Ctrl-C here must not cancel.
    if (signal != SIGINT || run_.snapshot().state != State::running || leaving_) {
      leave();
    } else if (!signal_) {
      run_.cancel();
      progress_.say("interrupted; press Ctrl-C again to terminate");
    } else {
      run_.terminate();
      progress_.say("terminating");
      progress_.finish();
    }
    if (!signal_) signal_ = signal;
  }

  void leave() {
    runtime_.request_shutdown();
    if (!std::exchange(leaving_, true)) progress_.say("shutting down");
  }

  Runtime& runtime_;
  RunHandle run_;
  Progress& progress_;
  std::optional<int> signal_;
  bool leaving_ = false;
};

int report(const std::optional<Outcome>& outcome, const Arguments& arguments, Progress& progress) {
  const std::string run = "run " + arguments.id;
  if (outcome && outcome->completed()) {
    progress.say(progress.has_run_a_task() ? run + " completed in " + format_duration(progress.elapsed())
                                           : run + " was already complete; nothing was run");
    return exit_code::completed;
  }
  const bool failed = outcome && outcome->state == State::failed;
  if (failed) {
    progress.say(run + " failed" +
                 (outcome->failures.empty() ? "" : ": " + to_string(outcome->failures.front())));
  } else {
    progress.say(run + (outcome ? " was cancelled" : " was left unfinished"));
  }
  progress.say("to resume: " + resume_command(arguments));
  return failed ? exit_code::failed : exit_code::cancelled;
}

}  // namespace

int run(Arguments arguments) {
  prepare_process();
  signals::exit_at_once();
  const auto commands = config::load_commands(arguments.file, arguments.params);
  const auto progress = std::make_shared<Progress>(*commands);
  const Pipeline pipeline = make_reporting_pipeline(*commands, progress);
  Runtime runtime{{.store = arguments.store,
                   .lease = arguments.lease,
                   .log = [progress](LogLevel level, std::string_view text) { progress->log(level, text); }}};
  if (arguments.id.empty()) {
    // Made here and not by the Runtime, so that the user has it before anything can be stored under it.
    arguments.id = to_string(boost::uuids::random_generator{}());
    progress->say("run " + arguments.id);
  }

  signals::queue();
  Attendant attendant{runtime, runtime.run(pipeline, arguments.id, arguments.params), *progress};
  const std::optional<Outcome> outcome = attendant.wait();
  signals::exit_at_once();
  runtime.shutdown();
  progress->finish();
  const int code = report(outcome, arguments, *progress);
  return attendant.signal() ? exit_code::after_signal(*attendant.signal()) : code;
}

}  // namespace weir::cli
