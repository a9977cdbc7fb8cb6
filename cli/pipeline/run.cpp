#include <csignal>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/each_command.hpp"
#include "cli/job/job_files.hpp"
#include "cli/pipeline/runnable.hpp"
#include "cli/signals.hpp"
#include "cli/text.hpp"
#include "config/job/job_loader.hpp"
#include "config/pipeline_loader.hpp"

namespace weir::cli {
namespace {

std::string describe_end(const Outcome& outcome, const Progress& progress) {
  if (outcome.state == State::cancelled) return "was cancelled";
  if (outcome.state == State::failed)
    return "failed" + (outcome.failures.empty() ? "" : ": " + to_string(outcome.failures.front()));
  return progress.has_run_a_task() ? "completed in " + format_duration(progress.elapsed())
                                   : "was already complete; nothing was run";
}

Runnable runnable_pipeline(const Arguments& arguments) {
  const auto commands = config::load_commands(arguments.file, arguments.params, {arguments.artifacts, true});
  const auto progress = std::make_shared<Progress>(*commands);
  Pipeline pipeline = tasks::make_pipeline(*commands, Progress::streams(progress));
  pipeline.listen([progress](const Notice& notice) { progress->hear(notice); });
  return {progress,
          [pipeline = std::make_shared<const Pipeline>(std::move(pipeline)), params = arguments.params](
              Runtime& runtime, const std::string& id) { return runtime.run(*pipeline, id, params); },
          [progress](const Client& /*client*/, const std::string& /*id*/, const Outcome& outcome) {
            return describe_end(outcome, *progress);
          }};
}

std::string resume_command(const Arguments& arguments) {
  std::string command =
      fmt::format("weir run {} --id {}", shell_word(arguments.file), shell_word(arguments.id));
  if (!arguments.artifacts.empty()) command += " --artifacts " + shell_word(arguments.artifacts);
  if (!arguments.store_given) return command;
  const std::string& store = arguments.settings.store;
  const bool may_hold_password = store.find_first_of("@%") != std::string::npos || store.contains("password");
  return command + " --store " + (may_hold_password ? "URL" : shell_word(store));
}

/// It does not show their values, which may be secrets.
void remind_of(std::string_view option, const Params& values, Progress& progress) {
  if (values.empty()) return;
  progress.say(fmt::format("a restart has only what it is given, so repeat {} for {}", option,
                           fmt::join(std::views::keys(values), ", ")));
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

}  // namespace

std::string new_run_id() { return to_string(boost::uuids::random_generator{}()); }

int exit_code_of(const std::optional<Outcome>& outcome) {
  if (!outcome || outcome->state == State::cancelled) return exit_code::cancelled;
  return outcome->completed() ? exit_code::completed : exit_code::failed;
}

int run(Arguments arguments) {
  prepare_for_commands();
  signals::exit_at_once();
  const Runnable runnable =
      config::is_jsl(arguments.file) ? runnable_job(arguments) : runnable_pipeline(arguments);
  const std::shared_ptr<Progress>& progress = runnable.progress;
  Runtime runtime{Progress::logging_to(progress, arguments.settings)};
  if (arguments.id.empty()) {
    // Made here and not by the Runtime, so that the user has it before anything can be stored under it.
    arguments.id = new_run_id();
    progress->say("run " + arguments.id);
  }

  signals::queue();
  Attendant attendant{runtime, runnable.start(runtime, arguments.id), *progress};
  const std::optional<Outcome> outcome = attendant.wait();
  signals::exit_at_once();
  const std::string end =
      outcome ? runnable.describe_end(runtime, arguments.id, *outcome) : "was left unfinished";
  runtime.shutdown();
  progress->finish();
  progress->say(fmt::format("run {} {}", arguments.id, end));
  const int code = exit_code_of(outcome);
  if (code != exit_code::completed) {
    progress->say("to resume: " + resume_command(arguments));
    if (!runnable.keeps_params) remind_of("--set", arguments.params, *progress);
    remind_of("--system-property", arguments.system_properties, *progress);
  }
  return attendant.signal() ? exit_code::after_signal(*attendant.signal()) : code;
}

}  // namespace weir::cli
