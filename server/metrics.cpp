#include "server/metrics.hpp"

#include <algorithm>
#include <initializer_list>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <weir/nodes.hpp>
#include <weir/schedule.hpp>

#include "json/logs.hpp"
#include "json/runs.hpp"
#include "json/survey.hpp"

namespace weir::server {
namespace {

/// Labels are the names of definitions and states, and never an id, a key or a node.
class Exposition {
 public:
  using Labels = std::initializer_list<std::pair<const char*, std::string_view>>;

  /// A name that ends in "_total" is a counter's. Values with the same labels are summed.
  template <class Number>
  void add(std::string_view name, const char* help, Labels labels, Number value) {
    Family& family = families_[name];
    family.help = help;
    std::vector<prometheus::ClientMetric::Label> series;
    for (const auto& [label, text] : labels) series.push_back({label, json::valid_utf8(text)});
    family.values[std::move(series)] += static_cast<double>(value);
  }

  std::string text() const {
    std::vector<prometheus::MetricFamily> all;
    for (const auto& [name, family] : families_) {
      using prometheus::MetricType;
      prometheus::MetricFamily& added = all.emplace_back();
      added.name = "weir_" + std::string{name};
      added.help = family.help;
      added.type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
      for (const auto& [labels, value] : family.values) {
        prometheus::ClientMetric& metric = added.metric.emplace_back();
        metric.label = labels;
        metric.counter.value = metric.gauge.value = value;
      }
    }
    return prometheus::TextSerializer{}.Serialize(all);
  }

 private:
  struct Family {
    const char* help = nullptr;
    std::map<std::vector<prometheus::ClientMetric::Label>, double> values;
  };

  std::map<std::string_view, Family> families_;
};

void expose_running(Exposition& out, const RunSummary& run, const RunFigures& figures) {
  const Exposition::Labels labels{{"name", run.pipeline}};
  out.add("runs_ownerless", "Running runs that wait to be resumed.", labels, figures.owner.empty());
  if (run.is_job) return;
  std::size_t workers = 0;
  std::size_t queued = 0;
  std::size_t tripped = 0;
  for (const auto& [task, metrics] : figures.tasks) {
    workers += metrics.live_workers;
    queued += metrics.queue_depth;
    if (metrics.breaker.position != BreakerStatus::Position::closed) ++tripped;
  }
  out.add("pipeline_workers", "Live workers of running pipelines.", labels, workers);
  out.add("pipeline_queued_items", "Items that wait between tasks.", labels, queued);
  out.add("pipeline_open_breakers", "Breakers that are open or half open.", labels, tripped);
}

void expose_queue(Exposition& out, const std::string& name, const QueueStats& stats) {
  for (const auto& [state, count] : {std::pair{MessageState::ready, stats.ready},
                                     {MessageState::delayed, stats.delayed},
                                     {MessageState::in_flight, stats.in_flight},
                                     {MessageState::dead, stats.dead}})
    out.add("queue_messages", "Messages by state.", {{"queue", name}, {"state", to_string(state)}}, count);
  const Exposition::Labels labels{{"queue", name}};
  out.add("queue_oldest_ready_seconds", "How long the oldest ready message has waited.", labels,
          stats.oldest_ready_age.count());
  out.add("queue_paused", "Whether it is paused or suspended.", labels,
          stats.paused || stats.suspended_until);
  out.add("queue_acknowledged_total", "Messages that were handled.", labels, stats.acknowledged);
  out.add("queue_failures_total", "Deliveries that failed.", labels, stats.failures);
  out.add("queue_expiries_total", "Deliveries whose lease ran out.", labels, stats.expiries);
  out.add("queue_duplicates_total", "Enqueues that were left out as duplicates.", labels, stats.duplicates);
  out.add("queue_deaths_total", "Messages that became dead letters.", labels, stats.deaths);
}

void expose_processor(Exposition& out, const ProcessorStatus& status) {
  const Exposition::Labels labels{{"processor", status.name}, {"log", status.log}};
  const SegmentStatus& last = json::furthest_behind(status);
  out.add("processor_lag_events", "The lag of the segment that is furthest behind.", labels, last.lag);
  out.add("processor_lag_seconds", "The age of the oldest event that some segment has not passed.", labels,
          std::ranges::max_element(status.segments, {}, &SegmentStatus::lag_age)->lag_age.count());
  out.add("processor_instances", "Processes that run it.", labels, status.instances.size());
  for (const SegmentStatus& segment : status.segments) {
    out.add("processor_segments", "Its segments.", labels, 1);
    out.add("processor_unowned_segments", "Segments that nobody holds.", labels, segment.owner.empty());
    out.add("processor_failing_segments", "Segments whose last batch failed.", labels, segment.failures > 0);
    out.add("processor_dead_letters", "Events that are parked.", labels, segment.parked);
  }
}

void expose_store(Exposition& out, const json::Asker& asker) {
  const Client& client = asker.client;
  json::Survey survey{asker, limits::surveyed_names};
  for (const auto& [state, count] : asker.await(client.count_runs()))
    out.add("runs", "Stored runs of pipelines and jobs.", {{"state", to_string(state)}}, count);
  for (const auto& [run, figures] : survey.running()) expose_running(out, run, figures);
  for (const auto& [name, instances] : survey.jobs())
    out.add("job_instances", "Stored instances of a job.", {{"name", name}}, instances);
  for (const auto& [type, counts] : survey.flow_types()) {
    for (const auto& [state, count] : counts)
      out.add("flows", "Stored runs of a flow type.", {{"type", type}, {"state", to_string(state)}}, count);
  }
  for (const auto& [name, stats] : survey.queues()) expose_queue(out, name, stats);
  for (const auto& [name, status] : survey.logs()) {
    out.add("log_appended_total", "Events that were appended.", {{"log", name}}, status.end.position);
    out.add("log_events", "Events that have not been trimmed.", {{"log", name}},
            status.end.position - status.trimmed.position);
  }
  for (const auto& [name, status] : survey.processors()) expose_processor(out, status);

  std::vector<ScheduleStatus> schedules = asker.await(client.schedules());
  const bool too_many = schedules.size() > limits::surveyed_names;
  if (too_many) schedules.resize(limits::surveyed_names);
  for (const ScheduleStatus& schedule : schedules) {
    out.add("schedule_next_due_timestamp_seconds", "When it is next due. It passes if nobody serves it.",
            {{"schedule", schedule.name}}, Duration{schedule.next_due.time_since_epoch()}.count());
  }
  const char* const about_nodes = "Processes that host work.";
  out.add("nodes", about_nodes, {{"state", "up"}}, 0);
  for (const NodeStatus& node : asker.await(client.nodes()))
    out.add("nodes", about_nodes, {{"state", json::state_of(node)}}, 1);
  out.add("metrics_abridged", "Whether some names are left out, as there are too many.", {},
          survey.abridged() || too_many);
}

}  // namespace

std::string scrape(StoreWatch& watch) {
  Exposition out;
  bool is_up = true;
  try {
    watch.check();
    expose_store(out, watch.asker());
  } catch (const StoreError&) {
    out = {};
    is_up = false;
  }
  out.add("store_up", "Whether the store answers.", {}, is_up);
  return out.text();
}

}  // namespace weir::server
