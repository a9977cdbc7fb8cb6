#include "cli/commands.hpp"

#include "cli/processor/verbs.hpp"
#include "cli/text.hpp"

namespace weir::cli {
namespace {

using LogArgumentsPtr = std::shared_ptr<LogArguments>;

constexpr const char* place_help =
    "`beginning`, `end`, the position to go on after, an RFC 3339 time, or an age such as 2h";

Token parse_position(std::string_view option, const std::string& text) {
  return Token{parse_whole(option, text, 0, std::numeric_limits<std::int64_t>::max())};
}

LogStart parse_place(std::string_view option, const std::string& text) {
  const std::string word = lower_case(text);
  if (word == "beginning" || word == "start") return LogStart::beginning();
  if (word == "end") return LogStart::end();
  if (word.find_first_not_of("0123456789") == std::string::npos)
    return LogStart::after(parse_position(option, word));
  return LogStart::at(parse_time_option(option, text));
}

Verb::Action action_of(LogVerb* verb, const LogArgumentsPtr& arguments) {
  return [verb, arguments](const Common& common) { return verb(common, *arguments); };
}

void add_run_options(const Verb& run, LogArguments& arguments) {
  ProcessorOptions& options = arguments.options;
  // A command takes so much longer than a commit that larger batches would only repeat more.
  options.batch_size = 1;
  options.timeout = forever;
  run.operand("NAME", arguments.name, "The processor's name, under which its position is kept")
      .text("--log", "LOG", arguments.log, "The log that it reads")
      .text("--each", "COMMAND", arguments.command, "For bash, with the key as $1 and the payload as $2")
      .number("--segments", 1, options.segments,
              "The first time: the commands that can run at once (else 16)")
      .parsed("--from", "PLACE", arguments.from, parse_place, place_help)
      .number("--max-segments", 0, options.max_segments, "The most that this process holds")
      .number("--batch", 1, options.batch_size, "The events that share a commit, and a retry (else 1)")
      .duration("--timeout", options.timeout, "Stop a batch that takes longer, as a failure")
      .duration("--retry-delay", options.error_delay,
                "The first wait after a failure, which doubles up to 1m (else 1s)")
      .choice<OnError>(
          "--on-error", options.on_error, "What becomes of an event that fails (else retry)",
          {{"retry", OnError::retry}, {"skip", OnError::skip}, {"dead-letter", OnError::dead_letter}})
      .flag("--drain", arguments.drain,
            "Exit once every segment, whoever holds it, has reached the log's end")
      .with_lease();
}

}  // namespace

void add_log_verbs(const Verb& weir) {
  const Verb log = weir.group("log", "Append to event logs, and read and trim them", R"(Examples:
  printf 'account-7\t100\n' | weir log append payments
  weir log read payments --from 2h)");
  const auto arguments = std::make_shared<LogArguments>();
  const auto add = [&](const char* name, LogVerb* verb, const char* description,
                       const char* example) -> Verb {
    return log.printing_verb(name, description, example, action_of(verb, arguments))
        .operand("NAME", arguments->name, "The log's name");
  };
  const auto reading = [&](const Verb& verb) {
    verb.parsed("--from", "PLACE", arguments->from, parse_place, place_help)
        .number("--limit", 1, arguments->limit, "Exit after so many events");
  };

  add("append", log_verbs::append, "Append each KEY<TAB>PAYLOAD line of standard input",
      "payments < payments.tsv")
      .flag("--keyless", arguments->keyless, "Each whole line is a payload, without a key");
  reading(
      add("read", log_verbs::read, "Print events as KEY<TAB>PAYLOAD lines", "payments --from 1000 --json"));
  reading(add("follow", log_verbs::follow, "Print events, and wait for more", "payments --from end"));
  add("status", log_verbs::status, "Show a log's extent and its processors", "payments").with_watch();
  add("trim", log_verbs::trim, "Drop the oldest events, as far as every processor has come",
      "payments --before 168h")
      .parsed("--through", "POSITION", arguments->trim.through, parse_position, "No further than this")
      .time("--before", arguments->trim.before, "Only older events: an RFC 3339 time, or an age such as 2h")
      .flag("--force", arguments->trim.force, "Also pass processors, which then halt until they are reset");
}

void add_processor_verbs(const Verb& weir) {
  const Verb group = weir.group("processor", "Run, inspect and steer the processors of logs", R"(Examples:
  weir processor run mailer --log orders --each './mail.sh "$1" "$2"' --drain
  weir processor status mailer)");
  const auto arguments = std::make_shared<LogArguments>();
  const auto add = [&](const char* name, LogVerb* verb, const char* description,
                       const char* example) -> Verb {
    return group.printing_verb(name, description, example, action_of(verb, arguments))
        .operand("NAME", arguments->name, "The processor's name");
  };
  const auto add_for_segment = [&](auto... what) -> Verb {
    return add(what...).operand("SEGMENT", arguments->number, "The segment's id");
  };

  add_run_options(group.verb("run", "Run a command for each event, in order for each key", R"(Example:
  weir processor run mailer --log orders --each './mail.sh "$1" "$2"' --segments 4)",
                             action_of(processor_verbs::run, arguments)),
                  *arguments);
  group.printing_verb("list", "List the processors", "--json", action_of(processor_verbs::list, arguments))
      .with_watch();
  add("status", processor_verbs::status, "Show each segment's owner, position, lag and error",
      "mailer --json | jq .lag")
      .with_watch();
  add_for_segment("split", processor_verbs::split, "Split a segment in two", "mailer 3");
  add_for_segment("merge", processor_verbs::merge, "Merge a segment with its sibling", "mailer 3");
  add("scale", processor_verbs::scale, "Split or merge until there are so many segments", "mailer 32")
      .operand("SEGMENTS", arguments->number, "How many");
  add_for_segment("release", processor_verbs::release, "Have a segment's holder give it up",
                  "mailer 3 --for 1m")
      .duration("--for", arguments->ban, "How long that process leaves it alone (else 10s)");
  add("reset", processor_verbs::reset, "Move a stopped processor's position", "mailer --to 2h")
      .parsed("--to", "PLACE", arguments->reset.to, parse_place, place_help)
      .text("--context", "TEXT", arguments->reset.context,
            "For the reset hook, and the handlers of replayed events")
      .flag("--keep-state", arguments->reset.keep_state,
            "Keep the keyed state, though events will be handled again")
      .flag("--clear-state", arguments->reset.clear_state, "Clear it, though not all of them will be");
  add("remove", processor_verbs::remove, "Forget a stopped processor, with its state and letters", "mailer");

  add("dead-letters", processor_verbs::letters, "List the events that are parked", "mailer")
      .text("KEY", "", arguments->key, "Only this key's")
      .number("--limit", 1, arguments->limit, "The most of each key")
      .with_watch();
  add("retry", processor_verbs::retry, "Have a running processor handle parked events again",
      "mailer order-7")
      .text("KEY", "", arguments->key, "Left out, each key in turn");
  add("discard", processor_verbs::discard, "Delete a key's parked events", "mailer order-7 --position 1042")
      .operand("KEY", arguments->discarded_key, "Their key")
      .parsed("--position", "POSITION", arguments->event, parse_position, "Only this one");
}

}  // namespace weir::cli
