#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string_view>
#include <vector>

#include "actors/pipeline/input_queue.hpp"
#include "core/pipeline/plan.hpp"
#include "core/pipeline/records.hpp"

namespace weir {

/// A live worker, as far as its figures go.
class Metered {
 public:
  virtual ~Metered() = default;
  /// Called on any thread.
  virtual void add_figures(TaskMetrics& metrics) const = 0;
};

/// What this process shows of a run: its state as last committed, and live figures. Safe on any thread.
class RunBoard {
 public:
  RunBoard(std::shared_ptr<const Plan> plan, const std::string& id);

  void show(const StoredRun& stored);
  void show(const RunUpdate& update);

  void set_queue(std::size_t task, std::weak_ptr<const InputQueue> queue);
  void worker_started(std::size_t task, const Metered& worker);
  /// Its figures stay in the task's.
  void worker_ended(std::size_t task, const Metered& worker, State end);
  void count(std::size_t task, std::string_view metric, std::uint64_t amount);
  void show_breaker(std::size_t task, BreakerStatus breaker);

  /// All that the task has done at the other end of a line.
  void show_remote(std::size_t task, const std::string& line, TaskMetrics metrics);
  /// The line has ended. Its counts stay in the tasks'.
  void forget_remote(const std::string& line);
  /// An attempt was lost with its node, and so could not end what it had nested.
  void strand(std::size_t task);
  std::set<std::size_t> stranded() const;

  TaskMetrics metrics(std::size_t task) const;
  RunStatus snapshot() const;
  /// What other processes are shown, but for the time.
  messages::RunFigures figures() const;

 private:
  struct Meter {
    TaskMetrics ended;
    std::vector<const Metered*> workers;
    std::weak_ptr<const InputQueue> queue;
  };

  const std::shared_ptr<const Plan> plan_;
  mutable std::mutex mutex_;
  RunStatus status_;
  std::vector<Meter> meters_;
  /// By line, and then by task.
  std::map<std::string, std::map<std::size_t, TaskMetrics>> remote_;
  std::set<std::size_t> stranded_;
};

}  // namespace weir
