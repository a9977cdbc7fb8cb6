#include <algorithm>

#include <fmt/core.h>

#include "json/flows.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"

namespace weir::server {
namespace {

using json::FlowValues;
using Kind = FlowPart::Kind;

constexpr auto raw_option = "raw=true";

AnyFlow flow_of(const Call& call) { return call.client.flow(call.query.text("type"), call.query.text("id")); }

Key channel_of(const Call& call) { return {call.query.text("channel"), call.query.find("instance")}; }

/// Read this after the values that it is to show, since a host may tell a part's type only when it first uses
/// it.
FlowValues values_of(const Call& call, const std::string& type) {
  return {type, call.await(call.client.flow_parts(type)), raw_option};
}

/// The body as the part's bytes.
std::string encoded_body(const Call& call, const FlowValues& values, Kind kind, const std::string& name) {
  if (call.query.flag("raw")) return call.body;
  std::string text{detail::without_byte_order_mark(call.body)};
  const bool is_blank = text.find_first_not_of(" \t\r\n") == std::string::npos;
  if (is_blank) return values.read(kind, name, std::nullopt);
  return values.read(kind, name, std::optional{std::move(text)});
}

/// A request that waits holds a thread and a connection, even if its caller has gone.
std::optional<Duration> wait_of(const Call& call) {
  const std::optional<Duration> wait = call.query.duration("wait");
  if (wait > std::chrono::minutes{1})
    Query::throw_unfit("wait", "at most 60 seconds", call.query.text("wait"));
  return wait;
}

template <class T>
std::optional<T> unless_timed_out(const Call& call, const Future<T>& future) {
  try {
    return call.await(future);
  } catch (const TimedOut&) {
    return std::nullopt;
  }
}

output::FlowList list_flows(const Call& call) {
  const Params attributes = call.query.pairs("attribute");
  if (attributes.size() > 1) throw InvalidArgument{"a listing takes one attribute"};
  json::FlowSearch search{.type = call.query.find("type"),
                          .query = {.state = call.query.state(FlowState::timed_out),
                                    .from = call.query.time("from"),
                                    .to = call.query.time("to"),
                                    .limit = call.query.limit(),
                                    .page = call.query.page()},
                          .raw_option = raw_option};
  if (!attributes.empty()) search.attribute = *attributes.begin();
  return json::of(json::find_flows(call, search));
}

output::PendingMessages list_pending(const Call& call) {
  const AnyFlow flow = flow_of(call);
  const Key channel = channel_of(call);
  const auto messages = call.await(flow.pending(channel, call.query.limit()));
  const FlowValues values = values_of(call, flow.type());
  output::PendingMessages out;
  for (const auto& [id, bytes] : messages) {
    output::PendingMessages::Message& added = *out.add_messages();
    added.set_id(json::number(id));
    *added.mutable_value() = values.show(Kind::channel, channel.name, bytes);
  }
  return out;
}

StreamPosition position_of(const Call& call) {
  const std::string text = call.query.find("after").value_or("");
  if (text.empty()) return {};
  const std::size_t dash = text.find('-');
  const auto major = detail::parse_number<std::uint64_t>(text.substr(0, dash));
  const auto minor = detail::parse_number<std::uint64_t>(text.substr(dash + 1));
  if (dash == std::string::npos || !major || !minor)
    Query::throw_unfit("after", "the `next` of an earlier answer", text);
  return {*major, *minor};
}

output::StreamEntries read_stream(const Call& call) {
  const AnyFlow flow = flow_of(call);
  const std::string stream = call.query.text("stream");
  StreamPosition next = position_of(call);
  // This finds that there is no such run before a wait makes the Client watch its type for good.
  call.await(flow.get({stream}));
  output::StreamEntries out;
  if (const auto page = unless_timed_out(call, flow.read(stream, next, wait_of(call).value_or(Duration{})))) {
    const FlowValues values = values_of(call, flow.type());
    for (const std::string& bytes : page->values)
      *out.add_values() = values.show(Kind::stream, stream, bytes);
    out.set_ended(page->values.empty());
    if (!out.ended()) next = page->next;
  }
  out.set_next(fmt::format("{}-{}", next.major, next.minor));
  return out;
}

std::string request_id_of(const Call& call) { return call.query.find("request_id").value_or(""); }

output::FlowStart start_flow(const Call& call) {
  const AnyFlow flow = flow_of(call);
  const std::optional<Duration> wait = wait_of(call);
  const auto reuse = call.query.choice("reuse", {"never", "after_any_end", "unless_completed"});
  const StartOptions options{.delay = call.query.duration("delay").value_or(Duration{}),
                             .reuse = static_cast<Reuse>(reuse.value_or(0)),
                             .request_id = request_id_of(call)};
  const FlowValues values = values_of(call, flow.type());
  const Started started = call.await(flow.start(encoded_body(call, values, Kind::input, ""), options));
  return json::flow_start(flow, started, wait ? unless_timed_out(call, flow.outcome(*wait)) : std::nullopt,
                          values);
}

output::FlowReceipt publish(const Call& call) {
  const AnyFlow flow = flow_of(call);
  const Key channel = channel_of(call);
  std::string message = encoded_body(call, values_of(call, flow.type()), Kind::channel, channel.name);
  call.await(flow.publish(channel, std::move(message), {.request_id = request_id_of(call)}));
  return json::receipt(flow, true);
}

output::FlowValue call_rpc(const Call& call) {
  const AnyFlow flow = flow_of(call);
  const std::string rpc = call.query.text("rpc");
  const FlowValues values = values_of(call, flow.type());
  const std::string response = call.await(flow.call(rpc, encoded_body(call, values, Kind::rpc_request, rpc),
                                                    {.request_id = request_id_of(call)}));
  return json::flow_value(values.show(Kind::rpc_response, rpc, response));
}

output::FlowReceipt fire_timer(const Call& call) {
  const AnyFlow flow = flow_of(call);
  call.await(
      flow.fire_timer(call.query.find("execution").value_or(""), call.query.whole<std::uint32_t>("index")));
  return json::receipt(flow, true);
}

using Steer = Future<void> (AnyFlow::*)() const;

auto steering_flow(Steer steer) {
  return [steer](const Call& call) {
    const AnyFlow flow = flow_of(call);
    call.await((flow.*steer)());
    return json::receipt(flow, true);
  };
}

/// A run that has ended already is no error.
auto ending_flow(Steer end) {
  return [end](const Call& call) {
    try {
      return steering_flow(end)(call);
    } catch (const WrongState&) {
      return json::receipt(flow_of(call), false);
    }
  };
}

}  // namespace

void add_flow_routes(Routes& routes) {
  routes.get("flows", "type state from to attribute limit page", list_flows);
  routes.get("flow", "type id", [](const Call& call) {
    const FlowStatus status = call.await(flow_of(call).status());
    return json::of(status, values_of(call, status.type));
  });
  routes.get("flow/history", "type id", [](const Call& call) {
    const AnyFlow flow = flow_of(call);
    const std::vector<HistoryEntry> entries = call.await(flow.history());
    return json::history(flow, entries, values_of(call, flow.type()));
  });
  routes.get("flow/pending", "type id channel instance limit", list_pending);
  routes.get("flow/stream", "type id stream after wait", read_stream);
  routes.post_body("flow/start", "type id delay reuse request_id wait raw", start_flow);
  routes.post_body("flow/publish", "type id channel instance request_id raw", publish);
  routes.post_body("flow/call", "type id rpc request_id raw", call_rpc);
  routes.post("flow/cancel", "type id", ending_flow(&AnyFlow::cancel));
  routes.post("flow/terminate", "type id", ending_flow(&AnyFlow::terminate));
  routes.post("flow/pause", "type id", steering_flow(&AnyFlow::pause));
  routes.post("flow/resume", "type id", steering_flow(&AnyFlow::resume));
  routes.post("flow/retry", "type id", steering_flow(&AnyFlow::retry));
  routes.post("flow/fire-timer", "type id execution index", fire_timer);
}

}  // namespace weir::server
