#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/detail/worker.hpp>

#include "actors/pipeline/call_gate.hpp"
#include "actors/pipeline/region.hpp"
#include "actors/pipeline/worker_control.hpp"
#include "controllers/pipeline/task_machine.hpp"

namespace weir {

/// One attempt of a task, as its actor and workers know it.
struct Attempt {
  std::shared_ptr<const Tenure> tenure;
  StartAttempt start;
  /// Null unless the task is per-item and has a policy.
  std::shared_ptr<CallGate> gate;

  const TaskInfo& info() const { return tenure->plan->graph.tasks[start.task]; }
  const TaskPlan& plan() const { return tenure->plan->tasks[start.task]; }
};

/// One worker of a task: it runs the task's body, and serves its takes and puts.
class TaskWorker final : public detail::Worker,
                         public Metered,
                         public std::enable_shared_from_this<TaskWorker> {
 public:
  /// `on_end` is called once, on any thread, when the worker ends or is abandoned.
  static std::shared_ptr<TaskWorker> make(Attempt attempt, const std::shared_ptr<Region>& region, WorkerId id,
                                          std::function<void(WorkerEnd)> on_end);

  /// Lets a worker that is to be its task's only one use the rings directly, as far as the task allows.
  void work_alone();
  /// Runs the body to its end on this thread. The caller keeps the region alive meanwhile. `earlier` is a
  /// worker that may be working alone.
  void run(const std::shared_ptr<TaskWorker>& earlier);
  /// Ends a worker that will not run.
  void fail(Failure failure) { report({id_, State::failed, std::move(failure)}); }

  WorkerControl& control() { return control_; }
  const Attempt& attempt() const { return attempt_; }
  WorkerId id() const { return id_; }
  int attempt_number() const { return attempt_number_; }
  /// Null once the worker has ended.
  std::shared_ptr<Region> region() const { return reported_ ? nullptr : weak_region_.lock(); }

  // For a resumable source that settles each item by itself, such as a queue's.

  /// Puts an item, and has the watcher told what becomes of it.
  void put_watched(void* item, std::shared_ptr<ItemWatcher> watcher);
  /// While this is set, partial batches downstream are flushed. Putting an item clears it.
  void set_pausing(bool pausing);
  /// Like `checkpoint`. False if it was skipped, because the state of a hook would not be exact.
  bool try_checkpoint(std::string position);

  /// For a batch task that finishes its items one by one: gives away the claim of the item that it just took.
  Claim hand_over_claim();

  TaskContext context() override { return TaskContext{shared_from_this()}; }
  TakeStatus take(void* slot, Duration limit, const std::stop_token& give_up) override;
  bool put(detail::Port port, void* item, bool wait) override;
  void finish_items() override;
  void close_input() override;
  void close_output() override;
  void checkpoint(std::string position) override { try_checkpoint(std::move(position)); }
  const std::optional<std::string>& resume_position() const override { return ports_.resume_position; }
  Time now() const override { return attempt_.tenure->clock.now(); }
  void run_items(detail::ItemSteps& steps) override;
  void wake_reader() override { ports_.main.queues.front()->readers().wake_one(); }
  void wake_writer() override { ports_.input->writers().wake_one(); }
  void add_figures(TaskMetrics& metrics) const override;

 private:
  /// Carries a failure out of the body with its kind and its count of attempts.
  struct ItemFailed {
    Failure failure;
  };

  TaskWorker(Attempt attempt, const std::shared_ptr<Region>& region, WorkerId id,
             std::function<void(WorkerEnd)> on_end);

  detail::TaskKind kind() const { return attempt_.plan().body.kind; }
  void share_rings();
  bool dropped_items() const;
  void report(WorkerEnd end);
  [[noreturn]] void throw_stopped();

  // task_worker_ports.cpp: taking and putting.
  std::optional<TakeStatus> try_take(void* slot);
  void let_go_of_last_item();
  /// Visits the claims on all that this worker has taken and not finished.
  void for_each_claim(const std::function<void(const Claim&)>& visit);
  bool may_put() const;
  bool deliver(InputQueue& queue, const Output& output, void* item, const Claim& claim, bool wait);
  /// False if the worker would have to wait, and `wait` is not set.
  bool await_leave_to_put(const Output& output, bool wait);
  Claim claim_for_output();

  // task_worker_checkpoints.cpp: a resumable source's waits.
  template <class Done>
  void await_ledger(Done done);
  bool await_room_for_item(bool wait);
  bool await_quiet();
  bool add_hook_state(std::size_t task, messages::Checkpoint& checkpoint);
  void await_unfinished_items();

  // task_worker_items.cpp: the loop of a per-item task.
  std::optional<Failure> call_until_final(detail::ItemSteps& steps);
  CallResult call_once(detail::ItemSteps& steps, int attempt);
  void give_back(detail::ItemSteps& steps, bool failed);
  std::uint64_t await_admission();
  void await_turn();

  const Attempt attempt_;
  const WorkerId id_;
  const std::function<void(WorkerEnd)> on_end_;
  /// Weak, as the region may hold a context of this worker.
  const std::weak_ptr<Region> weak_region_;
  Region& region_;
  TaskPorts& ports_;
  WorkerControl control_;
  std::atomic<bool> reported_ = false;
  std::atomic<int> attempt_number_;
  std::atomic<bool> held_by_policy_ = false;
  std::mutex sharing_;
  bool shared_ = false;

  // The input's side, which only the taking thread touches unless the items are tracked.
  detail::Tally waits_;
  Yielder take_yielder_;
  std::uint64_t turn_ = 0;
  /// The number consumed when the worker last held no item.
  std::uint64_t finished_through_ = 0;
  /// Guards the claims, as a loop worker may take on one thread and put on another.
  SpinLock claims_lock_;
  std::vector<Claim> claims_;
  Backlog backlog_;

  // The output's side.
  detail::Tally stalls_;
  Yielder put_yielder_;
  /// A resumable source has told its region to flush.
  bool pausing_ = false;
  /// For the item that is being put.
  std::shared_ptr<ItemWatcher> watcher_;
};

}  // namespace weir
