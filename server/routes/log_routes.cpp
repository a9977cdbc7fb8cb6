#include <algorithm>

#include "json/logs.hpp"
#include "json/survey.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"

namespace weir::server {
namespace {

AnyLog log_of(const Call& call) { return call.client.log(Log<std::string>{call.query.text("log")}); }

output::LoggedEvents read_events(const Call& call) {
  const AnyLog log = log_of(call);
  const std::uint64_t limit = call.query.limit();
  const std::uint64_t end = json::status_of_known(call, log).end.position;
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

}  // namespace

void add_log_routes(Routes& routes) {
  routes.get("logs", "", [](const Call& call) {
    output::LogExtents out;
    for (const auto& [name, status] : json::Survey{call}.logs()) *out.add_logs() = json::of(name, status);
    return out;
  });
  routes.get("log", "log", [](const Call& call) {
    const AnyLog log = log_of(call);
    return json::of(log.name(), json::status_of_known(call, log));
  });
  routes.get("log/events", "log after limit", read_events);
  routes.post_body("log/append", "log key metadata", append);
}

}  // namespace weir::server
