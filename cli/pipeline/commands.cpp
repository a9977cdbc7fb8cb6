#include "cli/commands.hpp"

#include <fmt/core.h>

#include "cli/pipeline/verbs.hpp"
#include "config/refusal.hpp"

namespace weir::cli {
namespace {

constexpr auto run_help =
    R"(Standard output is the tasks' alone. Progress and their standard error go to standard error.
Ctrl-C cancels the run, and a second one terminates it. SIGTERM and SIGHUP leave it to be resumed.

Examples:
  weir run vendors.yaml --set TOP=3
  weir run vendors.yaml --id monday     a known id skips what has completed
  weir run vendors.yaml --store redis://localhost:6379)";

void add_run(const Verb& weir) {
  const auto arguments = std::make_shared<Arguments>();
  const auto take_id = [arguments](const std::string& id) {
    if (id.empty()) throw InvalidArgument{"--id is empty"};
    arguments->id = id;
  };
  const auto take_param = [arguments](const std::string& setting) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw InvalidArgument{fmt::format("--set takes NAME=VALUE, not {}", config::quote(setting))};
    arguments->params[setting.substr(0, equals)] = setting.substr(equals + 1);
  };
  weir.verb("run", "Run a pipeline file here, or resume a run of it", run_help,
            [arguments](const Common& common) { return run(arguments->with(common)); })
      .operand("FILE", arguments->file, "A pipeline file")
      .option("--id", "ID", take_id, "The run's id (else a new one)")
      .repeated("--set", "NAME=VALUE", take_param, "Give a param a value; may be repeated")
      .with_lease();
}

}  // namespace

void add_pipeline_verbs(const Verb& weir) {
  add_run(weir);
  const auto arguments = std::make_shared<Arguments>();
  using Answer = std::string (*)(const Arguments&);
  const auto add = [&](const char* name, Answer answer, const char* description, const char* example) {
    return weir.printing_verb(name, description, example, [arguments, answer](const Common& common) {
      print(answer(arguments->with(common)));
      return exit_code::completed;
    });
  };
  const auto about_file = [&](auto... what) -> Verb {
    return add(what...).operand("FILE", arguments->file, "A pipeline file");
  };
  const auto about_run = [&](auto... what) -> Verb {
    return add(what...).operand("ID", arguments->id, "The run's id");
  };

  about_file("check", check, "Check a pipeline file without running it", "vendors.yaml");
  about_file("graph", graph, "Draw a pipeline file's tasks and links",
             "vendors.yaml --format dot | dot -Tsvg > vendors.svg")
      .choice<GraphFormat>("--format", arguments->format, "The notation (else mermaid)",
                           {{"mermaid", GraphFormat::mermaid}, {"dot", GraphFormat::dot}});

  about_run("status", status, "Show a run and its tasks", "monday --json | jq .state");
  std::vector<std::pair<std::string, State>> states;
  for (const State state : {State::ready, State::running, State::completed, State::failed, State::cancelled})
    states.emplace_back(to_string(state), state);
  add("list", list, "List runs, newest first", "--state failed --limit 10")
      .choice("--state", arguments->state, "Only the runs in this state", states)
      .with_paging();
  about_run("history", history, "Show what has happened in a run", "monday");

  about_run("cancel", cancel, "Cancel a run, wherever it is", "monday")
      .flag("--terminate", arguments->terminate, "End it without its controller or its finally tasks");
  about_run("breaker", breaker, "Force a task's circuit breaker open, or reset it", "monday upload open")
      .operand("TASK", arguments->task, "The task's name")
      .choice<BreakerCommand>("ACTION", arguments->breaker,
                              "A breaker that is forced open stays so until it is reset",
                              {{"open", BreakerCommand::force_open}, {"reset", BreakerCommand::reset}});
}

}  // namespace weir::cli
