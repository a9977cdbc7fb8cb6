#include "cli/flow/flow_verbs.hpp"

#include <fmt/core.h>

#include "cli/flow/flow_output.hpp"
#include "cli/text.hpp"
#include "json/asking.hpp"

namespace weir::cli {
namespace {

using Kind = FlowPart::Kind;

constexpr auto raw_option = "--base64";

int exit_code_of(FlowState state) {
  if (state == FlowState::completed) return exit_code::completed;
  return state == FlowState::cancelled || state == FlowState::terminated ? exit_code::cancelled
                                                                         : exit_code::failed;
}

}  // namespace

FlowVerbs::FlowVerbs(Common common, FlowArguments arguments)
    : common_{std::move(common)}, arguments_{std::move(arguments)}, client_{connect(common_)} {}

std::string FlowVerbs::title() const { return fmt::format("{} {}", arguments_.type, arguments_.id); }

FlowValues FlowVerbs::values() const {
  return {arguments_.type, client_.flow_parts(arguments_.type).get(), raw_option};
}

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
  const FlowPage page = json::find_flows({client_}, {arguments_.listed_type, query, arguments_.attribute,
                                                     arguments_.base64, raw_option, "--page"});
  print(common_.json ? json::line(json::of(page)) : flow_list_table(page));
  return exit_code::completed;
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
