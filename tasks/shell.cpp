#include "tasks/shell.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <filesystem>
#include <ranges>
#include <string>
#include <vector>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <weir/limits.hpp>

#include "tasks/framer.hpp"
#include "tasks/process.hpp"

namespace weir::tasks {
namespace {

std::string find_bash() {
  const char* const path = std::getenv("PATH");
  for (const auto folder :
       std::views::split(std::string_view{path != nullptr ? path : "/usr/bin:/bin"}, ':')) {
    const std::string file = std::string{folder.begin(), folder.end()} + (folder.empty() ? "bash" : "/bash");
    if (::access(file.c_str(), X_OK) == 0) return std::filesystem::absolute(file);
  }
  throw Error{"cannot find bash on the PATH"};
}

/// The text as exec needs it.
const char* checked(const std::string& text, std::string_view what) {
  if (text.contains('\0')) {
    throw PermanentError{fmt::format("{} holds a NUL byte, which cannot be passed to a command", what)};
  }
  try {
    limits::argument_size.check(text.size(), what);
  } catch (const LimitExceeded& error) {
    throw PermanentError{error.what()};
  }
  return text.c_str();
}

/// This process's variables, overridden by the command's.
class Environment {
 public:
  explicit Environment(const ShellCommand& command) : own_{command.variables}, withheld_{command.withheld} {
    for (auto& [name, value] : own_) {
      if (name.empty() || name.contains('=')) {
        throw PermanentError{fmt::format("\"{}\" cannot be the name of a variable", name)};
      }
      value.insert(0, name + '=');
    }
  }

  std::vector<const char*> entries() const {
    std::vector<const char*> entries;
    for (char** inherited = environ; inherited != nullptr && *inherited != nullptr; ++inherited) {
      const std::string_view entry = *inherited;
      if (!withheld_.empty() && entry.starts_with(withheld_)) continue;
      if (!own_.contains(entry.substr(0, entry.find('=')))) entries.push_back(*inherited);
    }
    for (const auto& [name, entry] : own_) entries.push_back(checked(entry, "the variable " + name));
    entries.push_back(nullptr);
    return entries;
  }

 private:
  /// From each name to "name=value".
  Params own_;
  std::string_view withheld_;
};

Process start_bash(const ShellCommand& command, const ShellCall& call, const Descriptor output,
                   const Descriptor error) {
  const Environment environment{command};
  const std::string text{command.text};
  const std::string line{call.line.value_or("")};
  std::vector<const char*> arguments{"bash", "-e", "-o", "pipefail", "-c", "--", checked(text, "the command"),
                                     "bash"};
  if (call.line) arguments.push_back(checked(line, "a line of input"));
  for (const std::string& argument : command.arguments) arguments.push_back(checked(argument, "an argument"));
  arguments.push_back(nullptr);
  Descriptor nothing;
  if (!call.input) nothing = {::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"};
  return Process{{
      .program = find_bash(),
      .arguments = std::move(arguments),
      .environment = environment.entries(),
      .dir = checked(command.dir, "the directory"),
      .input = call.input.value_or(nothing.get()),
      .output = output.get(),
      .error = error.get(),
  }};
}

/// The start of the text, cut between UTF-8 characters.
std::string excerpt(std::string_view text, std::size_t size) {
  if (text.size() <= size) return std::string{text};
  while (size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return fmt::format("{}...", text.substr(0, size));
}

std::string describe(Exit exit, std::optional<std::string_view> line, std::string_view last_error_line) {
  std::string text =
      fmt::format(fmt::runtime(exit.signalled ? "killed by signal {}" : "exit code {}"), exit.number);
  if (const char* const name = exit.signalled ? ::sigabbrev_np(exit.number) : nullptr) {
    text += fmt::format(" (SIG{})", name);
  }
  if (line) text += fmt::format(" for the line \"{}\"", excerpt(*line, 100));
  if (!last_error_line.empty()) text += ": " + excerpt(last_error_line, 1000);
  return text;
}

/// Passes on what a command writes to one of its pipes.
class Relay {
 public:
  Relay(Descriptor pipe, PipeHandler take, ChunkHandler deliver, std::exception_ptr& first_error)
      : pipe_{std::move(pipe)},
        take_{std::move(take)},
        deliver_{std::move(deliver)},
        first_error_{first_error} {}

  bool open() const { return static_cast<bool>(pipe_); }
  pollfd watch() const { return {pipe_.get(), POLLIN, 0}; }

  void handle(const pollfd& watched) {
    if ((watched.revents & POLLIN) != 0) {
      read();
    } else if (watched.revents != 0) {
      pipe_.close();
    }
  }

  /// Reads what is there now. A process that left the group may keep the pipe open, and write to it for ever.
  void drain() {
    std::size_t waiting = open() ? bytes_waiting(pipe_.get()) : 0;
    while (waiting > 0 && open()) waiting -= std::min(waiting, read());
  }

 private:
  std::size_t read() {
    std::size_t size = 0;
    if (take_) call_handler([&] { size = take_(pipe_.get()); });
    if (size == 0) size = copy();
    sizer_.fit(pipe_.get(), size);
    return size;
  }

  std::size_t copy() {
    const std::optional<Chunk> chunk = reader_.read(pipe_.get());
    if (!chunk) {
      pipe_.close();
      return 0;
    }
    if (deliver_) call_handler([&] { deliver_(*chunk); });
    return chunk->bytes().size();
  }

  /// After an error the output is dropped, so that the command is not blocked while it stops.
  template <class Call>
  void call_handler(const Call& call) {
    try {
      call();
    } catch (...) {
      take_ = nullptr;
      deliver_ = nullptr;
      if (!first_error_) first_error_ = std::current_exception();
    }
  }

  Descriptor pipe_;
  ChunkReader reader_;
  PipeSizer sizer_;
  PipeHandler take_;
  ChunkHandler deliver_;
  std::exception_ptr& first_error_;
};

/// Commands live in real time, whatever the Runtime's clock.
class Countdown {
 public:
  explicit Countdown(Duration limit) : limit_{limit} {}

  Duration left() const { return limit_ - (std::chrono::steady_clock::now() - start_); }

 private:
  Duration limit_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Sees a command through to its end.
class Supervisor {
 public:
  Supervisor(const Process& process, const ShellCall& call, Descriptor output, Descriptor error,
             ChunkHandler on_error)
      : process_{process},
        timeout_{call.timeout},
        output_{std::move(output), call.take_output, call.on_output, interruption_},
        error_{std::move(error), nullptr, std::move(on_error), interruption_} {}

  /// Throws what made it stop the command, if anything did.
  Exit run(const ShellCommand& command) {
    // This works even while this thread is stuck in a handler.
    const std::stop_callback force{command.abandon, [&] { process_.signal_group(SIGKILL); }};
    const StopEvent stop{command.stop};
    const Countdown countdown{timeout_};
    while (!exited_ && !interruption_) {
      if (!relay(stop, countdown.left())) {
        interrupt(Stopped{});
      } else if (!exited_ && countdown.left() <= Duration::zero()) {
        interrupt(TimedOut{fmt::format("an item timed out after {}s", timeout_.count())});
      }
    }
    if (!exited_) relay(stop, Duration::zero());  // It may have exited while a handler waited.
    const bool ended_by_itself = exited_;
    if (!ended_by_itself) terminate(StopEvent{command.abandon}, command.stop_timeout);
    const Exit exit = process_.end();
    output_.drain();
    error_.drain();
    if (ended_by_itself && !exit.succeeded() && command.failure_beats_stop && command.failure_beats_stop())
      return exit;
    if (interruption_) std::rethrow_exception(interruption_);
    return exit;
  }

 private:
  template <class Cause>
  void interrupt(const Cause& cause) {
    if (!interruption_) interruption_ = std::make_exception_ptr(cause);
  }

  /// Bash dies of SIGTERM at once. Its children, which hold the pipes, get their time to clean up too.
  void terminate(const StopEvent& abandon, Duration stop_timeout) {
    process_.signal_group(SIGTERM);
    process_.signal_group(SIGCONT);
    const Countdown countdown{stop_timeout};
    while (!exited_ || output_.open() || error_.open()) {
      const Duration left = countdown.left();
      if (left <= Duration::zero() || !relay(abandon, left)) return;
    }
  }

  /// Waits for something to happen, and handles it. False if `stop` has been raised.
  bool relay(const StopEvent& stop, Duration limit) {
    std::array<pollfd, 4> watched{{output_.watch(),
                                   error_.watch(),
                                   {exited_ ? -1 : process_.exit_event(), POLLIN, 0},
                                   {stop.get(), POLLIN, 0}}};
    poll_for(watched, limit);
    const auto& [output, error, exit, stopped] = watched;
    if (exit.revents != 0) exited_ = true;
    error_.handle(error);
    output_.handle(output);
    return stopped.revents == 0;
  }

  const Process& process_;
  Duration timeout_;
  std::exception_ptr interruption_;
  Relay output_;
  Relay error_;
  bool exited_ = false;
};

}  // namespace

void run_in_shell(const ShellCommand& command, const ShellCall& call) {
  if (command.stop.stop_requested()) throw Stopped{};
  Pipe output = Pipe::open();
  Pipe error = Pipe::open();
  const Process process = start_bash(command, call, std::move(output.writer), std::move(error.writer));
  ErrorLines error_lines{call.on_error_line};
  Supervisor supervisor{process, call, std::move(output.reader), std::move(error.reader),
                        [&](const Chunk& chunk) { error_lines.write(chunk.bytes()); }};
  Exit exit;
  try {
    exit = supervisor.run(command);
  } catch (...) {
    error_lines.finish();
    throw;
  }
  error_lines.finish();
  if (!exit.succeeded())
    throw CommandFailed{describe(exit, call.line, error_lines.last()), error_lines.tail()};
}

void run_in_shell(const TaskContext& context, const CommandTask& task, const ShellCall& call) {
  if (context.stop_requested()) throw Stopped{};
  Params variables = task_variables(context, task);
  variables.insert(context.params().begin(), context.params().end());
  variables["WEIR_RUN"] = context.run_id();
  variables["WEIR_TASK"] = context.task();
  variables["WEIR_ATTEMPT"] = std::to_string(context.attempt());
  // A stop for want of readers counts as completing, which must not hide a failure that came before it.
  run_in_shell({.text = task.command,
                .variables = std::move(variables),
                .dir = task.dir,
                .stop = context.stop_token(),
                .abandon = context.abandon_token(),
                .stop_timeout = task.options.stop_timeout,
                .failure_beats_stop = [&] { return context.stop_reason() == StopReason::no_readers; }},
               call);
}

Params task_variables(const TaskContext& context, const CommandTask& task) {
  Params variables = task.env;
  if (task.options.finally) variables["WEIR_OUTCOME"] = to_string(context.outcome());
  return variables;
}

}  // namespace weir::tasks
