#pragma once

#include <memory>

#include "tasks/job/command_job.hpp"

namespace weir::tasks {

// Each takes its file from the property "path", relative to the site's directory, and its items are
// std::string.

/// Lines come without their end, which may be CRLF, and the first without a byte order mark. With the
/// property "raw", only the line feed is dropped.
detail::ArtifactMaker line_reader(std::shared_ptr<const CommandSite> site);
/// Ends each item with a line feed. Opening cuts the file back to the last checkpoint, so that it comes out
/// exact however often the step is cut off.
detail::ArtifactMaker line_writer(std::shared_ptr<const CommandSite> site);

}  // namespace weir::tasks
