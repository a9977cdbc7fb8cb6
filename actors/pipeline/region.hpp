#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/pipeline/input_queue.hpp"
#include "actors/pipeline/ledger.hpp"
#include "actors/pipeline/tenure.hpp"
#include "controllers/pipeline/run_protocol.hpp"

namespace weir {

/// The edges that leave one port of a task.
struct Output {
  std::vector<InputQueue*> queues;
  std::atomic<bool> closed = false;

  /// It is idempotent.
  void close();
};

/// Takes a checkpoint hook's state on the hooked task's own threads, for the source that asks.
class HookExchange {
 public:
  /// Calls `restore`, once for the region.
  void restore(const CheckpointHook& hook);
  void ask();
  bool asked() const { return asked_; }
  /// Calls `save` if this is the first worker to find that the source has asked.
  void answer(const CheckpointHook& hook);
  /// From the answer until the release, the task must not emit what its saved state still holds.
  bool answered() const { return answered_; }
  void release();
  WaitList& waiters() { return waiters_; }

  /// What the region starts from, and then each answer.
  std::optional<std::string> state;

 private:
  std::mutex restoring_;
  bool restored_ = false;
  std::atomic<bool> asked_ = false;
  std::atomic<bool> answered_ = false;
  WaitList waiters_;
};

/// What a task's workers and attempts share within one start of its region.
struct TaskPorts {
  std::shared_ptr<InputQueue> input;
  Output main;
  Output dead_letters;
  /// It is the only task that feeds its only subscriber, and nothing tracks the items.
  bool private_edge = false;
  std::atomic<bool> saw_end = false;

  /// Main subscribers that have not closed their input. `unread` is raised when none is left.
  std::atomic<std::size_t> readers = 0;
  std::stop_source unread;

  /// For ordered output, the turn of the item that may emit.
  std::atomic<std::uint64_t> turn = 0;
  /// Turns are dealt round these, so that passing one on wakes its worker and not all of them.
  std::vector<WaitList> turn_waiters;
  WaitList& waiters_for(std::uint64_t wanted) { return turn_waiters[wanted % turn_waiters.size()]; }

  /// Of a resumable source, and of the tasks with a hook that it feeds.
  std::shared_ptr<Ledger> ledger;
  std::optional<std::string> resume_position;

  HookExchange hook;
};

/// The queues and other memory of one start of a region. Workers that are abandoned keep it alive.
class Region {
 public:
  /// The region is destroyed on a callback thread if that may run users' code.
  static std::shared_ptr<Region> open(const Tenure& tenure, OpenRegion setup);
  ~Region();

  TaskPorts& ports(std::size_t task) { return ports_.at(task); }
  const std::string& inputs_fingerprint() const { return inputs_fingerprint_; }

  /// Discards the task's input, and tells sources that this leaves without a reader.
  void close_input(std::size_t task);

  /// While any source waits for its items to finish, batches are not held back.
  void source_paused(bool paused);
  bool flushing() const { return paused_sources_ > 0; }

  using Action = std::function<void(std::stop_token)>;
  void on_completed(Action action);
  /// Counts a task as completed. The last one gets the actions to run.
  std::vector<Action> task_completed();

  void forbid_restart(std::string reason);
  std::string restart_forbidden() const;

 private:
  Region(const Tenure& tenure, OpenRegion setup);
  void connect(std::size_t task);
  void resume_source(const Tenure& tenure, std::size_t source, const messages::Checkpoint* checkpoint);

  const std::shared_ptr<const Plan> plan_;
  const std::string inputs_fingerprint_;
  std::map<std::size_t, TaskPorts> ports_;
  std::vector<InputQueue*> batch_inputs_;
  std::atomic<int> paused_sources_ = 0;

  mutable std::mutex mutex_;
  std::size_t tasks_left_;
  std::vector<Action> completion_actions_;
  std::string restart_forbidden_;
};

}  // namespace weir
