#pragma once

#include <weir/detail/definition.hpp>

namespace weir {

/// Checks what can be known of a task without its graph. Throws InvalidPipeline.
void check_task(const detail::TaskDefinition& task);

/// Throws InvalidArgument, beginning with `what`, unless a task can have that many workers.
void check_workers(int workers, const detail::TaskBody& body, std::string_view what);

}  // namespace weir
