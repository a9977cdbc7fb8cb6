#include "tasks/job/command_job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "tasks/job/command_artifact.hpp"
#include "tasks/job/line_files.hpp"

namespace weir {
namespace tasks {

CommandSite site_with(const StandardStreams& streams) {
  const auto print = [printer = std::make_shared<Printer>(STDERR_FILENO)](const std::string& element,
                                                                          std::string_view line) {
    printer->print_message(fmt::format("[{}] {}", element, line), {});
  };
  return {std::make_shared<Printer>(streams.output), streams.on_error_line ? streams.on_error_line : print};
}

Job make_job(const CommandJob& job, CommandSite site) {
  const auto shared = std::make_shared<const CommandSite>(std::move(site));
  Job made{job.definition};
  made.add(own_command(shared)).add(line_reader(shared)).add(line_writer(shared));
  for (const auto& [pattern, command] : job.commands) made.add(given_command(pattern, command, shared));
  return made;
}

}  // namespace tasks

Job::Job(std::string name) : Job{detail::JobDefinition{{std::move(name)}}} {}

Job::Job(detail::JobDefinition definition)
    : definition_{std::make_shared<detail::JobDefinition>(std::move(definition))} {
  const auto site = std::make_shared<const tasks::CommandSite>(tasks::site_with({}));
  // They come first, so that no pattern hides them.
  definition_->artifacts.insert(
      definition_->artifacts.begin(),
      {tasks::own_command(site), tasks::line_reader(site), tasks::line_writer(site)});
  definition_->system_properties.insert(
      {{"file.separator", "/"}, {"path.separator", ":"}, {"line.separator", "\n"}});
}

}  // namespace weir
