#include "cli/flow/flow_verbs.hpp"

#include <functional>

#include <fmt/core.h>

#include "cli/flow/flow_output.hpp"
#include "cli/tables.hpp"
#include "cli/text.hpp"
#include "config/refusal.hpp"

namespace weir::cli {
namespace {

using Kind = FlowPart::Kind;

int exit_code_of(FlowState state) {
  if (state == FlowState::completed) return exit_code::completed;
  return state == FlowState::cancelled || state == FlowState::terminated ? exit_code::cancelled
                                                                         : exit_code::failed;
}

}  // namespace

FlowVerbs::FlowVerbs(Common common, FlowArguments arguments)
    : common_{std::move(common)},
      arguments_{std::move(arguments)},
      client_{{.store = common_.store, .create_store = false}} {}

std::string FlowVerbs::title() const { return fmt::format("{} {}", arguments_.type, arguments_.id); }

FlowValues FlowVerbs::values(const std::string& type) const {
  return {type, client_.flow_parts(type).get(), "--base64"};
}
FlowValues FlowVerbs::values() const { return values(arguments_.type); }

std::string FlowVerbs::encode(const FlowValues& known, Kind kind, const std::string& name,
                              const std::optional<std::string>& value) const {
  return arguments_.base64 ? json::from_base64(value.value_or("")) : known.read(kind, name, value);
}

void FlowVerbs::print_value(const FlowValues& known, Kind kind, const std::string& bytes) const {
  const Json value = known.show(kind, arguments_.name, bytes);
  print(common_.json ? json::line(json::flow_value(value)) : to_text(value) + '\n');
}

int FlowVerbs::list() const {
  const FlowQuery query{.state = arguments_.state,
                        .from = arguments_.from,
                        .to = arguments_.to,
                        .limit = common_.limit,
                        .page = common_.page};
  const FlowPage page = arguments_.listed_type
                            ? list_type(*arguments_.listed_type, query)
                            : json::list_all_types(client_.flow_types().get(), query,
                                                   std::bind_front(&FlowVerbs::list_type, this), "--page");
  print(common_.json ? json::line(json::of(page)) : flow_list_table(page));
  return exit_code::completed;
}

FlowPage FlowVerbs::list_type(const std::string& type, FlowQuery query) const {
  query.type = type;
  if (const std::optional<std::string>& filter = arguments_.attribute) {
    const std::size_t equals = filter->find('=');
    if (equals == std::string::npos) {
      throw InvalidArgument{fmt::format("--attribute takes NAME=VALUE, not {}", config::quote(*filter))};
    }
    const std::string name = filter->substr(0, equals);
    const FlowValues known = values(type);
    if (!arguments_.listed_type && !known.knows(Kind::attribute, name)) return {};
    query.attribute = {name, encode(known, Kind::attribute, name, filter->substr(equals + 1))};
  }
  return client_.list_flows(query).get();
}

// Types are read after values, since a host may tell a part's type only when it first uses the part.

int FlowVerbs::show() const {
  const FlowStatus status = flow().status().get();
  print(common_.json ? json::line(json::of(status, values())) : flow_status_table(status, values()));
  return exit_code::completed;
}

int FlowVerbs::history() const {
  const std::vector<HistoryEntry> entries = flow().history().get();
  print(common_.json ? json::line(json::history(flow(), entries, values()))
                     : flow_history_table(entries, values()));
  return exit_code::completed;
}

int FlowVerbs::follow() const {
  std::optional<FlowValues> known;
  for (StreamPosition after;;) {
    const StreamPage<std::string> page = flow().read(arguments_.name, after).get();
    if (page.values.empty()) return exit_code::completed;
    if (!known || !known->knows(Kind::stream, arguments_.name)) known = values();
    for (const std::string& bytes : page.values) print_value(*known, Kind::stream, bytes);
    after = page.next;
  }
}

int FlowVerbs::start() const {
  const StartOptions options{
      .delay = arguments_.delay, .reuse = arguments_.reuse, .request_id = arguments_.request_id};
  const AnyFlow run = flow();
  const FlowValues known = values();
  const Started started = run.start(encode(known, Kind::input, "", arguments_.value), options).get();
  const std::string news =
      started.is_new ? fmt::format("started {} as run {}", title(), started.run_id)
                     : fmt::format("{} already has run {}, so nothing was started", title(), started.run_id);
  if (arguments_.wait) {
    tell(news);
    return await_end(started);
  }
  print(common_.json ? json::line(json::flow_start(run, started, std::nullopt, known))
                     : printable(news) + '\n');
  return exit_code::completed;
}

int FlowVerbs::await_end(const Started& started) const {
  const FlowOutcome outcome = flow().outcome().get();
  if (common_.json) {
    print(json::line(json::flow_start(flow(), started, outcome, values())));
  } else if (outcome.completed()) {
    print_value(values(), Kind::output, outcome.result());
  } else {
    tell(RunFailed{outcome}.what());
  }
  return exit_code_of(outcome.state);
}

int FlowVerbs::publish() const {
  const AnyFlow run = flow();
  const std::string message = encode(values(), Kind::channel, arguments_.name, arguments_.value);
  run.publish({arguments_.name, arguments_.instance}, message, {.request_id = arguments_.request_id}).get();
  return receipt(true, fmt::format("published to {} of {}", arguments_.name, title()));
}

int FlowVerbs::call() const {
  const AnyFlow run = flow();
  const FlowValues known = values();
  const std::string request = encode(known, Kind::rpc_request, arguments_.name, arguments_.value);
  try {
    print_value(known, Kind::rpc_response,
                run.call(arguments_.name, request, {.request_id = arguments_.request_id}).get());
    return exit_code::completed;
  } catch (const RpcFailed& error) {
    tell(error.what());
    return exit_code::failed;
  }
}

int FlowVerbs::steer(const Future<void>& committed, std::string_view request) const {
  committed.get();
  return receipt(true, fmt::format("asked {} to {}", title(), request));
}

int FlowVerbs::end(const Future<void>& committed, std::string_view request) const {
  try {
    return steer(committed, request);
  } catch (const WrongState&) {
    return receipt(false, fmt::format("{} has already ended", title()));
  }
}

int FlowVerbs::receipt(bool accepted, const std::string& text) const {
  print(common_.json ? json::line(json::receipt(flow(), accepted)) : printable(text) + '\n');
  return exit_code::completed;
}

}  // namespace weir::cli
