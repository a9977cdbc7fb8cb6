#include "actors/job/away/guest.hpp"

#include <fmt/core.h>

#include "actors/job/away/berth.hpp"
#include "actors/job/away/wire.hpp"
#include "actors/node.hpp"
#include "actors/pipeline/remote/signals.hpp"
#include "core/random_id.hpp"

namespace weir::job {
namespace {

PartitionSignal signal_of(PartitionReport report) {
  PartitionSignal signal;
  PartitionSignal::Report& said = *signal.mutable_report();
  *said.mutable_progress() = std::move(report.progress);
  if (report.collected) said.set_collected(std::move(*report.collected));
  if (report.end) said.set_end(stored_status(*report.end));
  if (report.failure) *said.mutable_failure() = remote::thrown_of(*report.failure);
  return signal;
}

class Guest final : public Duty, public std::enable_shared_from_this<Guest> {
 public:
  Guest(std::shared_ptr<Node> node, std::shared_ptr<const Plan> plan, remote::LineTerms terms)
      : node_{std::move(node)}, plan_{std::move(plan)}, terms_{std::move(terms)} {}

  Future<void> begin() override {
    const Promise<void> ended;
    try {
      node_->start_worker(terms_.layout.run.id(), "partition", [self = shared_from_this(), ended] {
        self->serve();
        ended.set_value();
      });
    } catch (const LimitExceeded&) {
      ended.set_error(std::current_exception());
    }
    return ended.future();
  }

  void stop(StopHandler how) override {
    retired_.request_stop();
    if (how.reason != StopReason::none) leave(how.grace);
  }

 private:
  void serve() {
    Wire wire{node_->services(), terms_,
              [self = shared_from_this()](PartitionSignal::Halt how) { self->halt(how); }};
    wire.line().accept();
    try {
      while (const std::optional<PartitionSignal> heard = wire.receive(retired_.get_token())) {
        PartitionReport end = run(heard->assignment(), wire);
        if (!left_.stop_requested() || end.end == BatchStatus::completed)
          wire.send(signal_of(std::move(end)));
      }
    } catch (const Error& error) {
      node_->services()->log(LogLevel::warning, fmt::format(R"(this node runs no partition of run "{}": {})",
                                                            terms_.layout.run.id(), error.what()));
    }
    wire.line().leave().wait_for(std::chrono::seconds{1});
  }

  PartitionReport run(const PartitionSignal::Assignment& given, Wire& wire) {
    Params parameters = params_of(given.parameters());
    if (!job_ && given.version() == id_from(plan_->job->version)) job_.emplace(plan_->job, parameters);
    const std::optional<std::size_t> step = job_ ? job_->find(given.step()) : std::nullopt;
    if (!step || !job_->element(*step).partition) throw Conflict{"it hosts another definition of the job"};

    const StepSite site{*job_, *step, *node_->services()->clock, nullptr, [this] {
                          if (left_.stop_requested()) throw Stopped{};
                        }};
    const auto facts = std::make_shared<const detail::JobFacts>(
        detail::JobFacts{plan_->graph.name, terms_.layout.run.id(), given.instance(), given.execution(),
                         std::move(parameters), values_of(job_->document().properties)});
    const auto send = [&](PartitionReport report) {
      wire.send(signal_of(std::move(report)));
      const std::optional<PartitionSignal> reply = wire.receive(left_.get_token());
      if (!reply) throw Stopped{};
      if (reply->answer().has_error()) throw Error{reply->answer().error()};
    };
    const TraceScope traced{TraceContext::from_text(given.trace())};
    return run_counted(*node_, site,
                       {{.facts = facts,
                         .stop = stop_.get_token(),
                         .abandon = abandon_.get_token(),
                         .element = given.step(),
                         .interrupt = interrupt_.get_token(),
                         .resumed = given.resumed()},
                        given.step_id(),
                        given.partition(),
                        params_of(given.properties()),
                        given.progress()},
                       send);
  }

  void halt(PartitionSignal::Halt how) {
    if (how == PartitionSignal::LEAVE) return leave(forever);
    if (how == PartitionSignal::STOP) return callbacks_.raise(stop_);
    callbacks_.raise(interrupt_);
    callbacks_.raise(abandon_);
  }

  void leave(Duration grace) {
    retired_.request_stop();
    left_.request_stop();
    callbacks_.raise(stop_);
    callbacks_.raise(interrupt_);
    const std::lock_guard lock{mutex_};
    patience_.push_back(
        node_->services()->clock->after(std::min<Duration>(grace, time_to_stop),
                                        [pool = callbacks_, abandon = abandon_] { pool.raise(abandon); }));
  }

  const std::shared_ptr<Node> node_;
  const std::shared_ptr<const Plan> plan_;
  const remote::LineTerms terms_;
  const ThreadPool callbacks_ = node_->services()->callbacks;
  std::optional<JobPlan> job_;
  /// It takes no more partitions; it reports no more of the one that it has.
  std::stop_source retired_;
  std::stop_source left_;
  /// The artifacts'.
  std::stop_source stop_;
  std::stop_source interrupt_;
  std::stop_source abandon_;
  std::mutex mutex_;
  std::vector<Timer> patience_;
};

}  // namespace

void lend_thread(const std::shared_ptr<Node>& node, std::shared_ptr<const Plan> plan,
                 const messages::Invitation& invitation) {
  node->take_on(std::make_shared<Guest>(node, std::move(plan), remote::guests_terms(invitation)));
}

}  // namespace weir::job
