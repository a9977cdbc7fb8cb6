#pragma once

#include <any>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/flow.hpp>

#include "actors/handler_span.hpp"
#include "actors/pipeline/listeners.hpp"
#include "actors/run_clock.hpp"
#include "controllers/job/job_controller.hpp"

namespace weir::job {

struct Reach;

/// One execution of a job, for as long as this process owns its run: the handlers of its flow, and what they
/// share that is never stored. Each handler calls artifacts, asks the JobController where that leads, and
/// returns the answer as its decision. Safe on any thread.
class Execution : public std::enable_shared_from_this<Execution> {
 public:
  struct Setup {
    std::shared_ptr<Services> services;
    std::shared_ptr<const JobPlan> plan;
    std::shared_ptr<const detail::JobFacts> facts;
    Past past;
    RunClock clock;
    std::shared_ptr<Listeners> listeners;
    std::shared_ptr<const Reach> reach;
    TraceContext trace;
  };

  explicit Execution(Setup setup) : setup_{std::move(setup)} {}

  /// Its input is a cursor at the restart position, and its output the one that ended the job.
  Flow<Cursor, Cursor> flow(std::string type);

  /// An operator's stop. False if there has been one.
  bool stop() { return stopping_.request_stop(); }
  /// Tells the artifacts that are still going to use force.
  void abandon();

 private:
  class Call;

  struct JobListenerInUse {
    std::shared_ptr<JobListener> object;
    std::shared_ptr<const Params> properties;
  };

  Decision begin(Context& context, const Cursor& cursor);
  Decision step(Context& context, const Cursor& cursor);
  Decision decide(Context& context, const Cursor& cursor);
  Decision join(Context& context, const Cursor& cursor);
  Decision end(Context& context, const Cursor& cursor);

  /// For the artifacts of a step or decision or, without one, for the job's listeners.
  HandlerSpan begin_span(const Context& context, std::string_view element = {}) const;
  Decision carry_out(Context& context, Moves moves) const;
  JobController::Moment moment() const { return {setup_.clock.now(), stopping_.stop_requested()}; }
  std::shared_ptr<std::any> transient_of(std::optional<std::size_t> branch);
  std::vector<JobListenerInUse> job_listeners();
  void announce_end_of_predecessor(const Context& context);

  const Setup setup_;
  const JobPlan& plan_ = *setup_.plan;
  const JobController controller_{plan_, setup_.past, setup_.facts->execution_id};
  std::stop_source stopping_;
  std::stop_source abandoned_;

  std::mutex mutex_;
  /// For the top level, and for each flow of a split.
  std::map<std::optional<std::size_t>, std::shared_ptr<std::any>> transients_;
  std::optional<std::vector<JobListenerInUse>> job_listeners_;
  /// By the handler's execution id. An end is announced by the handler that follows, as it is stored by then.
  std::map<std::string, Notice> unannounced_;
};

}  // namespace weir::job
