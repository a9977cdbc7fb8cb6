#include "cli/commands.hpp"

#include "cli/flow/flow_verbs.hpp"

namespace weir::cli {

void add_flow_verbs(const Verb& weir) {
  const Verb flow = weir.group("flow", "Start, steer and inspect flows", R"(Values are read and shown as JSON.

Examples:
  weir flow start order 7 '{"item": "tea"}'
  weir flow show order 7)");

  const auto arguments = std::make_shared<FlowArguments>();
  using Act = int (FlowVerbs::*)() const;
  const auto add_any = [&](const char* name, Act act, const char* description, const char* example) {
    return flow.printing_verb(name, description, example, [arguments, act](const Common& common) {
      return (FlowVerbs{common, *arguments}.*act)();
    });
  };
  const auto add = [&](auto... what) -> Verb {
    return add_any(what...)
        .operand("TYPE", arguments->type, "The flow's type")
        .operand("ID", arguments->id, "The flow's id");
  };
  const auto with_base64 = [&](const Verb& verb) -> Verb {
    return verb.flag("--base64", arguments->base64, "The value is its encoded bytes in base64, and not JSON");
  };
  const auto with_value = [&](const char* name, const Verb& verb) -> Verb {
    return with_base64(verb.text(name, "", arguments->value, "As JSON; left out if it is weir::Nothing"))
        .text("--request-id", "ID", arguments->request_id, "A repeat with this id gets the first answer");
  };

  with_base64(add_any("list", &FlowVerbs::list, "List runs of one type or of each, newest first",
                      R"(order --state running --from 2h --attribute 'status="charged"')"))
      .text("TYPE", "", arguments->listed_type, "The flow's type")
      .state(arguments->state, FlowState::timed_out, "Only the runs in this state")
      .time("--from", arguments->from, "Started no earlier: an RFC 3339 time, or an age such as 2h")
      .time("--to", arguments->to, "Started no later")
      .parsed("--attribute", "NAME=JSON", arguments->attribute, parse_setting,
              "Only the runs whose indexed attribute has this value")
      .with_paging()
      .with_watch();

  add("show", &FlowVerbs::show, "Show a run, its executions, attributes and channels",
      "order 7 --json | jq .state")
      .with_watch();
  add("history", &FlowVerbs::history, "Show what has happened in a run", "order 7").with_watch();
  add("follow", &FlowVerbs::follow, "Print a stream's entries, live, until the run ends", "order 7 progress")
      .operand("STREAM", arguments->name, "The stream's name");

  with_value("INPUT", add("start", &FlowVerbs::start, "Start a run", R"(order 7 '{"item": "tea"}' --wait)"))
      .duration("--delay", arguments->delay, "The wait before its first step")
      .flag("--wait", arguments->wait, "Wait for its end, and print its result")
      .choice<Reuse>("--reuse", arguments->reuse, "When an id whose run has ended starts again (else never)",
                     {{"never", Reuse::never},
                      {"after-any-end", Reuse::after_any_end},
                      {"unless-completed", Reuse::unless_completed}});
  with_value("MESSAGE", add("publish", &FlowVerbs::publish, "Publish a message to a channel",
                            R"(order 7 approvals '{"by": "finance"}')")
                            .operand("CHANNEL", arguments->name, "The channel's name"))
      .text("--instance", "NAME", arguments->instance, "The instance, if the channel is a map");
  with_value("REQUEST",
             add("call", &FlowVerbs::call, "Call an RPC, and print its response", "order 7 discount 15")
                 .operand("RPC", arguments->name, "The RPC's name"));

  add("cancel", &FlowVerbs::cancel, "Stop a run, and run its abort step", "order 7");
  add("terminate", &FlowVerbs::terminate, "End a run at once, without its abort step", "order 7");
  add("pause", &FlowVerbs::pause, "Let running attempts finish, and start no more", "order 7");
  add("resume", &FlowVerbs::resume, "Let a paused run go on", "order 7");
  add("retry", &FlowVerbs::retry, "Reopen a failed run where it failed", "order 7");
  add("fire-timer", &FlowVerbs::fire, "Fire a run's timers now", "order 7 ship-1 --index 0")
      .text("EXECUTION", "", arguments->name, "Only those of this execution")
      .number("--index", 0, arguments->timer, "Only this timer of the wait, counted from 0");
}

}  // namespace weir::cli
