// The routes that look at every kind of work.

#include <algorithm>
#include <set>

#include <weir/detail/text.hpp>
#include <weir/nodes.hpp>
#include <weir/schedule.hpp>

#include "config/words.hpp"
#include "json/flows.hpp"
#include "json/logs.hpp"
#include "json/queues.hpp"
#include "json/runs.hpp"
#include "json/survey.hpp"
#include "messages/server_output.pb.h"
#include "server/routes.hpp"

namespace weir::server {
namespace {

using json::Survey;
using json::valid_utf8;

/// Of each state that needs attention.
constexpr std::size_t newest_shown = 5;
constexpr int running_shown = 20;
constexpr int most_results = 100;

template <class Message, class AnyState>
void fill_counts(Message& out, const std::map<AnyState, std::size_t>& counts) {
  for (const auto& [state, count] : counts)
    (*out.mutable_counts())[std::string{to_string(state)}] = json::number(count);
}

output::FlowType counted_type(const std::string& type, const std::map<FlowState, std::size_t>& counts) {
  output::FlowType out;
  out.set_type(valid_utf8(type));
  fill_counts(out, counts);
  return out;
}

output::FlowTypes list_flow_types(const Call& call) {
  output::FlowTypes out;
  for (const auto& [type, counts] : json::Survey{call}.flow_types())
    *out.add_types() = counted_type(type, counts);
  return out;
}

output::FlowType show_flow_type(const Call& call) {
  constexpr std::array kinds{"input",  "output",      "step",         "attribute", "channel",
                             "stream", "rpc_request", "rpc_response", "event"};
  const std::string type = call.query.text("type");
  const auto counts = call.client.count_flows(type);
  const auto parts = call.client.flow_parts(type);
  const std::vector<std::string> types = call.await(call.client.flow_types());
  if (!std::ranges::contains(types, type)) throw NotFound{config::unknown_name("flow type", type, types)};
  output::FlowType out = counted_type(type, call.await(counts));
  for (const FlowPart& part : call.await(parts)) {
    output::FlowType::Part& added = *out.add_parts();
    added.set_kind(kinds.at(static_cast<std::size_t>(part.kind)));
    added.set_name(valid_utf8(part.name));
    added.set_type(valid_utf8(part.type));
  }
  return out;
}

output::Schedules list_schedules(const Call& call) {
  output::Schedules out;
  for (const ScheduleStatus& schedule : call.await(call.client.schedules())) {
    output::Schedules::Schedule& added = *out.add_schedules();
    added.set_name(valid_utf8(schedule.name));
    added.set_rule(valid_utf8(schedule.rule));
    added.set_kind(schedule.starts_flows ? "flow" : "run");
    added.set_target(valid_utf8(schedule.target));
    *added.mutable_next_due() = json::timestamp(schedule.next_due);
    added.set_last_id(valid_utf8(schedule.last_id));
    if (schedule.last_due) *added.mutable_last_due() = json::timestamp(*schedule.last_due);
  }
  return out;
}

output::Schedules forget_schedule(const Call& call) {
  const std::string name = call.query.text("name");
  if (!call.await(call.client.forget_schedule(name)))
    throw NotFound{"there is no schedule " + detail::in_quotes(name)};
  return list_schedules(call);
}

output::Nodes list_nodes(const Call& call) { return json::of(call.await(call.client.nodes())); }

void add_flows(output::Overview& out, const Call& call, Survey& survey) {
  std::vector<std::pair<output::FlowType*, Future<FlowPage>>> pages;
  for (const auto& [type, counts] : survey.flow_types()) {
    output::FlowType& added = *out.add_flow_types() = counted_type(type, counts);
    for (const FlowState state :
         {FlowState::failed, FlowState::blocked, FlowState::paused, FlowState::timed_out}) {
      if (counts.at(state) == 0) continue;
      const FlowQuery newest{.type = type, .state = state, .limit = newest_shown};
      pages.emplace_back(&added, call.client.list_flows(newest));
    }
  }
  for (const auto& [type, page] : pages) {
    for (const FlowSummary& run : call.await(page).runs) *type->add_attention() = json::of(run);
  }
}

void add_running(output::Overview::Runs& out, Survey& survey) {
  for (const auto& [run, figures] : survey.running()) {
    output::Overview::Running running;
    for (const auto& [task, metrics] : figures.tasks) {
      if (metrics.breaker.position == BreakerStatus::Position::open)
        running.add_open_breakers(valid_utf8(task));
    }
    const bool is_stuck = figures.owner.empty() || running.open_breakers_size() > 0;
    if (!is_stuck && out.running_size() >= running_shown) continue;
    *running.mutable_run() = json::of(run);
    running.set_owner(valid_utf8(figures.owner));
    *out.add_running() = std::move(running);
  }
}

/// Gives whether it looked at all that are ready.
bool add_runs(output::Overview::Runs& out, const Call& call, Survey& survey) {
  const std::map<State, std::size_t> counts = call.await(call.client.count_runs());
  fill_counts(out, counts);
  const auto newest = [&](State state, std::size_t limit) {
    return counts.at(state) == 0 ? RunPage{} : call.await(call.client.list({state, limit}));
  };
  *out.mutable_failed() = json::of(newest(State::failed, newest_shown)).runs();
  if (counts.at(State::running) > 0) add_running(out, survey);
  RunPage ready = newest(State::ready, limits::surveyed_names);
  std::ranges::reverse(ready.runs);
  std::set<std::string_view> names;
  for (const RunSummary& run : ready.runs) {
    if (names.insert(run.pipeline).second) *out.add_ready() = json::of(run);
  }
  return ready.next.empty();
}

output::Overview overview(const Call& call) {
  Survey survey{call, limits::surveyed_names};
  output::Overview out;
  *out.mutable_now() = json::timestamp(wall_time());
  add_flows(out, call, survey);
  const bool saw_all_ready = add_runs(*out.mutable_runs(), call, survey);
  *out.mutable_queues() = json::of(survey.queues()).queues();
  for (const auto& [name, status] : survey.processors()) *out.add_processors() = json::of(status);
  *out.mutable_nodes() = list_nodes(call).nodes();
  *out.mutable_schedules() = list_schedules(call).schedules();
  out.set_abridged(survey.abridged() || !saw_all_ready);
  return out;
}

/// No index orders ids, so an id is found only whole.
output::SearchResults search(const Call& call) {
  const std::string text = call.query.text("q");
  limits::name_size.check(text.size(), "the text to search for");
  output::SearchResults out;
  if (text.empty()) return out;
  const auto add = [&](const char* kind, std::string_view name, std::string_view id, std::string_view state) {
    if (out.results_size() == most_results) return;
    output::SearchResults::Result& added = *out.add_results();
    added.set_kind(kind);
    added.set_name(valid_utf8(name));
    added.set_id(valid_utf8(id));
    added.set_state(std::string{state});
  };

  const Client& client = call.client;
  Survey survey{call, limits::surveyed_names};
  const std::vector<std::string> types = call.await(client.flow_types());
  const std::vector<std::string> queues = call.await(client.queues());
  const auto find_flow = [&](const std::string& type) { return client.flow(type, text).status(); };
  const auto find_run = [&](const std::string& id) { return client.status(id); };
  const auto find_message = [&](const std::string& queue) { return client.queue(queue).peek(text); };
  for (const auto& [type, flow] : survey.ask_about(types, find_flow))
    add("flow", type, text, to_string(flow.state));
  for (const auto& [id, run] : survey.ask_about(std::vector{text}, find_run))
    add(run.is_job ? "job" : "run", run.pipeline, id, to_string(run.state));
  for (const auto& [queue, message] : survey.ask_about(queues, find_message))
    add("message", queue, text, to_string(message.state));

  const auto add_named = [&, part = detail::lower_case(text)](const char* kind, const std::string& name) {
    if (detail::lower_case(name).contains(part)) add(kind, name, "", "");
  };
  for (const auto& [kind, names] : {std::pair{"flow_type", types},
                                    {"job_name", call.await(client.job_names())},
                                    {"queue", queues},
                                    {"log", call.await(client.logs())},
                                    {"processor", call.await(client.processors())}}) {
    for (const std::string& name : names) add_named(kind, name);
  }
  for (const ScheduleStatus& schedule : call.await(client.schedules())) add_named("schedule", schedule.name);
  return out;
}

}  // namespace

void add_survey_routes(Routes& routes) {
  routes.get("overview", "", overview);
  routes.get("search", "q", search);
  routes.get("nodes", "", list_nodes);
  routes.get("schedules", "", list_schedules);
  routes.post("schedule/forget", "name", forget_schedule);
  routes.get("flow-types", "", list_flow_types);
  routes.get("flow-type", "type", show_flow_type);
}

}  // namespace weir::server
