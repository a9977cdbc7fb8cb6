#include <algorithm>
#include <sstream>

#include <weir/job_instance.hpp>

#include "sim/workload/workload.hpp"
#include "test/support/eventually.hpp"

namespace chaos {
namespace {

std::int64_t count_events(const std::vector<weir::HistoryEntry>& history, std::string_view event) {
  return std::ranges::count(history, event, &weir::HistoryEntry::event);
}

Found find_flow(const weir::Client& client, int number) {
  const auto flow = client.flow(order, std::to_string(number));
  const weir::FlowStatus status = flow.status().get();
  Found found{status.run_id, status.state == weir::FlowState::completed};
  for (const char* what : {"first step", "call", "last step"})
    found.changes[what] = flow.get(changes[what]).get().value_or(0);
  // The step took one, so any that is left is a second.
  found.changes["payment"] = 1 + std::ssize(flow.pending(payments).get());
  found.changes["start"] = count_events(flow.history().get(), "run-started");
  if (found.ended) found.result = std::to_string(flow.result().get());
  return found;
}

Found find_run(const weir::Client& client, const std::string& kind, int number) {
  const std::string id = kind + '-' + std::to_string(number);
  const weir::State state = client.status(id).get().state;
  Found found{.ended = state == weir::State::completed, .result = std::string{to_string(state)}};
  if (kind == "pipeline") {
    const std::vector<weir::HistoryEntry> history = client.history(id).get();
    found.changes = {{"submission", count_events(history, "run-submitted")},
                     {"end", count_events(history, "run-completed")}};
    return found;
  }
  const std::vector<weir::JobExecution> executions = client.job(id).executions().get();
  found.changes["submission"] = std::ssize(executions);
  for (int item = 0; item < items_per_job; ++item) found.changes["item " + std::to_string(item)] = 0;
  for (const weir::StepExecution& step : executions.at(0).steps) {
    if (step.name == "spread") {
      const auto surplus =
          static_cast<std::int64_t>(step.metrics.written) - std::int64_t{partitions_per_job} * items_per_job;
      found.changes["partitions' count"] = 1 + surplus;
      continue;
    }
    std::istringstream items{step.persistent_data.value_or("")};
    for (std::string item; items >> item;) ++found.changes["item " + item];
  }
  return found;
}

/// A message leaves the store when it is acknowledged, so the diary must name it and the totals vouch for
/// that.
void find_messages(const std::set<std::pair<int, std::string>>& messages, const weir::QueueStats& stats,
                   Evidence& evidence) {
  const bool all_ended = stats.depth() == 0 && stats.dead == 0;
  // After a loss the diary names messages that the store lacks, and one whose taking was lost may count
  // twice.
  const std::int64_t surplus =
      evidence.shaken_through > 0 ? 0 : static_cast<std::int64_t>(stats.acknowledged) - std::ssize(messages);
  for (const auto& [number, id] : messages)
    evidence.found.insert({{"message", number}, {id, all_ended, {{"acknowledgement", 1 + surplus}}}});
}

void find_events(const weir::Client& client, Evidence& evidence) {
  const weir::AnyProcessor tally = client.processor("tally");
  // A handler's batch may not have committed yet. After one that never does, there is no more waiting.
  bool patient = true;
  for (weir::Token after;;) {
    const std::vector<weir::Event<int>> page = client.log(events).read(after).get();
    if (page.empty()) return;
    for (const weir::Event<int>& event : page) {
      int count = 0;
      const auto is_tallied = [&] {
        return (count = tally.get(changes, std::to_string(event.value)).get().value_or(0)) > 0;
      };
      if (!is_tallied() && patient) patient = weir::test::eventually(is_tallied);
      evidence.found.insert(
          {{"event", event.value}, {std::to_string(event.token.position), count > 0, {{"tally", count}}}});
    }
    after = page.back().token;
  }
}

}  // namespace

void inspect(const weir::Client& client, const std::function<std::string()>& read_diary, Evidence& evidence) {
  std::set<std::pair<int, std::string>> messages;
  weir::QueueStats stats;
  const auto catch_up_on_diary = [&] {
    std::istringstream lines{read_diary()};
    std::string name;
    for (Piece piece; lines >> piece.first >> piece.second >> name;) {
      evidence.handled.insert(piece);
      if (piece.first == "message") messages.emplace(piece.second, name);
    }
  };
  // The flows' messages may still be in their outboxes. Whatever does not come is the checker's to report.
  std::ignore = weir::test::eventually([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    stats = client.queue(mail.name()).stats().get();
    catch_up_on_diary();
    const auto has_come = [&](const auto& entry) {
      return !entry.second.acknowledged || evidence.is_shaken(entry.first) ||
             evidence.handled.contains(entry.first);
    };
    return stats.depth() == 0 && (stats.acknowledged >= messages.size() || evidence.shaken_through > 0) &&
           std::ranges::all_of(evidence.told, has_come);
  });
  find_messages(messages, stats, evidence);
  find_events(client, evidence);
  // That waits for events whose clients were not answered, too.
  catch_up_on_diary();

  for (const auto& [piece, told] : evidence.told) {
    const auto& [kind, number] = piece;
    try {
      if (kind == "flow") evidence.found.emplace(piece, find_flow(client, number));
      if (kind == "pipeline" || kind == "job") evidence.found.emplace(piece, find_run(client, kind, number));
    } catch (const weir::NotFound&) {
      continue;
    }
  }
}

}  // namespace chaos
