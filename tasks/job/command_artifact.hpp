#pragma once

#include <memory>
#include <string>

#include "tasks/job/command_job.hpp"

namespace weir::tasks {

// Commands that can be a batchlet, a decider, and a listener of a job or step.

detail::ArtifactMaker given_command(std::string pattern, std::string command,
                                    std::shared_ptr<const CommandSite> site);
/// "weir.command", which runs its own property "run".
detail::ArtifactMaker own_command(std::shared_ptr<const CommandSite> site);

}  // namespace weir::tasks
