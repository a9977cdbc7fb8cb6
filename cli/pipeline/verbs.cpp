#include "cli/pipeline/verbs.hpp"

#include <fmt/core.h>

#include <weir/pipeline_file.hpp>

#include "cli/job/job_files.hpp"
#include "cli/job/job_output.hpp"
#include "cli/pipeline/run_output.hpp"
#include "cli/text.hpp"
#include "config/job/job_loader.hpp"
#include "config/pipeline_loader.hpp"
#include "json/jobs.hpp"
#include "json/runs.hpp"

namespace weir::cli {
namespace {

std::string receipt(const Arguments& arguments, bool accepted, std::string_view request) {
  if (arguments.json) return json::line(json::receipt(arguments.id, accepted));
  if (!accepted) return fmt::format("run {} has already ended\n", printable(arguments.id));
  return fmt::format("asked run {} to {}\n", printable(arguments.id), printable(request));
}

}  // namespace

std::string show_runs(const RunPage& page, bool as_json) {
  return as_json ? json::line(json::of(page)) : list_table(page) + next_page_hint(page.next);
}

std::string check(const Arguments& arguments) {
  if (config::is_jsl(arguments.file)) return check_job(arguments);
  const auto commands =
      config::load_commands(arguments.file, {}, {arguments.artifacts, !arguments.artifacts.empty()});
  const Graph graph = tasks::make_pipeline(*commands, {}).graph();
  if (arguments.json) return json::line(json::of(graph));
  return fmt::format("{}: pipeline {} is valid, with {} in {}\n", printable(arguments.file),
                     printable(graph.name), counted(graph.tasks.size(), "task"),
                     counted(graph.regions.size(), "region"));
}

std::string graph(const Arguments& arguments) {
  if (config::is_jsl(arguments.file)) return graph_job(arguments);
  const Graph graph = load_pipeline(arguments.file).graph();
  if (arguments.json) return json::line(json::of(graph));
  return arguments.format == GraphFormat::dot ? to_dot(graph) : to_mermaid(graph);
}

std::string status(const Arguments& arguments) {
  const Client client = connect(arguments);
  const RunStatus status = client.status(arguments.id).get();
  if (status.is_job) {
    const JobExecution latest = client.job(arguments.id).latest().get();
    return arguments.json ? json::line(json::of(status, latest)) : job_status_table(status, latest);
  }
  return arguments.json ? json::line(json::of(status)) : status_table(status, current_time());
}

std::string list(const Arguments& arguments) {
  return show_runs(connect(arguments).list({arguments.state, arguments.limit}, arguments.page).get(),
                   arguments.json);
}

std::string history(const Arguments& arguments) {
  const std::vector<HistoryEntry> entries = connect(arguments).history(arguments.id).get();
  return arguments.json ? json::line(json::history(arguments.id, entries)) : history_table(entries);
}

std::string cancel(const Arguments& arguments) {
  const Client client = connect(arguments);
  if (arguments.terminate) return receipt(arguments, client.terminate(arguments.id).get(), "terminate");
  return receipt(arguments, client.cancel(arguments.id).get(), "cancel");
}

std::string retry(const Arguments& arguments) {
  connect(arguments).retry(arguments.id).get();
  return receipt(arguments, true, "retry");
}

std::string remove(const Arguments& arguments) {
  connect(arguments).remove(arguments.id).get();
  return arguments.json ? json::line(json::receipt(arguments.id, true))
                        : fmt::format("run {} has been removed\n", printable(arguments.id));
}

std::string breaker(const Arguments& arguments) {
  const bool accepted =
      connect(arguments).command_breaker(arguments.id, arguments.task, arguments.breaker).get();
  const std::string_view action = arguments.breaker == BreakerCommand::reset ? "reset" : "open";
  return receipt(arguments, accepted, fmt::format("{} the breaker of {}", action, arguments.task));
}

}  // namespace weir::cli
