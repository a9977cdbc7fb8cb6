#include "cli/commands.hpp"

#include <fmt/core.h>

#include "cli/queue/queue_verbs.hpp"
#include "cli/text.hpp"

namespace weir::cli {
namespace {

int parse_count(std::string_view option, std::string_view text) {
  return static_cast<int>(parse_whole(option, text, 1));
}

/// A count and a time, as in "100/s" and "5/10m".
Rate parse_rate(std::string_view option, const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos || slash + 1 == text.size())
    throw InvalidArgument{
        fmt::format("{} takes the likes of 100/s and 5/10m, not {}", option, in_quotes(text))};
  const std::string period = text.substr(slash + 1);
  const bool bare_unit = period.find_first_of("0123456789") == std::string::npos;
  return {parse_count(option, std::string_view{text}.substr(0, slash)),
          parse_duration_option(option, bare_unit ? "1" + period : period)};
}

void add_put_options(const Verb& put, QueueArguments& arguments) {
  put.duration("--delay", arguments.put.delay, "The wait before the messages are ready")
      .parsed("--due", "TIME", arguments.put.due, parse_exact_time, "In place of a delay: an RFC 3339 time")
      .number("--priority", 0, arguments.put.priority, "From 0, which is served first, to 9 (else 5)")
      .text("--group", "NAME", arguments.put.group,
            "The messages of a group are handled one at a time, in order")
      .flag("--grouped", arguments.grouped, "Each line is GROUP<TAB>PAYLOAD")
      .text("--key", "NAME", arguments.put.key, "What the queue's per-key limit and breaker count them under")
      .text("--deduplicate", "KEY", arguments.put.deduplicate,
            "Add nothing while an earlier message holds this key")
      .flag("--unique", arguments.unique, "Use each payload as its own such key")
      .duration("--window", arguments.put.window,
                "Hold the key for this long, and not until the message ends")
      .flag("--debounce", arguments.put.debounce, "Let a duplicate replace the message while it is delayed")
      .number("--max-deliveries", 1, arguments.put.max_deliveries, "In place of the consumer's")
      .settings("--attribute", arguments.put.attributes, "An attribute of each message");
}

void add_work_options(const Verb& work, QueueArguments& arguments) {
  work.text("--each", "COMMAND", arguments.command,
            "For bash, with the payload as $1. Exit code 0 acknowledges")
      .number("--workers", 1, arguments.work.concurrency, "The commands that run at once (else 1)")
      .duration("--visibility", arguments.work.visibility,
                "The wait before a crashed worker's messages come back (else 30s)")
      .duration("--timeout", arguments.work.timeout, "Stop a command that takes longer, as a failure")
      .number("--max-deliveries", 1, arguments.work.retry.attempts,
              "After so many a message is dead (else 10)")
      .duration("--retry-delay", arguments.work.retry.delay,
                "The first wait after a failure, which doubles up to 1m (else 1s)")
      .flag("--drain", arguments.drain, "Exit once nothing is ready, delayed or in flight");
}

/// `parse` gives the setting's value, and "none" gives its default.
template <class Value, class Parse>
void add_setting(const Verb& set, QueueArguments& arguments, const char* name, const char* kind,
                 Value QueueSettings::* setting, Parse parse, const char* description) {
  const auto take = [&arguments, name, setting, parse](const std::string& word) {
    const Value value = lower_case(word) == "none" ? QueueSettings{}.*setting : Value(parse(name, word));
    arguments.changes.emplace_back([setting, value](QueueSettings& settings) { settings.*setting = value; });
  };
  set.option(name, kind, take, description);
}

void add_settings(const Verb& set, QueueArguments& arguments) {
  const auto parse_breaker = [](std::string_view option, const std::string& text) {
    const Rate both = parse_rate(option, text);
    return KeyBreaker{both.count, both.per};
  };
  add_setting(set, arguments, "--max-size", "BYTES", &QueueSettings::max_size, parse_count,
              "Of a payload with its attributes");
  add_setting(set, arguments, "--max-depth", "N", &QueueSettings::max_depth, parse_count,
              "Messages that are delayed, ready or in flight");
  add_setting(set, arguments, "--max-in-flight", "N", &QueueSettings::max_in_flight, parse_count,
              "Over all consumers");
  add_setting(set, arguments, "--rate", "N/DURATION", &QueueSettings::rate, parse_rate,
              "Deliveries in any such time, as in 100/s");
  add_setting(set, arguments, "--max-in-flight-per-key", "N", &QueueSettings::max_in_flight_per_key,
              parse_count, "Messages of one key in flight");
  add_setting(set, arguments, "--key-breaker", "N/DURATION", &QueueSettings::key_breaker, parse_breaker,
              "After N failures in a row, hold a key's messages back for this long");
  add_setting(set, arguments, "--keep-dead", "DURATION", &QueueSettings::keep_dead, parse_duration_option,
              "Delete dead messages after this long");
}

}  // namespace

void add_queue_verbs(const Verb& weir) {
  const Verb queue = weir.group("queue", "Fill, work through and inspect queues", R"(Examples:
  ls *.png | weir queue put images
  weir queue work images --each 'optipng "$1"' --workers 4 --drain
  weir queue list images --state dead)");

  const auto arguments = std::make_shared<QueueArguments>();
  const auto action = [&](queue_verbs::QueueVerb* verb) {
    return [arguments, verb](const Common& common) { return verb(common, *arguments); };
  };
  const auto add_for_any = [&](const char* name, queue_verbs::QueueVerb* verb, const char* description,
                               const char* example) {
    return queue.printing_verb(name, description, example, action(verb));
  };
  const auto named = [&](const Verb& verb) -> Verb {
    return verb.operand("NAME", arguments->name, "The queue's name");
  };
  const auto add = [&](auto... what) { return named(add_for_any(what...)); };
  const auto take_id = [arguments](const std::string& id) { arguments->ids.push_back(lower_case(id)); };

  add_put_options(
      add("put", queue_verbs::put, "Enqueue each line of standard input", "mail --delay 5m < addresses.txt"),
      *arguments);
  add_work_options(named(queue.verb("work", "Run a command for each message", R"(Example:
  weir queue work mail --each './send.sh "$1"' --workers 8)",
                                    action(queue_verbs::work)))
                       .with_lease(),
                   *arguments);
  add_for_any("stats", queue_verbs::stats, "Show the figures of one queue, or of each",
              "mail --json | jq .dead")
      .text("NAME", "", arguments->name, "The queue's name")
      .with_watch();
  add_for_any("list", queue_verbs::list, "List a queue's messages, or the queues", "mail --state dead")
      .text("NAME", "", arguments->name, "The queue's name")
      .state(arguments->state, MessageState::dead, "Only the messages in this state")
      .with_paging()
      .with_watch();
  add("peek", queue_verbs::peek, "Show a message without taking it", "mail")
      .option("ID", "", take_id, "Left out, the next that is ready")
      .flag("--raw", arguments->raw, "Print just the payload's bytes")
      .with_watch();
  add_settings(add("set", queue_verbs::set, "Change a queue's limits; `none` lifts one",
                   "mail --rate 100/s --max-depth none"),
               *arguments);
  add("pause", queue_verbs::pause, "Stop new deliveries everywhere", "mail --for 10m")
      .duration("--for", arguments->pause_for, "Resume by itself after this long");
  add("resume", queue_verbs::resume, "Let deliveries go on", "mail");
  add("redrive", queue_verbs::redrive, "Make dead messages ready again", "mail --rate 10/s")
      .repeated("ID", "", take_id, "Left out, all that are dead")
      .flag("--all", arguments->all, "The same as no ids")
      .parsed("--rate", "N/DURATION", arguments->rate, parse_rate, "Spread them out");
  add("remove", queue_verbs::remove, "Delete messages, and stop the handlers of those in flight",
      "mail 1k3v8w0qz5d7h2m9c4x6tb")
      .repeated("ID", "", take_id, "The messages' ids");
  add("purge", queue_verbs::purge, "Delete all messages that are waiting, or in one state",
      "mail --state dead")
      .state(arguments->state, MessageState::dead, "In place of the ready and the delayed");
}

}  // namespace weir::cli
