#include <fmt/format.h>

#include "cli/each_command.hpp"
#include "cli/option_values.hpp"
#include "cli/processor/verbs.hpp"
#include "cli/signals.hpp"
#include "cli/surveying.hpp"
#include "cli/text.hpp"
#include "json/logs.hpp"

namespace weir::cli::processor_verbs {
namespace {

namespace printed = messages::output;

struct Opened {
  Opened(const Common& common, const LogArguments& arguments)
      : client{connect(common)}, processor{client.processor(arguments.name)} {}

  Client client;
  AnyProcessor processor;
};

std::uint32_t segment_of(const LogArguments& arguments) {
  return static_cast<std::uint32_t>(
      parse_whole("SEGMENT", arguments.number, 0, std::numeric_limits<std::uint32_t>::max()));
}

int print_answer(const Common& common, const printed::ProcessorAnswer& answer) {
  print(common.json ? json::line(answer) : printable(answer.message()) + '\n');
  return answer.done() ? exit_code::completed : exit_code::failed;
}

int answer(const Common& common, bool done, const std::string& message) {
  return print_answer(common, json::answer(done, message));
}

int answer_change(const Common& common, const Opened& opened, const Future<bool>& change) {
  return print_answer(common, json::await_change({opened.client}, opened.processor, change));
}

std::string lag_of(const SegmentStatus& segment) {
  return segment.lag == 0 ? "0" : fmt::format("{} ({})", segment.lag, format_duration(segment.lag_age));
}

std::string note_on(const SegmentStatus& segment) {
  if (segment.retry_at)
    return fmt::format("{}; {}, next try at {}", segment.error, counted(segment.failures, "failure"),
                       format_time(*segment.retry_at));
  return segment.replay_until ? fmt::format("replaying up to {}", segment.replay_until->position) : "";
}

std::vector<std::string> keys_of(const AnyProcessor& processor, const LogArguments& arguments) {
  return arguments.key ? std::vector{*arguments.key} : processor.parked_keys().get();
}

}  // namespace

int run(const Common& common, const LogArguments& arguments) {
  prepare_for_commands();
  signals::exit_at_once();
  if (arguments.log.empty()) throw InvalidArgument{"--log is required"};
  const auto command = std::make_shared<EachCommand>(arguments.command);
  const auto handler = [command, name = arguments.name](EventContext& context, const std::string& payload) {
    command->run({context.event().key, payload},
                 {{"WEIR_PROCESSOR", name},
                  {"WEIR_SEGMENT", std::to_string(context.segment().id)},
                  {"WEIR_POSITION", std::to_string(context.token().position)},
                  {"WEIR_REPLAY", context.is_replay() ? "1" : "0"}},
                 context.stop_token());
    context.finish();
  };
  ProcessorOptions options = arguments.options;
  options.start = arguments.from.value_or(LogStart::beginning());
  options.max_error_delay = std::max(options.max_error_delay, options.error_delay);

  Runtime runtime{common.settings};
  signals::queue();
  const Processor processor =
      runtime.process(arguments.name, Log<std::string>{arguments.log}, handler, options);
  return command->attend(runtime, arguments.drain ? std::optional{processor.caught_up()} : std::nullopt);
}

int list(const Common& common, const LogArguments& /*arguments*/) {
  printed::ProcessorReports reports;
  std::vector<Row> rows{{"PROCESSOR", "LOG", "SEGMENTS", "INSTANCES", "LAG", "FAILING"}};
  for (const auto& [name, status] : survey(connect(common), &json::Survey::processors)) {
    *reports.add_processors() = json::of(status);
    rows.push_back({name, status.log, std::to_string(status.segments.size()),
                    std::to_string(status.instances.size()), lag_of(json::furthest_behind(status)),
                    std::to_string(std::ranges::count_if(status.segments, &SegmentStatus::failures))});
  }
  const std::string text = common.json ? json::line(reports) : format_table(std::move(rows));
  print(text);
  return exit_code::completed;
}

int status(const Common& common, const LogArguments& arguments) {
  const ProcessorStatus status = Opened{common, arguments}.processor.status().get();
  std::string head =
      fmt::format("{} reads {}, which ends at {}; {}\n", printable(status.name), printable(status.log),
                  status.end.position, counted(status.instances.size(), "instance"));
  if (status.pending_changes > 0)
    head += fmt::format("waiting: {}\n", counted(status.pending_changes, "change"));
  if (status.refusals > 0)
    head += fmt::format("{} refused, the last as {}\n", counted(status.refusals, "effect"),
                        printable(status.last_refusal));
  std::vector<Row> rows{{"SEGMENT", "MASK", "OWNER", "POSITION", "LAG", "PARKED", ""}};
  for (const SegmentStatus& one : status.segments) {
    rows.push_back({std::to_string(one.segment.id), std::to_string(one.segment.mask),
                    one.owner.empty() ? "-" : one.owner, std::to_string(one.stored.position), lag_of(one),
                    std::to_string(one.parked), note_on(one)});
  }
  const std::string text =
      common.json ? json::line(json::of(status)) : head + '\n' + format_table(std::move(rows));
  print(text);
  return exit_code::completed;
}

int split(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  return answer_change(common, opened, opened.processor.split(segment_of(arguments)));
}

int merge(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  return answer_change(common, opened, opened.processor.merge(segment_of(arguments)));
}

int scale(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  const std::size_t count = parse_whole("SEGMENTS", arguments.number, 1, limits::segments.most);
  return answer_change(common, opened, opened.processor.scale(count));
}

int release(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  return print_answer(common,
                      json::release({opened.client}, opened.processor, segment_of(arguments), arguments.ban));
}

int reset(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  opened.processor.reset(arguments.reset).get();
  const std::uint64_t position = opened.processor.status().get().segments.front().stored.position;
  return answer(common, true, fmt::format("it will go on after position {}", position));
}

int remove(const Common& common, const LogArguments& arguments) {
  Opened{common, arguments}.processor.remove().get();
  return answer(common, true, "removed");
}

int letters(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  printed::ParkedLetters listed;
  std::vector<Row> rows{{"KEY", "POSITION", "LAST TRIED", "CAUSE"}};
  for (const std::string& key : keys_of(opened.processor, arguments)) {
    for (const EventLetter& letter :
         opened.processor.letters(key, arguments.limit.value_or(limits::letters_per_key.most)).get()) {
      rows.push_back({key, std::to_string(letter.event.token.position), format_time(letter.last_tried),
                      letter.cause.value_or("behind an earlier letter")});
      if (common.json) *listed.add_letters() = json::of(letter);
    }
  }
  const std::string text = common.json ? json::line(listed) : format_table(std::move(rows));
  print(text);
  return exit_code::completed;
}

int retry(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  if (arguments.key) json::check_has_letters({opened.client}, opened.processor, *arguments.key);
  const std::vector<std::string> keys = keys_of(opened.processor, arguments);
  std::size_t emptied = 0;
  for (const std::string& key : keys) emptied += opened.processor.retry_letters(key).get() ? 1 : 0;
  return answer(common, emptied == keys.size(),
                fmt::format("emptied {} of {}", emptied, counted(keys.size(), "key")));
}

int discard(const Common& common, const LogArguments& arguments) {
  const Opened opened{common, arguments};
  return print_answer(
      common, json::discard({opened.client}, opened.processor, arguments.discarded_key, arguments.event));
}

}  // namespace weir::cli::processor_verbs
