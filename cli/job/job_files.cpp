#include "cli/job/job_files.hpp"

#include <atomic>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "cli/text.hpp"
#include "json/jobs.hpp"
#include "tasks/environment.hpp"

namespace weir::cli {
namespace {

void tell_of_step(Progress& progress, const Notice& notice) {
  if (notice.kind == NoticeKind::task_started)
    progress.say(notice.task + (notice.attempt > 1 ? " resumed" : " started"));
  if (notice.kind == NoticeKind::cancel_requested) progress.say("the job is being stopped");
  if (notice.kind != NoticeKind::task_ended) return;
  if (notice.failure) return progress.say(fmt::format("{} failed: {}", notice.task, notice.failure->message));
  progress.say(fmt::format("{} {} with exit status {}", notice.task,
                           notice.state == State::completed ? "completed" : "stopped", notice.exit_status));
}

std::string in_words(const JobExecution& ended, bool has_run, Duration taken) {
  if (!has_run) return "was already complete; nothing was run";
  const std::string exit_status = "with exit status " + ended.exit_status;
  if (ended.batch_status == BatchStatus::completed)
    return fmt::format("completed in {} {}", format_duration(taken), exit_status);
  if (!ended.failure) return "was stopped " + exit_status;
  const Failure& failure = *ended.failure;
  return fmt::format("failed {}: {}{}{}", exit_status, failure.task, failure.task.empty() ? "" : ": ",
                     failure.message);
}

}  // namespace

void set_system_properties(Job& job, const Params& given) {
  job.system_property("user.dir", std::filesystem::current_path());
  for (const auto& [name, variable] : {std::pair{"user.home", "HOME"}, std::pair{"user.name", "USER"}}) {
    if (const char* const value = std::getenv(variable)) job.system_property(name, value);
  }
  job.system_property("java.io.tmpdir", tasks::temporary_folder());
  for (const auto& [name, value] : given) job.system_property(name, value);
}

Runnable runnable_job(const Arguments& arguments) {
  const auto progress = std::make_shared<Progress>();
  const auto has_run = std::make_shared<std::atomic<bool>>(false);
  Job job = Job::from_file(arguments.file, arguments.artifacts, Progress::streams(progress));
  set_system_properties(job, arguments.system_properties);
  // A known id may have an execution that goes on with other parameters.
  job.check_complete(arguments.id.empty() ? std::optional{arguments.params} : std::nullopt);
  job.listen([progress, has_run](const Notice& notice) {
    if (notice.kind == NoticeKind::pipeline_started || notice.kind == NoticeKind::pipeline_resumed)
      *has_run = true;
    tell_of_step(*progress, notice);
  });
  return {.progress = progress,
          .start = [job, parameters = arguments.params](
                       Runtime& runtime, const std::string& id) { return runtime.run(job, id, parameters); },
          .describe_end =
              [progress, has_run](const Client& client, const std::string& id, const Outcome& /*outcome*/) {
                return in_words(client.job(id).latest().get(), *has_run, progress->elapsed());
              },
          .keeps_params = false};
}

std::string check_job(const Arguments& arguments) {
  const Job job = Job::from_file(arguments.file, arguments.artifacts);
  if (!arguments.artifacts.empty()) job.check_complete();
  if (arguments.json) return json::line(json::of(job));
  for (const std::string& warning : job.check()) fmt::print(stderr, "{}\n", printable(warning));
  const auto steps =
      std::ranges::count(job.document().elements, jsl::Element::Kind::step, &jsl::Element::kind);
  return fmt::format("{}: job {} is valid, with {}\n", printable(arguments.file), printable(job.name()),
                     counted(static_cast<std::size_t>(steps), "step"));
}

std::string graph_job(const Arguments& arguments) {
  const Job job = Job::from_file(arguments.file);
  if (arguments.json) return json::line(json::of(job));
  return arguments.format == GraphFormat::dot ? to_dot(job) : to_mermaid(job);
}

}  // namespace weir::cli
