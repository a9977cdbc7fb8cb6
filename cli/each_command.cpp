#include "cli/each_command.hpp"

#include <csignal>

#include <fcntl.h>
#include <unistd.h>

#include "cli/common.hpp"
#include "cli/console.hpp"
#include "cli/signals.hpp"
#include "cli/text.hpp"
#include "tasks/framer.hpp"
#include "tasks/process.hpp"
#include "tasks/shell.hpp"
#include "tasks/spool.hpp"

namespace weir::cli {

void prepare_for_commands() {
  std::signal(SIGCHLD, SIG_DFL);  // While it is ignored, their exit codes are lost.
  tasks::raise_descriptor_limit();
  // The number of a closed standard stream would go to one of our own descriptors.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

EachCommand::EachCommand(std::string text)
    : text_{std::move(text)}, output_{STDOUT_FILENO}, errors_{STDERR_FILENO} {
  if (text_.find_first_not_of(" \t\r\n") == std::string::npos)
    throw InvalidArgument{"--each needs a command"};
}

void EachCommand::run(std::vector<std::string> arguments, Params variables, const std::stop_token& stop) {
  tasks::Spool held;
  tasks::Framer framer{tasks::Framing::whole_lines, [&](const tasks::Chunk& chunk) { held.add(chunk); }};
  const auto report = [&](std::string_view line) {
    errors_.print_message(is_terminal(STDERR_FILENO) ? error_line_for_terminal(line) : std::string{line},
                          stop);
  };
  tasks::run_in_shell(
      {.text = text_, .arguments = std::move(arguments), .variables = std::move(variables), .stop = stop},
      {.on_output = [&](const tasks::Chunk& chunk) { framer.write(chunk); }, .on_error_line = report});
  framer.finish();
  try {
    for (const tasks::Chunk& chunk : held) output_.print({}, chunk.bytes(), stop);
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    // What it printed has reached nobody, so it has to run again.
    const bool reader_left = dynamic_cast<const tasks::ReaderLeft*>(&error) != nullptr;
    const int code = reader_left ? exit_code::after_signal(SIGPIPE) : exit_code::failed;
    if (output_failure_.exchange(code) == 0 && !reader_left) tell(error.what());
    signals::wake();
    const Promise<void> stopped;
    const std::stop_callback on_stop{stop, [stopped] { stopped.set_value(); }};
    stopped.future().get();
    throw Stopped{};
  }
}

int EachCommand::attend(Runtime& runtime, const std::optional<Future<void>>& done) const {
  if (done) done->on_ready([](const Future<void>& /*done*/) { signals::wake(); });
  std::optional<int> signal;
  while (!signal && output_failure_ == 0 && !(done && done->ready())) {
    signal = signals::next(forever);
    if (signal != SIGTSTP) continue;
    std::raise(SIGSTOP);
    signal.reset();
  }
  signals::exit_at_once();
  const bool ended_by_itself = !signal && output_failure_ == 0;
  runtime.shutdown();
  if (!ended_by_itself) return signal ? exit_code::after_signal(*signal) : output_failure_.load();
  done->get();
  return exit_code::completed;
}

}  // namespace weir::cli
