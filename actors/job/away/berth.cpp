#include "actors/job/away/berth.hpp"

#include <fmt/core.h>

#include "actors/handler_span.hpp"
#include "actors/job/away/wire.hpp"
#include "actors/node.hpp"
#include "actors/pipeline/remote/candidates.hpp"
#include "actors/pipeline/remote/signals.hpp"
#include "core/random_id.hpp"
#include "core/trace_headers.hpp"

namespace weir::job {
namespace {

PartitionSignal assignment_of(const PartitionWork& work, const Plan& plan) {
  PartitionSignal signal;
  PartitionSignal::Assignment& assignment = *signal.mutable_assignment();
  assignment.set_version(id_from(plan.job->version));
  assignment.set_instance(work.job.facts->instance_id);
  assignment.set_execution(work.job.facts->execution_id);
  *assignment.mutable_parameters() = to_stored(work.job.facts->params);
  assignment.set_step(work.job.element);
  assignment.set_step_id(work.step_id);
  assignment.set_partition(work.partition);
  *assignment.mutable_properties() = to_stored(work.properties);
  *assignment.mutable_progress() = work.progress;
  assignment.set_resumed(work.job.resumed);
  set_current_trace(assignment);
  return signal;
}

PartitionReport report_in(const PartitionSignal::Report& said, std::uint32_t partition) {
  PartitionReport report{.partition = partition, .progress = said.progress()};
  if (said.has_collected()) report.collected = said.collected();
  if (said.has_end()) report.end = batch_status(said.end());
  if (said.has_failure()) report.failure = remote::failure_of(said.failure());
  return report;
}

/// The end of a partition that could not give its own.
PartitionReport cut_short(PartitionWork& work, const Trial& trial) {
  work.progress.set_exit_status(final_exit_status("", trial.status()));
  return {.partition = work.partition,
          .progress = std::move(work.progress),
          .end = trial.status(),
          .failure = trial.failure()};
}

}  // namespace

Harbour::Harbour(const StepSite& site) : site_{site}, spreads_{site.reach->spreads} {
  const Params properties = values_of(site.step().properties);
  if (const auto label = properties.find("weir.on"); label != properties.end()) labels_ = label->second;
  const auto stays = properties.find("weir.with_owner");
  if (stays == properties.end()) return;
  const std::optional<bool> truth = detail::parse_truth(stays->second);
  if (!truth)
    throw InvalidArgument{fmt::format(R"(weir.with_owner must be true or false, not "{}")", stays->second)};
  if (*truth && !labels_.empty())
    throw InvalidArgument{"a step cannot have both weir.with_owner and weir.on"};
  spreads_ = spreads_ && !*truth;
}

std::optional<Candidate> Harbour::choose(const std::stop_token& stop) {
  const Reach& reach = *site_.reach;
  if (!spreads_ && has_labels(reach.node->labels(), labels_)) return Candidate{reach.node->id()};
  const std::lock_guard lock{mutex_};
  for (int looks = 0; !stop.stop_requested(); ++looks) {
    if (const Candidate* const chosen = weir::choose(nodes_, labels_)) return *chosen;
    if (looks == 1) {
      reach.node->services()->log(
          LogLevel::info, fmt::format(R"(the partitions of job "{}" wait for a host with the label "{}")",
                                      reach.plan->graph.name, labels_.front()));
    }
    if (looks > 0) pause(stop);
    nodes_ = remote::candidates(*reach.node, reach.plan->graph, remote::live_nodes(*reach.node).get(),
                                remote::Share::regions);
    shunned_.remove_from(nodes_, site_.clock.now());
  }
  return std::nullopt;
}

void Harbour::pause(const std::stop_token& stop) const {
  const Promise<void> over;
  const Timer timer = site_.clock.after(std::chrono::seconds{1}, [over] { over.set_value(); });
  const std::stop_callback on_stop{stop, [&over] { over.set_value(); }};
  over.future().get();
}

void Harbour::avoid(const Candidate& node) {
  const std::lock_guard lock{mutex_};
  shunned_.add(node, site_.clock.now(), site_.reach->lease.period);
  // The first thread to miss the node has the list read again, as others may have joined.
  if (std::ranges::contains(nodes_, node.id, &Candidate::id)) nodes_.clear();
}

Berth::Berth(const StepSite& site, Harbour& harbour) : site_{site}, harbour_{harbour} {}
Berth::~Berth() = default;

PartitionReport Berth::run(PartitionWork work, const std::function<void(PartitionReport)>& send) {
  Node& own = *site_.reach->node;
  Trial trial{work.job};
  std::optional<PartitionReport> end;
  while (!end && trial.is_going_well()) {
    trial.attempt([&] {
      if (!node_) node_ = harbour_.choose(work.job.stop);
      if (!node_) return;
      end = node_->id == own.id() ? run_counted(own, site_, work, send) : run_away(work, send);
      if (end) return;
      wire_.reset();
      harbour_.avoid(*std::exchange(node_, std::nullopt));
      if (losses_without_progress_ >= limits::crashes_without_progress)
        throw Error{fmt::format("it lost {} nodes without progress", losses_without_progress_)};
    });
  }
  if (end) return std::move(*end);
  wire_.reset();
  return cut_short(work, trial);
}

std::optional<PartitionReport> Berth::run_away(PartitionWork& work,
                                               const std::function<void(PartitionReport)>& send) {
  const Reach& reach = *site_.reach;
  if (!wire_) {
    wire_ = std::make_unique<Wire>(reach.node->services(),
                                   remote::owners_terms(work.job.facts->run_id, reach.lease));
    wire_->line().invite(reach.plan->graph.name, node_->id);
  }
  if (!wire_->await_other_end(work.job.stop)) return std::nullopt;
  wire_->send(assignment_of(work, *reach.plan));

  const auto halt = [this](PartitionSignal::Halt how) {
    PartitionSignal signal;
    signal.set_halt(how);
    wire_->send(signal);
  };
  const std::stop_callback on_stop{
      work.job.stop, [&] {
        halt(Trial{work.job}.attempt(site_.check_wanted) ? PartitionSignal::STOP : PartitionSignal::LEAVE);
      }};
  const std::stop_callback on_abandon{work.job.abandon, [&] { halt(PartitionSignal::ABANDON); }};

  while (const std::optional<PartitionSignal> heard = wire_->receive()) {
    losses_without_progress_ = 0;
    if (heard->report().has_end()) return report_in(heard->report(), work.partition);
    PartitionSignal reply;
    PartitionSignal::Answer& answer = *reply.mutable_answer();
    try {
      send(report_in(heard->report(), work.partition));
      work.progress = heard->report().progress();
    } catch (const Error& error) {
      answer.set_error(error.what());
    }
    wire_->send(reply);
  }
  ++losses_without_progress_;
  work.job.resumed = true;
  if (!work.job.stop.stop_requested()) {
    reach.node->services()->log(
        LogLevel::warning, fmt::format(R"(partition {} of run "{}" has lost its node {})", work.partition,
                                       work.job.facts->run_id, node_->name));
  }
  return std::nullopt;
}

PartitionReport run_counted(Node& node, const StepSite& site, PartitionWork work,
                            const std::function<void(PartitionReport)>& send) {
  node.count_regions(+1);
  const std::shared_ptr<Node> counted{&node, [](Node* loaded) { loaded->count_regions(-1); }};
  HandlerSpan span{node,
                   {HandlerCall::Kind::job, site.plan.document().id.value, work.job.element,
                    work.job.facts->run_id, 1, TraceContext::current()}};
  PartitionReport end = span.enter([&] { return run_partition(site, std::move(work), send); });
  span.end(end.failure);
  return end;
}

}  // namespace weir::job
