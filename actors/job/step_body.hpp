#pragma once

#include <functional>
#include <vector>

#include "actors/job/artifacts.hpp"

namespace weir::job {

/// The batchlet or chunk of a step, or of one of its partitions.
struct StepBody {
  const StepSite& site;
  const jsl::Element& step;
  const Workshop& workshop;
  std::vector<Bound<ChunkListener>>& listeners;
  /// As last committed. The body starts from it, and keeps it up to date.
  messages::StepProgress& progress;
  /// Adds what the scope holds to the checkpoints, and returns once that is durable.
  std::function<void(messages::StepProgress&)> commit;
  /// May be null.
  std::function<void()> after_commit;
};

/// Each runs on this thread, and throws what fails it.
void run_body(const StepBody& body);
void run_chunks(const StepBody& body);

}  // namespace weir::job
