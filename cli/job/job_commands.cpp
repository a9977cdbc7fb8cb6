#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job/job_output.hpp"
#include "cli/pipeline/verbs.hpp"
#include "cli/surveying.hpp"
#include "cli/text.hpp"
#include "json/jobs.hpp"

namespace weir::cli {
namespace {

struct JobArguments {
  std::string id = {};
  std::string name = {};
  std::optional<State> state = {};
  std::optional<std::uint64_t> execution = {};
  Params params = {};
};

/// Each gives what to print.
class JobVerbs {
 public:
  JobVerbs(const Common& common, const JobArguments& arguments) : common_{common}, arguments_{arguments} {}

  std::string names() const {
    messages::output::JobNames out;
    std::vector<Row> rows{{"JOB", "INSTANCES"}};
    for (const auto& [name, instances] : survey(client_, &json::Survey::jobs)) {
      rows.push_back({name, std::to_string(instances)});
      *out.add_jobs() = json::job_name(name, instances);
    }
    return common_.json ? json::line(out) : format_table(std::move(rows));
  }

  std::string list() const {
    return show_runs(
        client_.list_jobs({arguments_.name, arguments_.state, common_.limit, common_.page}).get(),
        common_.json);
  }

  std::string executions() const {
    const std::vector<JobExecution> all = instance().executions().get();
    const RunStatus run = client_.status(arguments_.id).get();
    return common_.json ? json::line(json::of(run, all)) : executions_table(run, all);
  }

  std::string restart() const {
    const std::uint64_t execution = instance().restart(arguments_.params, arguments_.execution).get();
    return receipt(fmt::format("is ready for a host, as execution {}", execution), execution);
  }

  std::string stop() const {
    instance().stop().get();
    return receipt("has been asked to stop");
  }

  std::string abandon() const {
    instance().abandon(arguments_.execution).get();
    return receipt(arguments_.execution ? "has had that execution abandoned" : "has been abandoned",
                   arguments_.execution);
  }

  std::string remove() const {
    instance().remove().get();
    return receipt("has been removed");
  }

 private:
  JobInstance instance() const { return client_.job(arguments_.id); }

  std::string receipt(std::string_view news, std::optional<std::uint64_t> execution = {}) const {
    if (!common_.json) return fmt::format("run {} {}\n", printable(arguments_.id), news);
    return json::line(json::job_receipt(arguments_.id, execution));
  }

  const Common& common_;
  const JobArguments& arguments_;
  const Client client_ = connect(common_);
};

}  // namespace

void add_job_verbs(const Verb& weir) {
  const Verb job = weir.group("job", "Inspect and steer batch jobs",
                              R"(An instance of a job is a run, and is named by the run's id.

Examples:
  weir run nightly.xml --id monday --artifacts commands.yaml
  weir job executions monday)");

  const auto arguments = std::make_shared<JobArguments>();
  using Act = std::string (JobVerbs::*)() const;
  const auto add = [&](const char* name, Act act, const char* description, const char* example) {
    return job.printing_verb(name, description, example, [arguments, act](const Common& common) {
      print((JobVerbs{common, *arguments}.*act)());
      return exit_code::completed;
    });
  };
  const auto about_run = [&](auto... what) -> Verb {
    return add(what...).operand("ID", arguments->id, "The run's id");
  };
  const auto parse_execution = [](std::string_view option, const std::string& word) {
    return parse_whole(option, word, 0, std::numeric_limits<std::uint64_t>::max());
  };

  add("names", &JobVerbs::names, "List the jobs that have instances, and how many", "--json").with_watch();
  add("list", &JobVerbs::list, "List instances of one job or of all, newest first", "nightly --state running")
      .text("JOB", "", arguments->name, "The job's name")
      .state(arguments->state, State::cancelled, "Only the instances in this state")
      .with_paging()
      .with_watch();
  about_run("executions", &JobVerbs::executions, "Show each execution of an instance, with its steps",
            "monday")
      .with_watch();
  about_run("stop", &JobVerbs::stop, "Ask the running execution to stop", "monday");
  about_run("restart", &JobVerbs::restart, "Submit a restart to whichever process hosts the job",
            "monday --set day=2")
      .settings("--set", arguments->params, "Give a parameter; may be repeated")
      .parsed("--execution", "N", arguments->execution, parse_execution,
              "Only if this is the latest execution");
  about_run("abandon", &JobVerbs::abandon, "Mark an execution never to be restarted", "monday")
      .parsed("--execution", "N", arguments->execution, parse_execution, "This execution (else the latest)");
  about_run("remove", &JobVerbs::remove, "Delete an instance that is not running", "monday");
}

}  // namespace weir::cli
