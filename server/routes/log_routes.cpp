// The routes of logs and their processors.

#include <algorithm>

#include <fmt/core.h>

#include "config/refusal.hpp"
#include "json/logs.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"
#include "server/survey.hpp"

namespace weir::server {
namespace {

AnyLog log_of(const Call& call) { return call.client.log(Log<std::string>{call.query.text("log")}); }

LogStatus status_of(const Call& call, const AnyLog& log) {
  LogStatus status = call.await(log.status());
  if (status.end == Token{} && status.processors.empty())
    throw NotFound{fmt::format("there is no log named {}", config::quote(log.name()))};
  return status;
}

output::LoggedEvents read_events(const Call& call) {
  const AnyLog log = log_of(call);
  const std::uint64_t limit = call.query.limit();
  const std::uint64_t end = status_of(call, log).end.position;
  const Token after{call.query.whole<std::uint64_t>("after").value_or(end - std::min(end, limit))};
  output::LoggedEvents out;
  if (after.position >= end) return out;
  for (const Event<std::string>& event : call.await(log.read(after, limit)))
    *out.add_events() = json::of(event);
  return out;
}

output::LogAppended append(const Call& call) {
  const Query& query = call.query;
  const Token token = call.await(call.client.append(query.text("log"), query.find("key").value_or(""),
                                                    call.body, query.pairs("metadata")));
  output::LogAppended out;
  out.set_appended(1);
  out.set_position(json::number(token.position));
  return out;
}

AnyProcessor processor_of(const Call& call) { return call.client.processor(call.query.text("processor")); }

std::uint32_t number_of(const Call& call, std::string_view name) {
  return Query::required(name, call.query.whole<std::uint32_t>(name));
}

output::ParkedLetters list_letters(const Call& call) {
  const AnyProcessor processor = processor_of(call);
  const std::optional<std::string> key = call.query.find("key");
  const std::size_t limit = call.query.limit();
  std::vector<std::string> keys = key ? std::vector{*key} : call.await(processor.parked_keys());
  keys.resize(std::min(keys.size(), limit));
  std::vector<Future<std::vector<EventLetter>>> asked;
  asked.reserve(keys.size());
  for (const std::string& one : keys) asked.push_back(processor.letters(one, key ? limit : 1));
  output::ParkedLetters out;
  for (const auto& letters : asked) {
    for (const EventLetter& letter : call.await(letters)) *out.add_letters() = json::of(letter);
  }
  return out;
}

output::ProcessorAnswer await_change(const Call& call, const Future<bool>& change) {
  if (!call.await(change)) return json::answer(false, json::change_waits);
  const std::size_t segments = call.await(processor_of(call).status()).segments.size();
  return json::answer(true, fmt::format("now {} segment{}", segments, segments == 1 ? "" : "s"));
}

output::ProcessorAnswer retry_letters(const Call& call) {
  const AnyProcessor processor = processor_of(call);
  const std::string key = call.query.text("key");
  if (call.await(processor.letters(key, 1)).empty())
    throw NotFound{fmt::format("the key {} has no letters", config::quote(key))};
  const bool emptied = call.await(processor.retry_letters(key));
  return json::answer(emptied, emptied ? "all of the key's letters were handled" : "a letter failed again");
}

output::ProcessorAnswer discard_letters(const Call& call) {
  std::optional<Token> event;
  if (const auto position = call.query.whole<std::uint64_t>("position")) event = Token{*position};
  if (!call.await(processor_of(call).discard_letters(call.query.text("key"), event)))
    throw NotFound{"there is no such letter"};
  return json::answer(true, "discarded");
}

}  // namespace

void add_log_routes(Routes& routes) {
  routes.get("logs", "", [](const Call& call) {
    output::LogExtents out;
    for (const auto& [name, status] : survey_all(call.client, call.watch).logs())
      *out.add_logs() = json::of(name, status);
    return out;
  });
  routes.get("log", "log", [](const Call& call) {
    const AnyLog log = log_of(call);
    return json::of(log.name(), status_of(call, log));
  });
  routes.get("log/events", "log after limit", read_events);
  routes.post_body("log/append", "log key metadata", append);
}

void add_processor_routes(Routes& routes) {
  routes.get("processors", "", [](const Call& call) {
    output::ProcessorReports out;
    for (const auto& [name, status] : survey_all(call.client, call.watch).processors())
      *out.add_processors() = json::of(status);
    return out;
  });
  routes.get("processor", "processor",
             [](const Call& call) { return json::of(call.await(processor_of(call).status())); });
  routes.get("processor/letters", "processor key limit", list_letters);
  routes.post("processor/split", "processor segment", [](const Call& call) {
    return await_change(call, processor_of(call).split(number_of(call, "segment")));
  });
  routes.post("processor/merge", "processor segment", [](const Call& call) {
    return await_change(call, processor_of(call).merge(number_of(call, "segment")));
  });
  routes.post("processor/scale", "processor segments", [](const Call& call) {
    return await_change(call, processor_of(call).scale(number_of(call, "segments")));
  });
  routes.post("processor/release", "processor segment", [](const Call& call) {
    const bool was_held = call.await(processor_of(call).release(number_of(call, "segment")));
    return json::answer(true, was_held ? "released" : "nobody holds it");
  });
  routes.post("processor/retry", "processor key", retry_letters);
  routes.post("processor/discard", "processor key position", discard_letters);
}

}  // namespace weir::server
