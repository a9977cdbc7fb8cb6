#include "actors/job/partitions.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include <weir/trace.hpp>

#include "actors/job/away/berth.hpp"
#include "actors/job/step_body.hpp"
#include "core/job/settings.hpp"
#include "core/random_id.hpp"

namespace weir::job {
namespace {

/// Brings the partitions' reports to the step's thread, all that are waiting at once.
class ReportDesk {
 public:
  /// Returns once the report has been handled, and throws what its commit did.
  void send(PartitionReport report) {
    std::future<void> handled = report.handled.get_future();
    change([&] { reports_.push_back(std::move(report)); });
    handled.get();
  }
  void count_senders(int more) {
    change([&] { senders_ += more; });
  }
  /// None once there are no senders.
  std::vector<PartitionReport> receive() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return !reports_.empty() || senders_ == 0; });
    return std::exchange(reports_, {});
  }

 private:
  void change(const auto& apply) {
    const std::lock_guard lock{mutex_};
    apply();
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<PartitionReport> reports_;
  int senders_ = 0;
};

std::string digest_of(const PartitionPlan& plan) {
  std::vector<std::string> parts{std::to_string(plan.partitions)};
  for (const Params& properties : plan.properties) parts.push_back(to_stored(properties).SerializeAsString());
  return id_from(Codec<std::vector<std::string>>::encode(parts));
}

class PartitionedStep {
 public:
  PartitionedStep(const StepSite& site, const Workshop& workshop, messages::StepRecord& record, Trial& trial)
      : site_{site}, workshop_{workshop}, record_{record}, trial_{trial} {}

  void run() {
    trial_.attempt([&] {
      reduce(&PartitionReducer::begin);
      plan();
      run_all();
    });
    site_.check_wanted();
    const bool committed =
        trial_.is_going_well() && trial_.attempt([&] { reduce(&PartitionReducer::before_completion); });
    if (!committed) trial_.attempt([&] { reduce(&PartitionReducer::rollback); });
    trial_.attempt([&] { reduce(&PartitionReducer::after_completion, committed); });
  }

 private:
  struct Unfinished {
    std::uint32_t partition;
    messages::StepProgress progress;
  };

  // On the step's thread.

  void reduce(auto hook, auto... arguments) {
    if (reducer_) reducer_(hook, arguments...);
  }

  void plan() {
    Bound<PartitionMapper> mapper = workshop_.make<PartitionMapper>(declared_.mapper);
    plan_ = mapper ? mapper(&PartitionMapper::map) : plan_in(declared_);
    limits::partitions.check(plan_.partitions, "the mapper's plan");
    // What this execution itself has saved under the same plan still counts after a crash.
    const std::string digest = digest_of(plan_);
    if (plan_.override_saved && record_.has_partitions() && record_.plan() != digest) {
      reduce(&PartitionReducer::rollback);
      record_.clear_partitions();
      record_.clear_completed_partitions();
      record_.clear_open_partitions();
      scope_.metrics = {};
    }
    plan_.properties.resize(record_.has_partitions() ? record_.partitions() : plan_.partitions);
    site_.plan.check_outputs(site_.index, plan_.properties);
    record_.set_plan(digest);
    if (!record_.has_partitions()) {
      record_.set_partitions(static_cast<std::uint32_t>(plan_.partitions));
      checkpoint();
    }
    record_.mutable_completed_partitions()->resize((record_.partitions() + 7) / 8);
    std::map<std::uint32_t, messages::StepProgress> begun;
    for (const auto& open : record_.open_partitions()) begun[open.partition()] = open.progress();
    for (std::uint32_t partition = 0; partition < record_.partitions(); ++partition) {
      if ((record_.completed_partitions()[partition / 8] & bit_of(partition)) == 0)
        unfinished_.push_back({partition, std::move(begun[partition])});
    }
  }

  using OpenPartitions = google::protobuf::RepeatedPtrField<messages::StepRecord::OpenPartition>;

  static OpenPartitions::iterator find_or_add(OpenPartitions& open, std::uint32_t partition) {
    const auto found =
        std::find_if(open.begin(), open.end(), [&](const auto& one) { return one.partition() == partition; });
    if (found != open.end()) return found;
    open.Add()->set_partition(partition);
    return std::prev(open.end());
  }

  static int bit_of(std::uint32_t partition) { return 1 << partition % 8; }

  void run_all() {
    const std::size_t wanted = std::min({plan_.threads == 0 ? unfinished_.size() : plan_.threads,
                                         unfinished_.size(), limits::partition_threads});
    std::vector<std::jthread> threads;
    while (threads.size() < wanted) {
      desk_.count_senders(1);
      if (trial_.attempt([&] { threads.emplace_back([this] { work(); }); })) continue;
      desk_.count_senders(-1);
      break;
    }
    for (auto reports = desk_.receive(); !reports.empty(); reports = desk_.receive()) handle(reports);
  }

  /// The analyzer hears of a report before it is stored, so that what it saves commits together with that.
  void handle(std::vector<PartitionReport>& reports) {
    try {
      site_.check_wanted();
      for (PartitionReport& report : reports) take(report);
      checkpoint();
      for (PartitionReport& report : reports) report.handled.set_value();
    } catch (...) {
      for (PartitionReport& report : reports) report.handled.set_exception(std::current_exception());
    }
  }

  void take(PartitionReport& report) {
    const auto analyze = [&](auto hook, const auto&... arguments) {
      if (analyzer_) trial_.attempt([&] { analyzer_(hook, arguments...); });
    };
    if (report.collected) analyze(&PartitionAnalyzer::analyze_data, *report.collected);

    auto& open = *record_.mutable_open_partitions();
    const auto entry = find_or_add(open, report.partition);
    messages::StepProgress& saved = *entry->mutable_progress();
    const StepMetrics before = metrics_of(saved);
    const StepMetrics after = metrics_of(report.progress);
    for (const auto counter : counters) scope_.metrics.*counter += after.*counter - before.*counter;
    saved = std::move(report.progress);
    if (!report.end) return;

    if (report.failure) {
      report.failure->message = fmt::format("partition {}: {}", report.partition, report.failure->message);
      trial_.fail(*report.failure);
    }
    analyze(&PartitionAnalyzer::analyze_status, *report.end, saved.exit_status());
    saved.clear_exit_status();
    const bool completed = report.end == BatchStatus::completed;
    if (completed || !(saved.has_reader() || saved.has_writer() || saved.has_persistent_data()))
      open.erase(entry);
    if (!completed) return;
    char& bits = (*record_.mutable_completed_partitions())[report.partition / 8];
    bits = static_cast<char>(bits | bit_of(report.partition));
  }

  void checkpoint() {
    save(scope_, *record_.mutable_progress());
    record_.set_job_exit_status(scope_.job->exit_status);
    site_.checkpoint(record_);
  }

  // On the partitions' threads.

  void work() {
    const TraceScope traced{trace_};
    // If an end could not be stored here, the step's own end stores it or fails.
    Trial unheard{job_};
    Berth berth{site_, harbour_};
    const auto send = [this](PartitionReport report) { desk_.send(std::move(report)); };
    for (std::size_t at = taken_++; at < unfinished_.size() && !job_.stop.stop_requested(); at = taken_++) {
      Unfinished& next = unfinished_[at];
      unheard.attempt([&] {
        send(berth.run(
            {job_, step_id_, next.partition, plan_.properties[next.partition], std::move(next.progress)},
            send));
      });
    }
    desk_.count_senders(-1);
  }

  const StepSite& site_;
  const Workshop& workshop_;
  messages::StepRecord& record_;
  Trial& trial_;
  detail::StepScope& scope_ = workshop_.scope();
  const jsl::Partition& declared_ = *site_.step().partition;
  Bound<PartitionReducer> reducer_ = workshop_.make<PartitionReducer>(declared_.reducer);
  Bound<PartitionAnalyzer> analyzer_ = workshop_.make<PartitionAnalyzer>(declared_.analyzer);

  // These are fixed before the first partition starts.
  const detail::JobScope job_ = *scope_.job;
  const std::uint64_t step_id_ = record_.id();
  const TraceContext trace_ = TraceContext::current();
  PartitionPlan plan_;
  std::vector<Unfinished> unfinished_;

  std::atomic<std::size_t> taken_ = 0;
  ReportDesk desk_;
  Harbour harbour_{site_};
};

}  // namespace

PartitionReport run_partition(const StepSite& site, PartitionWork own,
                              const std::function<void(PartitionReport)>& send) {
  const auto job = std::make_shared<detail::JobScope>(
      detail::JobScope{own.job.facts, own.job.stop, own.job.abandon, own.job.element});
  job->interrupt = own.job.interrupt;
  job->resumed = own.job.resumed;
  const auto scope = std::make_shared<detail::StepScope>(
      detail::StepScope{.job = job, .id = own.step_id, .partition = own.partition});
  load(own.progress, *scope);
  const Workshop workshop{site.plan.catalogue(), scope};
  Trial trial{*job, &scope->error};
  Bound<PartitionCollector> collector;

  const auto collect = [&] {
    std::optional<std::string> collected;
    site.check_wanted();
    if (collector) trial.attempt([&] { collected = collector(&PartitionCollector::collect); });
    return collected;
  };
  const auto commit = [&](messages::StepProgress& progress) {
    PartitionReport report{own.partition, collect()};
    save(*scope, progress);
    limits::value_size.check(progress.ByteSizeLong(), "the checkpoint");
    report.progress = progress;
    send(std::move(report));
  };
  // The chunk has been written, so it is committed before an error of the collector's counts.
  const auto after_commit = [&] {
    if (trial.failure()) std::rethrow_exception(trial.failure()->error);
  };
  trial.attempt([&] {
    const jsl::Element step = site.plan.for_partition(site.index, own.properties);
    scope->properties = values_of(step.properties);
    collector = workshop.make<PartitionCollector>(step.partition->collector);
    StepListeners listeners = workshop.make_listeners(step, step.chunk ? detail::roles_of<ChunkListener> : 0);
    run_body({site, step, workshop, listeners.of_chunks, own.progress, commit, after_commit});
  });
  std::optional<std::string> collected;
  trial.attempt([&] { collected = collect(); });
  conclude(*scope, trial);
  save(*scope, own.progress);
  return {.partition = own.partition,
          .collected = std::move(collected),
          .progress = std::move(own.progress),
          .end = scope->status,
          .failure = trial.failure()};
}

void run_partitions(const StepSite& site, const Workshop& workshop, messages::StepRecord& record,
                    Trial& trial) {
  PartitionedStep{site, workshop, record, trial}.run();
}

}  // namespace weir::job
