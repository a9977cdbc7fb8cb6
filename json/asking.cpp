#include "json/asking.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "config/words.hpp"

namespace weir::json {
namespace {

using detail::in_quotes;

FlowPage find_in_type(const Asker& asker, const FlowSearch& search, const std::string& type,
                      FlowQuery query) {
  query.type = type;
  if (search.attribute) {
    constexpr auto kind = FlowPart::Kind::attribute;
    const auto& [name, value] = *search.attribute;
    const FlowValues values{type, asker.await(asker.client.flow_parts(type)), search.raw_option};
    if (!search.type && !values.knows(kind, name)) return {};
    query.attribute = {name, search.base64 ? from_base64(value) : values.read(kind, name, value)};
  }
  return asker.await(asker.client.list_flows(std::move(query)));
}

/// A page's token is the type's name after its length, and then that type's token.
FlowPage find_in_all_types(const Asker& asker, const FlowSearch& search) {
  std::vector<std::string> types = asker.await(asker.client.flow_types());
  FlowQuery query = search.query;
  const auto prefix = [](const std::string& type) { return fmt::format("{}:{}:", type.size(), type); };
  std::ranges::sort(types);
  auto type = types.begin();
  if (!query.page.empty()) {
    type = std::ranges::find_if(
        types, [&](const std::string& name) { return query.page.starts_with(prefix(name)); });
    if (type == types.end())
      throw InvalidArgument{fmt::format("{} is not a token from a list of all types", search.page_option)};
    query.page.erase(0, prefix(*type).size());
  }
  FlowPage all;
  while (type != types.end() && query.limit > 0) {
    const FlowPage page = find_in_type(asker, search, *type, query);
    all.runs.append_range(page.runs);
    query.limit -= page.runs.size();
    query.page = page.next;
    if (page.next.empty()) ++type;
  }
  if (type != types.end()) all.next = prefix(*type) + query.page;
  return all;
}

}  // namespace

QueueHandle known_queue(const Asker& asker, const std::string& name) {
  QueueHandle queue = asker.client.queue(name);
  const std::vector<std::string> names = asker.await(asker.client.queues());
  if (std::ranges::contains(names, name)) return queue;
  const QueueStats stats = asker.await(queue.stats());
  if (stats.depth() + stats.dead + stats.acknowledged > 0) return queue;
  throw NotFound{config::unknown_name("queue", name, names)};
}

LogStatus status_of_known(const Asker& asker, const AnyLog& log) {
  LogStatus status = asker.await(log.status());
  if (status.end != Token{} || !status.processors.empty()) return status;
  throw NotFound{config::unknown_name("log", log.name(), asker.await(asker.client.logs()))};
}

FlowPage find_flows(const Asker& asker, const FlowSearch& search) {
  return search.type ? find_in_type(asker, search, *search.type, search.query)
                     : find_in_all_types(asker, search);
}

output::ProcessorAnswer await_change(const Asker& asker, const AnyProcessor& processor,
                                     const Future<bool>& change) {
  if (!asker.await(change))
    return answer(false, "the request stands, and waits for an instance of the processor");
  return answer(true, "now " + detail::counted(asker.await(processor.status()).segments.size(), "segment"));
}

output::ProcessorAnswer release(const Asker& asker, const AnyProcessor& processor, std::uint32_t segment,
                                Duration ban) {
  return answer(true, asker.await(processor.release(segment, ban)) ? "released" : "nobody holds it");
}

void check_has_letters(const Asker& asker, const AnyProcessor& processor, const std::string& key) {
  if (asker.await(processor.letters(key, 1)).empty())
    throw NotFound{fmt::format("the key {} has no letters", in_quotes(key))};
}

output::ProcessorAnswer discard(const Asker& asker, const AnyProcessor& processor, const std::string& key,
                                std::optional<Token> event) {
  if (!asker.await(processor.discard_letters(key, event))) throw NotFound{"there is no such letter"};
  return answer(true, "discarded");
}

}  // namespace weir::json
