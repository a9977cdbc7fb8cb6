// The verbs that inspect and steer a queue.

#include "cli/queue/queue_verbs.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/console.hpp"
#include "cli/queue/queue_output.hpp"
#include "cli/surveying.hpp"
#include "cli/text.hpp"

namespace weir::cli::queue_verbs {
namespace {

int show(const Common& common, const QueueHandle& queue) {
  print(queue_text({queue.name(), queue.stats().get()}, common.json));
  return exit_code::completed;
}

int show_all(const Common& common) {
  print(queues_text(survey(connect(common), &json::Survey::queues), common.json));
  return exit_code::completed;
}

/// Goes through the states in turn. A token names a state, and then a page of it.
MessagePage list_any_state(const QueueHandle& queue, std::size_t limit, const std::string& token) {
  constexpr std::array states{MessageState::in_flight, MessageState::ready, MessageState::delayed,
                              MessageState::dead};
  const std::size_t slash = token.find('/');
  const auto* state = token.empty() ? states.begin()
                                    : std::ranges::find(states, token.substr(0, slash),
                                                        [](MessageState one) { return to_string(one); });
  if (state == states.end() || (slash == std::string::npos) != token.empty())
    throw InvalidArgument{fmt::format("{} is not a page that a listing gave", in_quotes(token))};

  MessagePage all;
  for (std::string page = token.substr(slash + 1); state != states.end() && all.next.empty();
       ++state, page.clear()) {
    const std::size_t room = limit - all.messages.size();
    const MessagePage part = queue.list(*state, std::max<std::size_t>(room, 1), page).get();
    if (room > 0) all.messages.append_range(part.messages);
    if (room > 0 ? !part.next.empty() : !part.messages.empty())
      all.next = fmt::format("{}/{}", to_string(*state), room > 0 ? part.next : "");
  }
  return all;
}

/// Fewer than were named means that some id was wrong.
int report_change(const Common& common, const QueueArguments& arguments, std::string_view done,
                  std::size_t changed, std::string_view otherwise) {
  print(change_text(arguments.name, done, changed, common.json));
  if (changed >= arguments.ids.size()) return exit_code::completed;
  tell(fmt::format("{} of the ids named no {}", arguments.ids.size() - changed, otherwise));
  return exit_code::refused;
}

}  // namespace

int stats(const Common& common, const QueueArguments& arguments) {
  if (arguments.name.empty()) return show_all(common);
  const Client client = connect(common);
  return show(common, json::known_queue({client}, arguments.name));
}

int list(const Common& common, const QueueArguments& arguments) {
  if (arguments.name.empty() && arguments.state) throw InvalidArgument{"--state needs a queue's name"};
  if (arguments.name.empty()) return show_all(common);
  const Client client = connect(common);
  const QueueHandle queue = json::known_queue({client}, arguments.name);
  print(messages_text(arguments.state ? queue.list(*arguments.state, common.limit, common.page).get()
                                      : list_any_state(queue, common.limit, common.page),
                      common.json));
  return exit_code::completed;
}

int peek(const Common& common, const QueueArguments& arguments) {
  const Client client = connect(common);
  const QueueHandle queue = json::known_queue({client}, arguments.name);
  std::vector<std::string> ids = arguments.ids;
  if (ids.empty()) {
    const MessagePage next = queue.list(MessageState::ready, 1).get();
    if (next.messages.empty())
      throw NotFound{fmt::format("queue {} has no ready message", in_quotes(arguments.name))};
    ids.push_back(next.messages.front().id);
  }
  const MessageInfo message = queue.peek(ids.front()).get();
  if (!arguments.raw) {
    print(message_text(message, common.json));
  } else {
    print(is_terminal(STDOUT_FILENO) ? printable(message.payload.value_or("")) + '\n'
                                     : message.payload.value_or(""));
  }
  return exit_code::completed;
}

int set(const Common& common, const QueueArguments& arguments) {
  if (arguments.changes.empty()) throw InvalidArgument{"nothing to set; see `weir queue set --help`"};
  const Client client = connect(common, MissingStore::made);
  const QueueHandle queue = client.queue(arguments.name);
  queue
      .reconfigure([changes = arguments.changes](QueueSettings& settings) {
        for (const auto& change : changes) change(settings);
      })
      .get();
  return show(common, queue);
}

int pause(const Common& common, const QueueArguments& arguments) {
  const Client client = connect(common);
  const QueueHandle queue = json::known_queue({client}, arguments.name);
  (arguments.pause_for ? queue.suspend(*arguments.pause_for) : queue.pause()).get();
  return show(common, queue);
}

int resume(const Common& common, const QueueArguments& arguments) {
  const Client client = connect(common);
  const QueueHandle queue = json::known_queue({client}, arguments.name);
  queue.resume().get();
  return show(common, queue);
}

int redrive(const Common& common, const QueueArguments& arguments) {
  if (arguments.all && !arguments.ids.empty()) throw InvalidArgument{"give ids or --all, not both"};
  const Client client = connect(common);
  const QueueHandle queue = json::known_queue({client}, arguments.name);
  const auto redriven = arguments.ids.empty() ? queue.redrive_all(arguments.rate)
                                              : queue.redrive(arguments.ids, arguments.rate);
  return report_change(common, arguments, "redrove", redriven.get(), "dead message");
}

int remove(const Common& common, const QueueArguments& arguments) {
  if (arguments.ids.empty()) throw InvalidArgument{"name the messages to delete, or use `weir queue purge`"};
  const Client client = connect(common);
  return report_change(common, arguments, "deleted",
                       json::known_queue({client}, arguments.name).remove(arguments.ids).get(), "message");
}

int purge(const Common& common, const QueueArguments& arguments) {
  const Client client = connect(common);
  const QueueHandle queue = json::known_queue({client}, arguments.name);
  // The delayed go first, as they may become ready meanwhile.
  std::size_t purged = queue.purge(arguments.state.value_or(MessageState::delayed)).get();
  if (!arguments.state) purged += queue.purge(MessageState::ready).get();
  return report_change(common, arguments, "deleted", purged, "message");
}

}  // namespace weir::cli::queue_verbs
