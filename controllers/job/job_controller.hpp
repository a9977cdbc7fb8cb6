#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/job/job_plan.hpp"
#include "core/job/records.hpp"

namespace weir::job {

using Cursor = messages::JobCursor;

/// What the earlier executions of an instance did with a step.
struct PastStep {
  std::uint64_t starts = 0;
  messages::StepRecord latest = {};
};
using Past = std::unordered_map<std::string, PastStep>;

/// Something for the flow to do next, with the cursor as its input.
struct Move {
  enum class Kind {
    run_step,
    decide,
    /// Wait for the flows of the split that the cursor is at.
    join,
    /// The flow that the cursor is at is over. Tell its split.
    report,
    end_job,
  };

  Kind kind;
  Cursor cursor;
};

/// All of it commits together with the result that led to it.
struct Moves {
  std::vector<Move> next = {};
  /// The new step executions, one for each `run_step`.
  std::vector<messages::StepRecord> started = {};
  std::vector<HistoryEntry> history = {};
};

/// Decides where one execution of a job goes. All its state is in the cursors, so the flows of a split can
/// ask it at the same time, and none costs more for there being others. It has no thread, clock or I/O.
class JobController {
 public:
  /// When the question is asked, and whether an operator has asked for a stop by then.
  struct Moment {
    Time now = {};
    bool stopping = false;
  };

  /// The plan and the past must outlive it.
  JobController(const JobPlan& plan, const Past& past, std::uint64_t execution)
      : plan_{plan}, past_{past}, execution_{execution} {}

  /// The cursor is at the restart position, or nowhere. A failure is that of a listener.
  Moves begin(Cursor cursor, const std::optional<Failure>& failure, Moment moment) const;
  Moves after_step(Cursor cursor, const messages::StepRecord& step, Moment moment) const;
  /// The answer is empty if the decider failed, gave none or was stopped.
  Moves after_decision(Cursor cursor, const std::string& answer, const std::optional<Failure>& failure,
                       Moment moment) const;
  /// `flows` are the cursors that were reported, in any order.
  Moves after_split(Cursor cursor, const std::vector<Cursor>& flows, Moment moment) const;

  /// Where the cursor is. Throws PermanentError if the job has been changed so that it is nowhere.
  std::size_t element_at(const Cursor& cursor, jsl::Element::Kind kind) const;

 private:
  class Walk;

  const JobPlan& plan_;
  const Past& past_;
  const std::uint64_t execution_;
};

}  // namespace weir::job
