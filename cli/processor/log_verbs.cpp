#include <fmt/format.h>
#include <unistd.h>

#include "cli/console.hpp"
#include "cli/input_lines.hpp"
#include "cli/processor/verbs.hpp"
#include "cli/text.hpp"
#include "json/asking.hpp"
#include "json/logs.hpp"

namespace weir::cli {

namespace log_verbs {
namespace {

/// Appends lines while it reads the next. It ends at a line that is refused, as later events may build on it.
class LineAppender {
 public:
  LineAppender(AnyLog log, bool keyless) : log_{std::move(log)}, keyless_{keyless} {}

  void add(std::vector<InputLine> lines) {
    AnyLog::Events events;
    events.reserve(lines.size());
    std::optional<std::string> refusal;
    for (InputLine& line : lines) {
      try {
        events.push_back(to_event(line));
      } catch (const InvalidArgument& error) {
        refusal = fmt::format("line {}: {}", line.number, error.what());
        break;
      }
    }
    // One commit is in flight, so that none can be stored after one that was not.
    settle();
    if (!events.empty()) pending_ = {log_.append(events), events.size()};
    if (refusal) throw InvalidArgument{*refusal};
  }

  const messages::output::LogAppended& settle() {
    if (const auto pending = std::exchange(pending_, std::nullopt)) {
      result_.set_position(static_cast<double>(pending->first.get().position));
      result_.set_appended(result_.appended() + static_cast<double>(pending->second));
    }
    return result_;
  }

 private:
  Event<std::string> to_event(InputLine& line) const {
    if (line.text.empty()) limits::event_size.check(line.size, "the event");
    Event<std::string> event{.value = std::move(line.text)};
    if (!keyless_) {
      const std::size_t tab = event.value.find('\t');
      if (tab == std::string::npos)
        throw InvalidArgument{"it has no tab between its key and its payload; --keyless takes whole lines"};
      limits::name_size.check(tab, "the key");
      event.key = event.value.substr(0, tab);
      event.value.erase(0, tab + 1);
    }
    limits::event_size.check(event.value.size(), "the event");
    return event;
  }

  const AnyLog log_;
  const bool keyless_;
  std::optional<std::pair<Future<Token>, std::size_t>> pending_;
  messages::output::LogAppended result_;
};

void print_events(const AnyLog::Events& events, bool json) {
  const bool on_terminal = is_terminal(STDOUT_FILENO);
  std::string text;
  for (const Event<std::string>& event : events) {
    if (json) {
      text += json::line(json::of(event));
    } else if (on_terminal) {
      text += fmt::format("{}\t{}\n", printable(event.key), printable(event.value));
    } else {
      text.append(event.key).append(1, '\t').append(event.value).append(1, '\n');
    }
  }
  print(text);
}

int print_from(const Common& common, const LogArguments& arguments, bool follows) {
  const Client client = connect(common, follows ? MissingStore::made : MissingStore::refused);
  const AnyLog log = client.log(Log<std::string>{arguments.name});
  const Token end = follows ? Token{} : json::status_of_known({client}, log).end;
  Token after = log.find(arguments.from.value_or(LogStart::beginning())).get();
  std::size_t left = arguments.limit.value_or(std::numeric_limits<std::size_t>::max());
  if (!follows) left = std::min<std::size_t>(left, end.position - std::min(end, after).position);
  while (left > 0) {
    const std::size_t most = std::min(left, limits::log_page_events);
    const AnyLog::Events events = (follows ? log.follow(after, most) : log.read(after, most)).get();
    if (events.empty()) break;
    if (const std::uint64_t first = events.front().token.position; first > after.position + 1)
      tell(
          fmt::format("the events from {} to {} have been trimmed meanwhile", after.position + 1, first - 1));
    print_events(events, common.json);
    after = events.back().token;
    left -= events.size();
  }
  return exit_code::completed;
}

int print_extent(const Common& common, const Client& client, const AnyLog& log) {
  const LogStatus status = json::status_of_known({client}, log);
  print(common.json ? json::line(json::of(log.name(), status))
                    : format_table({{"events", std::to_string(status.end.position - status.trimmed.position)},
                                    {"trimmed through", std::to_string(status.trimmed.position)},
                                    {"last position", std::to_string(status.end.position)},
                                    {"processors", fmt::format("{}", fmt::join(status.processors, ", "))}}));
  return exit_code::completed;
}

}  // namespace

int append(const Common& common, const LogArguments& arguments) {
  const Client client = connect(common, MissingStore::made);
  LineAppender appender{client.log(Log<std::string>{arguments.name}), arguments.keyless};
  bool refused = false;
  try {
    try {
      read_input_lines(limits::name_size.most + 1 + limits::event_size.most,
                       [&](std::vector<InputLine> lines) { appender.add(std::move(lines)); });
    } catch (const InvalidArgument& error) {
      tell(error.what());
      refused = true;
    }
    appender.settle();
  } catch (const StoreError& error) {
    tell(error.what());
    refused = true;
  }
  messages::output::LogAppended result = appender.settle();
  result.set_refused(refused);
  print(common.json
            ? json::line(result)
            : fmt::format("appended {}{}\n", counted(static_cast<std::size_t>(result.appended()), "event"),
                          refused ? ", and not the rest of the input" : ""));
  return refused ? exit_code::refused : exit_code::completed;
}

int read(const Common& common, const LogArguments& arguments) { return print_from(common, arguments, false); }
int follow(const Common& common, const LogArguments& arguments) {
  return print_from(common, arguments, true);
}

int status(const Common& common, const LogArguments& arguments) {
  const Client client = connect(common);
  return print_extent(common, client, client.log(Log<std::string>{arguments.name}));
}

int trim(const Common& common, const LogArguments& arguments) {
  const Client client = connect(common);
  const AnyLog log = client.log(Log<std::string>{arguments.name});
  const TrimOptions& options = arguments.trim;
  if (!options.through && !options.before && (options.force || log.status().get().processors.empty()))
    throw InvalidArgument{"this would drop every event, read or not: say how far with --through or --before"};
  log.trim(options).get();
  return print_extent(common, client, log);
}

}  // namespace log_verbs
}  // namespace weir::cli
