#include <map>
#include <variant>

#include <fcntl.h>
#include <fmt/core.h>

#include <weir/job.hpp>

#include "cli/cluster/cluster_verbs.hpp"
#include "cli/each_command.hpp"
#include "cli/job/job_files.hpp"
#include "cli/signals.hpp"
#include "cli/text.hpp"
#include "config/job/job_loader.hpp"
#include "config/pipeline_loader.hpp"

namespace weir::cli {
namespace {

constexpr auto node_help =
    R"(It takes up the runs that `weir start` submits, and those whose node has died or stopped.
SIGTERM or Ctrl-C leaves its runs to the other nodes.

Examples:
  weir node vendors.yaml checksums.yaml --store redis://db
  weir node nightly.xml --artifacts commands.yaml --drain 5m)";

struct NodeArguments {
  std::vector<std::string> files;
  std::vector<std::string> labels;
  std::string artifacts;
  Params system_properties;
  Duration drain = Duration::zero();
};

using Hostable = std::variant<Pipeline, Job>;

/// Params become the commands' variables, and whoever submits a run has no file to check them against.
class DeclaredParamsOnly final : public DefaultPipelineController {
 public:
  explicit DeclaredParamsOnly(Params declared) : declared_{std::move(declared)} {}

  PipelineActions on_pipeline_started(const PipelineView& view) override {
    try {
      config::check_params(view.params(), declared_);
    } catch (const InvalidArgument& error) {
      return {Fail{{error.what()}}};
    }
    return DefaultPipelineController::on_pipeline_started(view);
  }

 private:
  const Params declared_;
};

Listener teller_of_failures(const std::shared_ptr<Progress>& progress, std::string name) {
  return [progress, name = std::move(name)](const Notice& notice) {
    if (notice.kind == NoticeKind::pipeline_ended && notice.state == State::failed && notice.failure)
      progress->say(fmt::format("a run of {} failed: {}", name, to_string(*notice.failure)));
  };
}

/// Gives its name too.
std::pair<std::string, Hostable> load_hostable(const std::string& file, const NodeArguments& arguments,
                                               const StandardStreams& streams) {
  if (config::is_jsl(file)) {
    Job job = Job::from_file(file, arguments.artifacts, streams);
    set_system_properties(job, arguments.system_properties);
    job.check_complete();
    return {job.name(), job};
  }
  const auto commands = config::load_commands(file, {}, {arguments.artifacts, true});
  Pipeline pipeline = tasks::make_pipeline(*commands, streams);
  pipeline.controller(
      [declared = commands->options.params] { return std::make_unique<DeclaredParamsOnly>(declared); });
  return {commands->name, std::move(pipeline)};
}

void drain_node(Runtime& runtime, Duration limit) {
  constexpr std::chrono::milliseconds slice{50};
  const auto begun = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - begun < limit && !runtime.drain(slice)) {
    if (signals::ask_to_stop(Duration::zero())) return;
  }
}

int run_node(const Common& common, const NodeArguments& arguments) {
  if (arguments.files.empty()) throw InvalidArgument{"name a file to host; see `weir node --help`"};
  prepare_for_commands();
  signals::exit_at_once();
  const auto progress = std::make_shared<Progress>();
  StandardStreams streams = Progress::streams(progress);
  streams.input = ::open("/dev/null", O_RDONLY | O_CLOEXEC);

  // All are checked before any is hosted.
  std::map<std::string, Hostable> hostables;
  for (const std::string& file : arguments.files) {
    const auto [entry, is_new] = hostables.insert(load_hostable(file, arguments, streams));
    if (!is_new)
      throw FileError{fmt::format("{}: an earlier file is named {} too", file, in_quotes(entry->first))};
  }
  RuntimeOptions options = Progress::logging_to(progress, common.settings);
  if (!arguments.labels.empty()) options.labels = arguments.labels;
  Runtime runtime{options};
  signals::queue();
  for (auto& [name, hostable] : hostables) {
    const auto host = [&, listener = teller_of_failures(progress, name)](auto& definition) {
      definition.listen(listener);
      runtime.host(definition);
    };
    std::visit(host, hostable);
    progress->say("hosting " + name);
  }

  while (!signals::ask_to_stop(forever)) continue;
  runtime.drain(Duration::zero());
  progress->say("stopping");
  drain_node(runtime, arguments.drain);
  runtime.shutdown();
  progress->finish();
  return exit_code::completed;
}

}  // namespace

void add_node_verb(const Verb& weir) {
  const auto arguments = std::make_shared<NodeArguments>();
  weir.verb("node", "Host pipeline and job files as one node of a cluster, until stopped", node_help,
            [arguments](const Common& common) { return run_node(common, *arguments); })
      .list("FILE", "", arguments->files, "Pipeline files, and jobs in JSL")
      .list("--label", "LABEL", arguments->labels,
            "What this node has, for the tasks that ask with `on` (else WEIR_LABELS); may be repeated")
      .duration("--drain", arguments->drain, "How long a stop lets the runs in progress go on (else 0s)")
      .text("--artifacts", "FILE", arguments->artifacts, "A YAML map from the jobs' refs to commands")
      .settings("--system-property", arguments->system_properties,
                "Give the jobs a system property; may be repeated")
      .with_lease();
}

}  // namespace weir::cli
