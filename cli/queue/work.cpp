#include <algorithm>

#include <fmt/core.h>

#include "cli/each_command.hpp"
#include "cli/queue/queue_verbs.hpp"
#include "cli/signals.hpp"

namespace weir::cli::queue_verbs {

int work(const Common& common, const QueueArguments& arguments) {
  prepare_for_commands();
  signals::exit_at_once();
  // Each command has a thread that waits for it.
  limits::handler_threads.check(static_cast<std::size_t>(arguments.work.concurrency) + 1,
                                "--workers, with one to spare,");
  const auto command = std::make_shared<EachCommand>(arguments.command);
  const auto handler = [command, queue = arguments.name](MessageContext& context,
                                                         const std::string& payload) {
    const std::string delivery = std::to_string(context.delivery());
    try {
      command->run({payload},
                   {{"WEIR_QUEUE", queue},
                    {"WEIR_MESSAGE_ID", context.id()},
                    {"WEIR_ATTEMPT", delivery},
                    {"WEIR_GROUP", context.group()},
                    {"WEIR_KEY", context.key()}},
                   context.stop_token());
    } catch (const Stopped&) {
      if (context.stop_reason() == StopReason::timed_out)
        tell(fmt::format("message {}, delivery {}: timed out", context.id(), delivery));
      throw;
    } catch (const std::exception& error) {
      tell(fmt::format("message {}, delivery {}: {}", context.id(), delivery, error.what()));
      throw;
    }
    // The command is done, even if a stop has come since.
    context.acknowledge();
  };

  ConsumerOptions options = arguments.work;
  options.retry.max_delay = std::max(options.retry.max_delay, options.retry.delay);
  Runtime runtime{common.settings};
  const QueueHandle queue = runtime.queue(arguments.name);
  signals::queue();
  runtime.consume(Queue<std::string>{arguments.name}, handler, options);
  return command->attend(runtime, arguments.drain ? std::optional{queue.drained()} : std::nullopt);
}

}  // namespace weir::cli::queue_verbs
