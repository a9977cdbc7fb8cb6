#include <algorithm>

#include <fmt/core.h>

#include <weir/nodes.hpp>

#include "cli/cluster/cluster_verbs.hpp"
#include "cli/pipeline/runnable.hpp"
#include "cli/signals.hpp"
#include "cli/text.hpp"
#include "json/parts.hpp"
#include "messages/cluster_output.pb.h"

namespace weir::cli {
namespace {

struct StartArguments {
  std::string name;
  std::optional<std::string> id;
  Params params;
  bool wait = false;
};

/// It is only for a hint, so it is false if the store is slow to tell.
bool lacks_host(const Client& client, const std::string& name) {
  const auto is_it = [&](const HostedWork& work) {
    return work.name == name && (work.kind == "pipeline" || work.kind == "job");
  };
  const auto nodes = client.nodes();
  return nodes.wait_for(std::chrono::seconds{5}) &&
         std::ranges::none_of(nodes.get(),
                              [&](const NodeStatus& node) { return std::ranges::any_of(node.hosts, is_it); });
}

int start_run(const Common& common, const StartArguments& arguments) {
  signals::exit_at_once();
  const Client client = connect(common, MissingStore::made);
  const std::string id = arguments.id.value_or(new_run_id());
  messages::output::Submission submission;
  submission.set_id(valid_utf8(id));
  try {
    submission.set_started(client.start(arguments.name, id, arguments.params).get());
  } catch (const OutcomeUnknown& error) {
    throw OutcomeUnknown{
        fmt::format("{}; to start it only once, repeat with --id {}", error.what(), shell_word(id))};
  }
  print(common.json ? json::line(submission) : printable(id) + '\n');
  if (!submission.started()) {
    tell(fmt::format("run {} exists already; nothing was started", id));
  } else if (lacks_host(client, arguments.name)) {
    tell(fmt::format("no node hosts {} now; the run stays ready until one does", arguments.name));
  }
  if (!arguments.wait) return exit_code::completed;

  const Outcome outcome = client.result(id).get();
  tell(fmt::format("run {} {}{}", id,
                   outcome.state == State::cancelled ? "was cancelled" : to_string(outcome.state),
                   outcome.failures.empty() ? "" : ": " + to_string(outcome.failures.front())));
  return exit_code_of(outcome);
}

}  // namespace

void add_start_verb(const Verb& weir) {
  const auto arguments = std::make_shared<StartArguments>();
  weir.printing_verb("start", "Submit a run to the nodes that host a pipeline or job, and print its id",
                     "vendors --set TOP=3 --wait",
                     [arguments](const Common& common) { return start_run(common, *arguments); })
      .operand("NAME", arguments->name, "The pipeline's or job's name")
      .text("--id", "ID", arguments->id, "The run's id (else a new one). A known one starts nothing")
      .settings("--set", arguments->params, "Give a param a value; may be repeated")
      .flag("--wait", arguments->wait, "Wait for its end, and exit as `weir run` would");
}

}  // namespace weir::cli
