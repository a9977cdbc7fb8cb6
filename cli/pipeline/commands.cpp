#include "cli/commands.hpp"

#include "cli/pipeline/verbs.hpp"

namespace weir::cli {
namespace {

constexpr auto run_help =
    R"(Standard output is the tasks' alone. Progress and their standard error go to standard error.
Ctrl-C cancels the run, and a second one terminates it. SIGTERM and SIGHUP leave it to be resumed.

Examples:
  weir run vendors.yaml --set TOP=3
  weir run vendors.yaml --id monday     a known id skips what has completed
  weir run vendors.yaml --store redis://localhost:6379
  weir run nightly.xml --artifacts commands.yaml)";

constexpr auto artifacts_help = "A YAML map from a job's refs to commands";

void add_run(const Verb& weir) {
  const auto arguments = std::make_shared<Arguments>();
  const auto take_id = [arguments](const std::string& id) {
    if (id.empty()) throw InvalidArgument{"--id is empty"};
    arguments->id = id;
  };
  weir.verb("run", "Run a pipeline or job file here, or resume a run of it", run_help,
            [arguments](const Common& common) { return run(arguments->with(common)); })
      .operand("FILE", arguments->file, "A pipeline file, or a job in JSL")
      .option("--id", "ID", take_id, "The run's id (else a new one)")
      .settings("--set", arguments->params, "Give a param a value; may be repeated")
      .text("--artifacts", "FILE", arguments->artifacts, artifacts_help)
      .settings("--system-property", arguments->system_properties,
                "Give a job a system property; may be repeated")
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
    return add(what...).operand("FILE", arguments->file, "A pipeline file, or a job in JSL");
  };
  const auto about_run = [&](auto... what) -> Verb {
    return add(what...).operand("ID", arguments->id, "The run's id");
  };

  about_file("check", check, "Check a pipeline or job file without running it", "vendors.yaml")
      .text("--artifacts", "FILE", arguments->artifacts, artifacts_help);
  about_file("graph", graph, "Draw a pipeline's tasks, or a job's steps",
             "vendors.yaml --format dot | dot -Tsvg > vendors.svg")
      .choice<GraphFormat>("--format", arguments->format, "The notation (else mermaid)",
                           {{"mermaid", GraphFormat::mermaid}, {"dot", GraphFormat::dot}});

  about_run("status", status, "Show a run and its tasks or steps", "monday --json | jq .state").with_watch();
  add("list", list, "List runs, newest first", "--state failed --limit 10")
      .state(arguments->state, State::cancelled, "Only the runs in this state")
      .with_paging()
      .with_watch();
  about_run("history", history, "Show what has happened in a run", "monday").with_watch();

  about_run("cancel", cancel, "Cancel a run, wherever it is", "monday")
      .flag("--terminate", arguments->terminate, "End it without its controller or its finally tasks");
  about_run("retry", retry, "Offer a run that failed or was cancelled to the nodes again", "monday");
  about_run("remove", remove, "Delete a pipeline's run that has ended, and free its id", "monday");
  about_run("breaker", breaker, "Force a task's circuit breaker open, or reset it", "monday upload open")
      .operand("TASK", arguments->task, "The task's name")
      .choice<BreakerCommand>("ACTION", arguments->breaker,
                              "A breaker that is forced open stays so until it is reset",
                              {{"open", BreakerCommand::force_open}, {"reset", BreakerCommand::reset}});
}

}  // namespace weir::cli
