#include <algorithm>

#include "json/logs.hpp"
#include "json/survey.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"

namespace weir::server {
namespace {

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

/// `change` takes the parameter `number`.
auto reshaping(auto change, const char* number) {
  return [change, number](const Call& call) {
    const AnyProcessor processor = processor_of(call);
    return json::await_change(call, processor, (processor.*change)(number_of(call, number)));
  };
}

output::ProcessorAnswer retry_letters(const Call& call) {
  const AnyProcessor processor = processor_of(call);
  const std::string key = call.query.text("key");
  json::check_has_letters(call, processor, key);
  const bool emptied = call.await(processor.retry_letters(key));
  return json::answer(emptied, emptied ? "all of the key's letters were handled" : "a letter failed again");
}

output::ProcessorAnswer discard_letters(const Call& call) {
  std::optional<Token> event;
  if (const auto position = call.query.whole<std::uint64_t>("position")) event = Token{*position};
  return json::discard(call, processor_of(call), call.query.text("key"), event);
}

}  // namespace

void add_processor_routes(Routes& routes) {
  routes.get("processors", "", [](const Call& call) {
    output::ProcessorReports out;
    for (const auto& [name, status] : json::Survey{call}.processors())
      *out.add_processors() = json::of(status);
    return out;
  });
  routes.get("processor", "processor",
             [](const Call& call) { return json::of(call.await(processor_of(call).status())); });
  routes.get("processor/letters", "processor key limit", list_letters);
  routes.post("processor/split", "processor segment", reshaping(&AnyProcessor::split, "segment"));
  routes.post("processor/merge", "processor segment", reshaping(&AnyProcessor::merge, "segment"));
  routes.post("processor/scale", "processor segments", reshaping(&AnyProcessor::scale, "segments"));
  routes.post("processor/release", "processor segment for", [](const Call& call) {
    return json::release(call, processor_of(call), number_of(call, "segment"),
                         call.query.duration("for").value_or(default_release_ban));
  });
  routes.post("processor/retry", "processor key", retry_letters);
  routes.post("processor/discard", "processor key position", discard_letters);
}

}  // namespace weir::server
